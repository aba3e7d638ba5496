"""A Pi camera, a USB camera or a network camera."""

import importlib.util
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fallwatch.capture.pacing import FramePacer
from fallwatch.capture.signals import FRAME_RATE, Frame, picture_size
from fallwatch.errors import InputError

PI_CAMERA = "picamera"
USB_CAMERAS = Path("/dev/v4l/by-id")
TIMEOUT_SECONDS = 5


def read_camera(source: str, rotation: int = 0) -> Iterator[Frame]:
    """Frames in monotonic time, turned clockwise by `rotation` degrees, until the device fails."""
    source = source or _first_camera()
    pacer = FramePacer()
    for frame in _pi_camera() if source == PI_CAMERA else _stream(source):
        if (stamp := pacer.stamp(frame.time, time.monotonic())) is not None:
            yield Frame(stamp, np.rot90(frame.picture, -rotation // 90))
    raise InputError("the camera's stream ended")


def cameras() -> list[str]:
    """The sources that are plugged in, the Pi camera first."""
    ribbon = [PI_CAMERA] if importlib.util.find_spec("picamera2") and _pi_cameras() else []
    # These names, unlike /dev/video0, are only cameras and survive being replugged.
    return ribbon + [str(path) for path in sorted(USB_CAMERAS.glob("*-video-index0"))]


def _first_camera() -> str:
    if not (found := cameras()):
        raise InputError("no camera found")
    return found[0]


def _pi_cameras() -> list[int]:
    try:
        from picamera2 import Picamera2
    except ImportError:
        raise InputError("picamera2 is not installed; install python3-picamera2") from None
    return [each["Num"] for each in Picamera2.global_camera_info() if "usb" not in each["Id"]]


def _pi_camera() -> Iterator[Frame]:
    if not (numbers := _pi_cameras()):
        raise InputError("no Pi camera found")
    from picamera2 import Picamera2

    with Picamera2(numbers[0]) as camera:
        full_width, full_height = camera.sensor_resolution
        width, height = picture_size(full_width, full_height)
        microseconds = 1_000_000 // FRAME_RATE
        # The preview settings give full-range grey; those for video start black at 16.
        settings = camera.create_preview_configuration(
            main={"format": "YUV420", "size": (2 * width, 2 * height)},
            # Left to choose, it takes a small mode that sees only the middle of the room.
            sensor={"output_size": (full_width // 2, full_height // 2)},
            controls={"FrameDurationLimits": (microseconds, microseconds)},
        )
        camera.configure(settings)
        camera.start()
        while True:
            try:
                planes = camera.capture_array("main", wait=TIMEOUT_SECONDS)
            except TimeoutError:
                raise InputError(f"the Pi camera gave nothing for {TIMEOUT_SECONDS} s") from None
            # Rows are padded, and the colour planes lie below the grey one.
            grey = planes[: 2 * height, : 2 * width].astype(np.uint16)
            rows = grey[::2] + grey[1::2]
            yield Frame(
                time.monotonic(), ((rows[:, ::2] + rows[:, 1::2] + 2) >> 2).astype(np.uint8)
            )


def _stream(source: str) -> Iterator[Frame]:
    from fallwatch.capture.files import read_media

    if "://" in source:
        format, options = None, {"rtsp_transport": "tcp"}
    else:
        # The driver takes the nearest size and rate that it has.
        format, options = "v4l2", {"video_size": "640x480", "framerate": str(FRAME_RATE)}
    for item in read_media(
        source, ["video"], format=format, options=options, timeout=TIMEOUT_SECONDS
    ):
        if isinstance(item, Frame):
            yield item
