"""Writes recordings for tests, with the FFmpeg inside PyAV."""

from fractions import Fraction

import av
import numpy as np

SOUND_CODECS = {".wav": "pcm_s16le", ".flac": "flac", ".mp3": "libmp3lame", ".opus": "libopus"}
LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}


def write_media(
    path,
    *,
    sound=None,
    rate=16_000,
    sound_codec=None,
    sound_start=0.0,
    pictures=None,
    fps=10,
    times=None,
    video_codec="libx264",
    pixels="yuv420p",
    prepare=lambda stream: None,
    options=None,
):
    """`sound` is (samples,) or (samples, channels); `pictures` are grey, at `times` or `fps`."""
    with av.open(f"file:{path}", "w", options=options) as container:
        if pictures is not None:
            video = container.add_stream(video_codec, rate=fps)
            video.codec_context.height, video.codec_context.width = pictures[0].shape
            video.codec_context.pix_fmt = pixels
            video.codec_context.thread_count = 1
            video.codec_context.time_base = Fraction(1, fps if times is None else 1000)
            prepare(video)
        if sound is not None:
            sound = np.column_stack([sound]).astype(np.float32)
            layout = LAYOUTS[sound.shape[1]]
            codec = sound_codec or SOUND_CODECS.get(path.suffix, "aac")
            audio = container.add_stream(codec, rate=rate, layout=layout)
        if pictures is not None:
            for index, picture in enumerate(pictures):
                frame = av.VideoFrame.from_ndarray(np.dstack([picture] * 3), "rgb24")
                frame.pts = index if times is None else round(times[index] * 1000)
                frame.time_base = video.codec_context.time_base
                container.mux(video.encode(frame))
            container.mux(video.encode(None))
        if sound is not None:
            for start in range(0, len(sound), rate // 10):
                piece = sound[start : start + rate // 10].reshape(1, -1)
                frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(piece), "flt", layout)
                frame.sample_rate, frame.time_base = rate, Fraction(1, rate)
                frame.pts = start + round(sound_start * rate)
                container.mux(audio.encode(frame))
            container.mux(audio.encode(None))
    return path
