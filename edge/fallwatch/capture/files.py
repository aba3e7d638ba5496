"""Recordings and network streams, as blocks and frames."""

import heapq
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition, Stream

from fallwatch.capture.signals import FRAME_RATE, Block, Frame
from fallwatch.capture.tracks import PictureTrack, SoundTrack, Timeline
from fallwatch.capture.truncation import is_cut_short
from fallwatch.errors import InputError
from fallwatch.senses import SENSES, Sense

URL = re.compile(r"([a-z][a-z0-9+.-]+://)(?:.*@)?([^/?#]*)", re.IGNORECASE)
# FFmpeg will show a text file or a photograph as if it were video.
NOT_RECORDINGS = re.compile(r"tty|bin|xbin|adf|idf|image2|(?!jpeg)\w+_pipe")
# Formats whose header states the duration; the others' is a guess from the file's size.
STATE_THEIR_DURATION = re.compile(r"mov,.*|matroska,.*|flac")
SHORTFALL_SECONDS = 0.5
DAMAGED_SHARE = 0.05
PIXELS_WORTH_THREADS = 640 * 480
# A longer step in time stamps is a new clock, not a pause. FFmpeg says which formats splice.
SPLICE_SECONDS = 10.0
LONGEST_PAUSE_SECONDS = 3600.0


def read_media(
    source: str | os.PathLike[str],
    senses: Sequence[Sense] = SENSES,
    *,
    frame_rate: float = FRAME_RATE,
    format: str | None = None,
    options: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> Iterator[Block | Frame]:
    """Yields whichever of `senses` the source has, from time 0.

    A file's items come in time order; those of a URL, device or pipe as they arrive. `format`
    and `options` are FFmpeg's. A truncated file yields what it holds and then raises InputError.
    """
    name = os.fspath(source)
    url = URL.match(name) if isinstance(source, str) else None
    if url or format:
        # A camera's password, path or query may be its secret.
        shown = url[1] + url[2] if url else name
        yield from _Source(name, shown, frame_rate, format, options, timeout).read(senses)
        return
    size = _size_of(Path(name), name)
    recording = _Source(f"file:{name}", name, frame_rate, None, options, timeout, size)
    if size is None:
        yield from recording.read(senses)
        return
    # A reader for each sense keeps memory flat however badly the file is interleaved.
    faults: list[InputError] = []
    readers = [_until_fault(recording.read([sense]), faults) for sense in senses]
    yield from heapq.merge(*readers, key=lambda item: item.time)
    if faults:
        raise faults[0]
    if is_cut_short(Path(name), size):
        raise InputError(f"{name}: truncated: it stops at byte {size}, before its end")


def _until_fault(
    items: Iterator[Block | Frame], faults: list[InputError]
) -> Iterator[Block | Frame]:
    """Lets the other sense be read to its end."""
    try:
        yield from items
    except InputError as fault:
        faults.append(fault)


@dataclass(frozen=True)
class Contents:
    senses: tuple[Sense, ...]
    seconds: float | None


def probe(path: Path) -> Contents:
    """What a file's header says that it holds."""
    recording = _Source(f"file:{path}", str(path), size=_size_of(path, str(path)))
    with recording.open() as container:
        seconds = container.duration / av.time_base if container.duration else None
        return Contents(tuple(recording.streams(container)), seconds)


def _size_of(path: Path, name: str) -> int | None:
    """None for a pipe."""
    try:
        size = path.stat().st_size
    except (OSError, ValueError) as error:
        raise InputError(f"{name}: {getattr(error, 'strerror', error)}") from None
    if path.is_dir():
        raise InputError(f"{name}: is a folder, not a recording")
    if not path.is_file():
        return None
    if size == 0:
        raise InputError(f"{name}: the file is empty")
    return size


@dataclass(frozen=True)
class _Source:
    address: str
    name: str
    frame_rate: float = FRAME_RATE
    format: str | None = None
    options: Mapping[str, str] | None = None
    timeout: float | None = None
    size: int | None = None  # of a file

    def read(self, senses: Sequence[Sense]) -> Iterator[Block | Frame]:
        with self.open() as container:
            streams = self.streams(container)
            wanted = [streams[sense] for sense in senses if sense in streams]
            for stream in wanted:
                if stream.codec_context is None:
                    raise InputError(f"{self.name}: no decoder for its {stream.type} stream")
            if wanted:
                yield from self._decode(container, wanted, _origin(list(streams.values())))

    def streams(self, container: InputContainer) -> dict[Sense, Stream]:
        still = Disposition.attached_pic | Disposition.timed_thumbnails
        moving = [stream for stream in container.streams.video if not stream.disposition & still]
        found: dict[Sense, Sequence[Stream]] = {"sound": container.streams.audio, "video": moving}
        if not any(found.values()) or NOT_RECORDINGS.fullmatch(container.format.name):
            raise InputError(f"{self.name}: not a sound or video recording")
        return {sense: max(each, key=_preference) for sense, each in found.items() if each}

    def open(self) -> InputContainer:
        try:
            return av.open(
                self.address,
                format=self.format,
                # Made-up time stamps put the B-frames of an AVI out of order.
                container_options={"fflags": "-genpts", **(self.options or {})},
                timeout=self.timeout,
            )
        except (av.InvalidDataError, av.EOFError):
            cause = "not a sound or video recording, or cut off before its index"
            if self.size is None:
                cause = "no answer, or not a sound or video stream"
        except av.ExitError:
            cause = f"no answer in {self.timeout:g} s"
        except (av.FFmpegError, ValueError) as error:
            cause = f"cannot be opened: {getattr(error, 'strerror', error)}"
        raise InputError(f"{self.name}: {cause}")

    def _decode(
        self, container: InputContainer, streams: list[Stream], origin: float | None
    ) -> Iterator[Block | Frame]:
        splices = Flags.ts_discont in Flags(container.format.flags) or self.size is None
        jump = SPLICE_SECONDS if splices else LONGEST_PAUSE_SECONDS
        tracks: dict[int, SoundTrack | PictureTrack] = {}
        by_index = {stream.index: stream for stream in streams}
        reached, packets, damaged, items = 0.0, 0, 0, 0
        try:
            for packet in container.demux():
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None and packet.time_base:
                    end = float((stamp + (packet.duration or 0)) * packet.time_base)
                    reached = max(reached, end)
                    origin = float(stamp * packet.time_base) if origin is None else origin
                index = packet.stream_index
                if index not in by_index:
                    continue
                if index not in tracks:
                    tracks[index] = self._track(by_index[index], Timeline(origin or 0.0, jump))
                packets += packet.size > 0
                try:
                    for item in tracks[index].decode(packet):
                        items += 1
                        yield item
                except av.FFmpegError:
                    damaged += 1
            for track in tracks.values():
                for item in track.finish():
                    items += 1
                    yield item
        except av.FFmpegError as error:
            cause = f"nothing for {self.timeout} s" if isinstance(error, av.ExitError) else None
            place = f"{max(reached - (origin or 0), 0):.1f} s"
            raise InputError(f"{self.name}: at {place}: {cause or error.strerror}") from None
        stated = (container.duration or 0) / av.time_base
        short = reached < stated - SHORTFALL_SECONDS
        if short and STATE_THEIR_DURATION.fullmatch(container.format.name):
            raise InputError(f"{self.name}: truncated: it ends at {reached:.1f} s of {stated:.1f}")
        if not items and (packets or not reached):  # cameras add empty sound to good video
            raise InputError(f"{self.name}: its {streams[0].type} stream is empty or unreadable")
        if items == 1 and container.format.name == "jpeg_pipe":
            raise InputError(f"{self.name}: not a sound or video recording")
        if damaged > max(2, DAMAGED_SHARE * packets):
            raise InputError(f"{self.name}: damaged: {damaged} of {packets} packets are unreadable")

    def _track(self, stream: Stream, timeline: Timeline) -> SoundTrack | PictureTrack:
        if isinstance(stream, av.VideoStream):
            if (
                self.size
                and stream.codec_context.width * stream.codec_context.height > PIXELS_WORTH_THREADS
            ):
                stream.codec_context.thread_type = "AUTO"  # it adds delay, so not when live
            return PictureTrack(timeline, stream, self.frame_rate)
        return SoundTrack(timeline)


def _preference(stream: Stream) -> tuple[bool, bool]:
    return stream.codec_context is not None, bool(stream.disposition & Disposition.default)


def _origin(streams: list[Stream]) -> float | None:
    """When the first stream starts, so that each sense alone has the times it has with both."""
    starts = [
        float(stream.start_time * stream.time_base)
        for stream in streams
        if stream.start_time is not None and stream.time_base
    ]
    return min(starts, default=None)
