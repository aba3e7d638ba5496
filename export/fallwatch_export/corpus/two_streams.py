"""Labelled clips as sound and video rows, through the board's front ends."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from pathlib import Path

import numpy as np

import fallwatch.capture
import fallwatch.detect.clock
import fallwatch.features
from fallwatch.capture.files import read_media
from fallwatch.capture.signals import Block, Frame
from fallwatch.detect.clock import Tick, ticks_of
from fallwatch.detect.events import Condition
from fallwatch.features.picture_health import PictureHealth
from fallwatch.features.sound_health import SoundHealth
from fallwatch.features.two_streams import FEATURE_LAG_SECONDS, Stream, StreamSettings
from fallwatch.models.kernels import Rows
from fallwatch.models.reduction import Reduction
from fallwatch.senses import Sense
from fallwatch_export.corpus.cache import cached, file_digest
from fallwatch_export.corpus.labels import Clip
from fallwatch_export.train.hmm import Recording


@dataclass(frozen=True)
class Take:
    """A clip's rows for each sense, as many of each. A missing row is NaN."""

    clip: Clip
    rows_per_second: int
    streams: dict[str, Rows]

    def has(self, sense: str) -> bool:
        return not np.isnan(self.streams[sense][:, 0]).all()

    def reduced(self, reductions: Mapping[Sense, Reduction]) -> "Take":
        return replace(
            self, streams={s: each.of(self.streams[s]) for s, each in reductions.items()}
        )

    def recording(self) -> Recording:
        """A label without times names no segment, so such a clip is all background."""
        segments = [
            (self._row_at(span.start), self._row_at(span.end), span.label)
            for span in self.clip.spans
            if span.start is not None and span.end is not None
        ]
        return Recording(self.streams, segments)

    def steady_runs(self, senses: list[str], longest: int) -> Iterator[tuple[dict[str, Rows], int]]:
        """Runs of up to `longest` rows in which none of `senses` comes or goes, with lengths."""
        present = np.array([~np.isnan(self.streams[sense][:, 0]) for sense in senses])
        changes = np.flatnonzero(np.diff(present).any(0)) + 1
        cuts = sorted({*changes.tolist(), *range(0, present.shape[1], longest), present.shape[1]})
        for start, end in pairwise(cuts):
            working = compress(senses, present[:, start])
            yield {sense: self.streams[sense][start:end] for sense in working}, end - start

    def _row_at(self, seconds: float) -> int:
        return round((seconds + FEATURE_LAG_SECONDS) * self.rows_per_second)


def take_of(
    clip: Clip, senses: Iterable[Sense], settings: StreamSettings, snr_db: float | None
) -> Take:
    streams = {s: _rows(clip.path, s, settings, snr_db if s == "sound" else None) for s in senses}
    length = max(map(len, streams.values()))
    padded: dict[str, Rows] = {
        sense: np.pad(rows, ((0, length - len(rows)), (0, 0)), constant_values=np.nan)
        for sense, rows in streams.items()
    }
    return Take(clip, settings.rows_per_second, padded)


def with_white_noise(
    items: Iterable[Block | Frame], snr_db: float | None, path: Path
) -> Iterable[Block | Frame]:
    """Noise `snr_db` below the whole recording's power; the same for one file every time."""
    if snr_db is None:
        return items
    noisy = list(items)
    blocks = {index: item for index, item in enumerate(noisy) if isinstance(item, Block)}
    if not blocks:
        return noisy
    random = np.random.default_rng(int(file_digest(path), 16))
    level = np.concatenate([block.samples for block in blocks.values()]).std() / 10 ** (snr_db / 20)
    for index, block in blocks.items():
        noise = random.standard_normal(len(block.samples), np.float32)
        noisy[index] = replace(block, samples=block.samples + np.float32(level) * noise)
    return noisy


@cached(fallwatch.capture, fallwatch.detect.clock, fallwatch.features)
def _rows(path: Path, sense: Sense, settings: StreamSettings, snr_db: float | None) -> Rows:
    stream, hearing, seeing = Stream(sense, settings), SoundHealth(), PictureHealth()
    nothing = Tick(0, None, None)
    blocks = []
    for tick in ticks_of(with_white_noise(read_media(path, (sense,)), snr_db, path)):
        health = hearing.judge(tick.samples) if sense == "sound" else seeing.judge(tick.picture)
        blocks.append(stream.push(tick if health is Condition.OK else nothing))
    blocks += [stream.push(nothing) for _ in range(settings.ahead_ticks)]
    missing = np.full((settings.rows_per_tick, stream.width), np.nan, np.float32)
    filled = [missing if rows is None else rows for rows in blocks[settings.ahead_ticks :]]
    return np.concatenate([missing[:0], *filled])
