"""Runs inside the unit's sandbox, and prints what it can reach."""

import itertools
import json
import os
import sys
from importlib.metadata import version

from fallwatch.capture.camera import cameras, read_camera


def adapt_picamera2():
    """libcamera's virtual camera has no raw modes and needs its own buffers; pykms is absent."""
    from unittest.mock import MagicMock

    sys.modules["pykms"] = MagicMock()
    import picamera2
    from picamera2.allocators import LibcameraAllocator

    real = picamera2.Picamera2
    real._get_raw_modes = lambda _: [{"format": "SBGGR10", "size": (640, 480)}]
    configure = real.configure

    def with_allocator(camera, settings):
        camera.allocator = LibcameraAllocator(camera.camera)
        configure(camera, settings)

    real.configure = with_allocator


def opens(path):
    try:
        os.close(os.open(path, os.O_RDWR))
    except OSError as error:
        return error.strerror
    return "opens"


adapt_picamera2()
frames = list(itertools.islice(read_camera("picamera"), 5))
found = {
    "picamera2": version("picamera2"),
    "cameras": cameras(),
    "shapes": [frame.picture.shape for frame in frames],
    "row": frames[-1].picture[10, 10::20].tolist(),
    "opens": {path: opens(path) for path in sys.argv[1:]},
}
print("probe:", json.dumps(found))
