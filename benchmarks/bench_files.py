"""Reading 1080p beside OpenCV's reader, start-up time, and `detect`'s memory for an hour."""

import subprocess
import sys
import tempfile
from collections import deque
from pathlib import Path

import av
import cv2
import numpy as np

from fallwatch.capture.files import read_media
from fallwatch.capture.signals import FRAME_RATE, SAMPLE_RATE, picture_size
from timing import best_times

FPS, SECONDS = 30, 4


def write_clip(path: Path, width: int, height: int, fps: int) -> Path:
    """A textured room that the camera drifts across, with noise for sound."""
    random = np.random.default_rng(0)
    room = cv2.resize(random.integers(0, 255, (60, 80, 3), np.uint8), (width + 200, height))
    with av.open(path, "w") as container:
        video = container.add_stream("libx264", fps, {"preset": "veryfast"})
        video.width, video.height = width, height
        audio = container.add_stream("pcm_s16le", SAMPLE_RATE, layout="mono")
        for index in range(fps * SECONDS):
            picture = np.ascontiguousarray(room[:, index : index + width])
            container.mux(video.encode(av.VideoFrame.from_ndarray(picture)))
            noise = random.integers(-300, 300, (1, SAMPLE_RATE // fps), np.int16)
            sound = av.AudioFrame.from_ndarray(noise, "s16", "mono")
            sound.sample_rate = SAMPLE_RATE
            container.mux(audio.encode(sound))
        container.mux(video.encode(None))
    return path


def repeat(clip: Path, path: Path, seconds: int) -> Path:
    with av.open(path, "w") as output:
        for start in range(0, seconds, SECONDS):
            with av.open(clip) as source:
                if not start:
                    streams = [output.add_stream_from_template(s) for s in source.streams]
                for packet in source.demux():
                    if packet.size:
                        shift = round(start / packet.time_base)
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = streams[packet.stream.index]
                        output.mux(packet)
    return path


def read_with_opencv(path: Path) -> None:
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    for index in range(FPS * SECONDS):
        capture.grab()
        if index % (FPS // FRAME_RATE) == 0:
            grey = cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2GRAY)
            cv2.resize(grey, picture_size(1920, 1080), interpolation=cv2.INTER_AREA)


def cost(*arguments: str) -> tuple[float, float]:
    """A command's CPU seconds and peak MiB."""
    # A child inherits its parent's peak memory, so a small process starts it and reports.
    starter = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"
    )
    command = [sys.executable, "-c", starter, sys.executable, "-m", "fallwatch", *arguments]
    seconds, memory = subprocess.check_output(command).split()
    return float(seconds), float(memory)


def main(folder: Path) -> None:
    cv2.setNumThreads(1)
    full_hd = write_clip(folder / "1080p.mov", 1920, 1080, FPS)
    times = best_times(
        {
            "fallwatch": lambda: deque(read_media(full_hd, ["video"]), maxlen=0),
            "OpenCV": lambda: read_with_opencv(full_hd),
        },
        rounds=5,
    )
    for name, seconds in times.items():
        print(
            f"1080p H.264 at {FPS} fps, {name}: {1000 * seconds / SECONDS:.0f} ms of CPU a second"
        )
    print(f"  OpenCV / fallwatch: {times['OpenCV'] / times['fallwatch']:.2f}")
    print(f"--help: {min(cost('--help')[0] for _ in range(5)):.2f} s of CPU")
    small = write_clip(folder / "small.mov", 320, 240, FRAME_RATE)
    for minutes in (1, 60):
        seconds, memory = cost("detect", str(repeat(small, folder / "long.mov", 60 * minutes)))
        print(f"detect on {minutes} min: {seconds:.1f} s of CPU, {memory:.0f} MiB at most")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
