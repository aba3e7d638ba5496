"""The whole sound path, on a stream, beside the same model assembled from other libraries.

The other is librosa, float onnxruntime, NumPy GMMs and hmmlearn. It is spared the work of cutting
segments into events, and decodes once a second rather than on every batch.
"""

import sys
from pathlib import Path

import librosa
import numpy as np
from hmmlearn import _hmmc

from fallwatch.capture.signals import SAMPLE_RATE
from fallwatch.detect.clock import TICK_SAMPLES
from fallwatch.detect.hearing import Hearing, HearingSpec, grid_of
from fallwatch.features.sound_bands import HIGHEST_HZ, LOWEST_HZ
from fallwatch.features.sound_health import SoundHealth
from fallwatch.models.bundle import SHIPPED_MODEL, load_bundle
from fallwatch.models.tables import Tables
from fallwatch.models.tandem import TandemFeatures, TandemNet
from fallwatch_export.corpus.acoustics import room_tone
from sound_data import ticks_in
from timing import best_times

SECONDS = 60


class Assembled:
    """Its GMMs and graph have the model's sizes and random values, which cost the same."""

    def __init__(self, spec: HearingSpec, tables: Tables) -> None:
        sound, rng = spec.sound, np.random.default_rng(0)
        self.window, self.hop = (ms * 16 for ms in (sound.window_ms, sound.hop_ms))
        self.mel = librosa.filters.mel(
            sr=SAMPLE_RATE,
            n_fft=self.window,
            n_mels=sound.bands,
            fmin=LOWEST_HZ,
            fmax=HIGHEST_HZ,
            htk=True,
            norm=None,
        )
        self.taper = np.hamming(self.window).astype(np.float32)
        self.held = np.zeros(self.window - self.hop, np.float32)
        self.peak, self.background = -25.0, np.full(sound.bands, -25, np.float32)
        self.memory, self.range = (
            sound.memory_seconds * sound.rows_per_second,
            sound.range_db * 0.23,
        )
        grid, tandem = grid_of(sound, ()), tables.under("tandem")
        self.net = TandemNet(spec.tandem, tandem, grid, spec.batch_rows)
        self.tandem = TandemFeatures(spec.tandem, tandem, grid.width)
        self.starts = tables.under("hmm.sound").array("starts", np.int32, (None,))
        states = len(self.starts) - 1
        self.gaussians = rng.normal(0, 0.1, (2 * self.tandem.width, self.starts[-1])).astype("f4")
        self.transitions = rng.dirichlet(np.ones(states), states)
        self.scores: list[np.ndarray] = []

    def step(self, samples: np.ndarray) -> None:
        sound = np.concatenate((self.held, samples))
        self.held = sound[len(samples) :]
        spectrum = librosa.stft(
            sound, n_fft=self.window, hop_length=self.hop, window=self.taper, center=False
        )
        rows = self.contrast(np.log(self.mel @ np.abs(spectrum) ** 2 + 1e-30).T)
        observed = self.tandem.push(rows, self.net.push(rows))
        each = np.hstack([observed, observed**2]) @ self.gaussians
        self.scores.append(np.logaddexp.reduceat(each, self.starts[:-1], axis=1))
        if sum(map(len, self.scores)) >= 10:
            _hmmc.viterbi(self.transitions[0], self.transitions, np.concatenate(self.scores))
            self.scores.clear()

    def contrast(self, levels: np.ndarray) -> np.ndarray:
        rows = np.empty((*levels.shape, 2), np.float32)
        for row, level in zip(rows, levels, strict=True):
            self.peak = max(self.peak - 2.3 / self.memory, float(level.max()))
            floor = self.peak - self.range
            level, usual = np.maximum(level, floor), np.maximum(self.background, floor)
            rise = level - usual
            self.background = usual + np.minimum(rise, 5 * rise) / self.memory
            row[:, 0], row[:, 1] = level - floor, level - self.background
        return rows.reshape(len(rows), -1) / self.range


def main(folder: Path) -> None:
    bundle = load_bundle(folder)
    spec, tables = bundle.manifest.hearing, bundle.tables.under("hearing")
    rng = np.random.default_rng(0)
    quiet = 0.003 * room_tone(rng, SECONDS * SAMPLE_RATE)
    bursts = np.repeat(10 ** rng.uniform(0, 2, SECONDS * 5), SAMPLE_RATE // 5)
    for room, sound in (("never quiet", quiet * bursts), ("quiet", quiet)):
        ticks = ticks_in(sound)
        hearing, health, other = Hearing(spec, tables), SoundHealth(), Assembled(spec, tables)

        def ours(ticks=ticks, hearing=hearing, health=health) -> None:
            for tick in ticks:
                health.judge(tick.samples)
                hearing.step(tick)

        def theirs(sound=sound, other=other) -> None:
            for samples in sound.astype(np.float32).reshape(-1, spec.batch_ticks * TICK_SAMPLES):
                other.step(samples)

        times = best_times({"fallwatch": ours, "assembled": theirs})
        costs = ", ".join(f"{name} {1000 * time / SECONDS:.2f}" for name, time in times.items())
        ratio = times["fallwatch"] / times["assembled"]
        print(f"sound path, {room}: ms of CPU a second: {costs}; ratio {ratio:.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else SHIPPED_MODEL)
