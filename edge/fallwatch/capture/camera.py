"""A Pi camera, a USB camera or a network camera."""

import importlib.util
import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fallwatch.capture.pacing import FramePacer
from fallwatch.capture.signals import FRAME_RATE, Frame, picture_size
from fallwatch.errors import InputError

PI_CAMERA = "picamera"
USB_CAMERAS = Path("/dev/v4l/by-id")
TIMEOUT_SECONDS = 5
LONGEST_BACKLOG_SECONDS = 10
# Far more than any camera's clock is out.
CLOCK_ERROR = 0.005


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
    # Picamera2 takes a place in this list, which is not a camera's "Num".
    found = enumerate(Picamera2.global_camera_info())
    return [place for place, each in found if "usb" not in each["Id"]]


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
    from fallwatch.capture.tracks import USUAL_FRAME_RATE

    def frames(**settings: Any) -> Iterator[Frame]:
        items = read_media(source, ["video"], timeout=TIMEOUT_SECONDS, **settings)
        return (item for item in items if isinstance(item, Frame))

    if source.lower().startswith(("rtsp://", "rtsps://")):
        return _while_fresh(frames(options={"rtsp_transport": "tcp"}))
    if "://" in source:
        # JPEGs over HTTP have no clock, and FFmpeg counts them at this rate: take every one.
        return frames(frame_rate=USUAL_FRAME_RATE)
    # The driver takes the nearest size and rate that it has.
    return frames(format="v4l2", options={"video_size": "640x480", "framerate": str(FRAME_RATE)})


def _while_fresh(frames: Iterator[Frame]) -> Iterator[Frame]:
    """A stream that is read too slowly queues up, and would show an ever older room as live."""
    least_delay, before = math.inf, time.monotonic()
    for frame in frames:
        now = time.monotonic()
        least_delay = min(least_delay + CLOCK_ERROR * (now - before), now - frame.time)
        if now - frame.time - least_delay > LONGEST_BACKLOG_SECONDS:
            raise InputError(
                "its stream is too much for the board or the network; use a smaller one"
            )
        before = now
        yield frame
