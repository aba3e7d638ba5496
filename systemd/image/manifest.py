"""manifest.py IMAGE COMPRESSED: prints what Raspberry Pi Imager needs to offer Wi-Fi and login."""

import datetime
import hashlib
import json
import sys
from pathlib import Path

BOARDS = {
    "Raspberry Pi 5": "pi5-64bit",
    "Raspberry Pi 4": "pi4-64bit",
    "Raspberry Pi 3 or Zero 2 W": "pi3-64bit",
}


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def manifest(image: Path, compressed: Path) -> dict[str, object]:
    devices = [
        {"name": name, "description": "", "tags": [tag], "matching_type": "exclusive"}
        for name, tag in BOARDS.items()
    ]
    system = {
        "name": "fallwatch",
        "description": "Raspberry Pi OS Lite (64-bit) with the fallwatch fall sensor",
        "icon": "",
        "url": compressed.resolve().as_uri(),
        "extract_size": image.stat().st_size,
        "extract_sha256": sha256(image),
        "image_download_size": compressed.stat().st_size,
        "image_download_sha256": sha256(compressed),
        "release_date": datetime.date.today().isoformat(),
        "init_format": "cloudinit-rpi",
        "devices": list(BOARDS.values()),
    }
    return {"imager": {"devices": devices}, "os_list": [system]}


if __name__ == "__main__":
    print(json.dumps(manifest(Path(sys.argv[1]), Path(sys.argv[2])), indent=2))
