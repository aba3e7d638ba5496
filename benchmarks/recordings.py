"""Made-up recordings of any size and length."""

from pathlib import Path

import av
import cv2
import numpy as np

from fallwatch.capture.signals import FRAME_RATE, SAMPLE_RATE

SECONDS = 4


def write_clip(
    path: Path, size: tuple[int, int] | None, fps: int = FRAME_RATE, seed: int = 0
) -> Path:
    """A figure crosses a textured room, with clatter for sound. With no `size`, only the sound.

    Even and odd seeds move in different ways.
    """
    random = np.random.default_rng(seed)
    with av.open(path, "w") as container:
        audio = container.add_stream("aac", SAMPLE_RATE, layout="mono")
        if size:
            video = container.add_stream("libx264", fps, {"preset": "veryfast"})
            video.width, video.height = width, height = size
            room = cv2.resize(random.integers(0, 255, (60, 80, 3), np.uint8), size)
            for progress in np.linspace(0, 1, fps * SECONDS):
                across, down = (progress, 0.5) if seed % 2 == 0 else (0.5, progress)
                left, top, picture = int(across * 0.8 * width), int(down * height / 2), room.copy()
                picture[top : top + height // 2, left : left + width // 8] //= 4
                container.mux(video.encode(av.VideoFrame.from_ndarray(picture)))
            container.mux(video.encode(None))
        loudness = np.repeat(random.choice([0.003, 0.1], 10 * SECONDS, p=[0.9, 0.1]), 1600)
        sound = av.AudioFrame.from_ndarray(np.float32([random.normal(0, loudness)]), "flt", "mono")
        sound.sample_rate, sound.pts = SAMPLE_RATE, 0
        container.mux(audio.encode(sound) + audio.encode(None))
    return path


def repeat(clip: Path, path: Path, seconds: int) -> Path:
    with av.open(path, "w") as output:
        for start in range(0, seconds, SECONDS):
            with av.open(clip) as source:
                if not start:
                    streams = [output.add_stream_from_template(s) for s in source.streams]
                for packet in source.demux():
                    if packet.size and 0 <= packet.pts * packet.time_base < SECONDS:
                        shift = round(start / packet.time_base)
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = streams[packet.stream.index]
                        output.mux(packet)
    return path
