"""One stream's packets to blocks of sound or to frames, on the recording's own clock."""

import math
from collections.abc import Iterator

import av
import numpy as np
import soxr
from av.video.reformatter import VideoReformatter

from fallwatch.capture.downmix import Downmix
from fallwatch.capture.signals import (
    SAMPLE_RATE,
    Block,
    Frame,
    Picture,
    Samples,
    picture_size,
)

BLOCK_SECONDS = 0.1
# Sound whose time stamps stray further than this from its sample count has a gap or an overlap.
SOUND_SLIP_SECONDS = 0.1
# Float files may pass full scale; beyond this a sample is damage.
LOUDEST_SAMPLE = 8.0
BACKWARD_JUMP_SECONDS = 1.0
USUAL_FRAME_RATE = 25


class Timeline:
    """Seconds from the start of a recording, carried on across jumps in its time stamps."""

    def __init__(self, origin: float, forward_jump: float) -> None:
        self.origin = origin
        self._forward_jump = forward_jump
        self._expected = 0.0

    def place(self, stamp: float | None, duration: float) -> float:
        time = self._expected if stamp is None else stamp - self.origin
        if not -BACKWARD_JUMP_SECONDS < time - self._expected < self._forward_jump:
            self.origin += time - self._expected
            time = self._expected
        self._expected = time + duration
        return time


class SoundTrack:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._run: _SoundRun | None = None

    def decode(self, packet: av.Packet) -> Iterator[Block]:
        for frame in packet.decode():
            if not isinstance(frame, av.AudioFrame) or frame.sample_rate <= 0:
                continue
            time = self._timeline.place(frame.time, frame.samples / frame.sample_rate)
            start = self._run.end if self._run else 0.0
            if time < start - SOUND_SLIP_SECONDS:
                continue
            gap = time > start + SOUND_SLIP_SECONDS
            if self._run is None or gap or self._run.form != _form(frame):
                yield from self.finish()
                self._run = _SoundRun(frame, time if gap or self._run is None else start)
            yield from self._run.push(frame)

    def finish(self) -> Iterator[Block]:
        if self._run:
            yield from self._run.push(None)


def _form(frame: av.AudioFrame) -> tuple[str, str, int]:
    return frame.format.name, frame.layout.name, frame.sample_rate


class _SoundRun:
    """Unbroken sound in one format."""

    def __init__(self, first: av.AudioFrame, start: float) -> None:
        self.form = _form(first)
        self.end = self._next_block = max(start, 0.0)
        rate, self._channels = first.sample_rate, first.layout.nb_channels
        self._to_float = av.AudioResampler("flt", frame_size=math.ceil(rate * BLOCK_SECONDS))
        self._downmix = Downmix(self._channels)
        self._resampler = soxr.ResampleStream(rate, SAMPLE_RATE, 1) if rate != SAMPLE_RATE else None

    def push(self, frame: av.AudioFrame | None) -> Iterator[Block]:
        """None ends the run."""
        if frame is not None:
            self.end += frame.samples / frame.sample_rate
        for converted in self._to_float.resample(frame):
            samples = np.asarray(converted.to_ndarray(), np.float32)
            samples = np.where(np.abs(samples) <= LOUDEST_SAMPLE, samples, np.float32(0))
            yield from self._resample(self._downmix.push(samples.reshape(-1, self._channels)))
        if frame is None:
            yield from self._resample(np.empty(0, np.float32), last=True)

    def _resample(self, samples: Samples, last: bool = False) -> Iterator[Block]:
        if self._resampler:
            samples = self._resampler.resample_chunk(samples, last)
        if len(samples):
            yield Block(self._next_block, samples)
            self._next_block += len(samples) / SAMPLE_RATE


class PictureTrack:
    """Gives each tick the frame nearest to it, and nothing to a tick that has none."""

    def __init__(self, timeline: Timeline, stream: av.VideoStream, rate: float) -> None:
        self._rate = rate
        self._timeline = timeline
        self._stream = stream
        self._period = float(1 / (stream.guessed_rate or USUAL_FRAME_RATE))
        self._scaler = VideoReformatter()
        self._size: tuple[int, int] | None = None
        self._quarter_turns = 0
        self._phase: float | None = None
        self._next_tick = 0
        self._early: tuple[float, av.VideoFrame] | None = None

    def decode(self, packet: av.Packet) -> Iterator[Frame]:
        unwanted = self._far_from_a_tick(packet)
        if unwanted and self._stream.codec_context.codec.intra_only:
            return
        self._stream.codec_context.skip_frame = "NONREF" if unwanted else "DEFAULT"
        for frame in packet.decode():
            if isinstance(frame, av.VideoFrame):
                yield from self._choose(
                    self._timeline.place(self._stamp(frame), self._period), frame
                )

    def finish(self) -> Iterator[Frame]:
        if self._early:
            yield self._frame(*self._early)

    def _stamp(self, frame: av.VideoFrame) -> float | None:
        unit = self._stream.time_base or 0
        if frame.pts is not None:
            return float(frame.pts * unit)
        # An AVI stamps only the packet that released the frame, some frames later.
        delay = self._stream.codec_context.reorder_depth * self._period
        return None if frame.dts is None else float(frame.dts * unit) - delay

    def _far_from_a_tick(self, packet: av.Packet) -> bool:
        if packet.pts is None or self._phase is None or not packet.time_base:
            return False
        time = float(packet.pts * packet.time_base) - self._timeline.origin
        position = time * self._rate - self._phase
        period = max(self._period, float((packet.duration or 0) * packet.time_base))
        return abs(position - round(position)) > 0.6 * period * self._rate

    def _choose(self, time: float, frame: av.VideoFrame) -> Iterator[Frame]:
        if self._phase is None:
            # Counting from the first frame keeps a jittery 10 fps from giving two frames one tick.
            self._phase = time * self._rate - round(time * self._rate)
        position = time * self._rate - self._phase
        tick = round(position)
        if self._early:
            early_position = self._early[0]
            same_tick = round(early_position) == tick
            if not same_tick or tick - early_position < position - tick:
                yield self._frame(*self._early)
        if tick < self._next_tick:
            return
        if position + self._period * self._rate / 2 < tick:
            self._early = position, frame  # the next frame may be nearer
        else:
            yield self._frame(position, frame)

    def _frame(self, position: float, frame: av.VideoFrame) -> Frame:
        tick = round(position)
        self._next_tick, self._early = tick + 1, None
        return Frame(tick / self._rate, self._picture(frame))

    def _picture(self, frame: av.VideoFrame) -> Picture:
        if self._size is None:
            # The first frame fixes the size: the detector's state is laid out on it.
            self._quarter_turns = round(frame.rotation / 90) % 4
            shown = frame.width * float(self._stream.sample_aspect_ratio or 1), frame.height
            sideways = self._quarter_turns % 2
            self._size = picture_size(*shown[::-1])[::-1] if sideways else picture_size(*shown)
        grey = self._scaler.reformat(
            frame,
            *self._size,
            "gray",
            interpolation="AREA",
            src_color_range=frame.color_range,
            dst_color_range="JPEG",
            threads=1,
        )
        return np.rot90(grey.to_ndarray(), self._quarter_turns).astype(np.uint8, order="C")
