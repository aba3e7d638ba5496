"""The sound front end: samples in, feature rows out, the same whatever the block size."""

from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta

from fallwatch.capture.signals import SAMPLE_RATE, Samples
from fallwatch.detect.clock import TICK_SAMPLES
from fallwatch.features.sound_bands import SILENT_POWER, Bands, Rows, band_centres
from fallwatch.features.sound_cepstra import DELTA_REACH, Deltas, Plp, cosine_basis
from fallwatch.features.sound_levels import Contrast, RunningMean


class SoundSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`pool` is `mfcc` and `filterbank` side by side. `contrast` is described at its class."""

    kind: Literal["plp", "mfcc", "filterbank", "pool", "contrast"] = "plp"
    window_ms: Annotated[int, Meta(ge=5, le=100)] = 25
    hop_ms: Literal[5, 10, 20, 25, 50, 100] = 10
    bands: Annotated[int, Meta(ge=4, le=128)] = 26
    coefficients: Annotated[int, Meta(ge=2, le=128)] = 13  # the energy term among them
    derivatives: Literal[0, 1, 2] = 2
    memory_seconds: Annotated[float, Meta(ge=0.2, le=3600)] = 10.0
    range_db: Annotated[float, Meta(ge=10, le=120)] = 55.0  # `contrast` only

    def __post_init__(self) -> None:
        if self.window_ms < self.hop_ms:
            raise ValueError("window_ms is less than hop_ms")
        if self.kind in ("plp", "mfcc", "pool") and self.coefficients > self.bands:
            raise ValueError("there are more coefficients than bands")

    @property
    def rows_per_second(self) -> int:
        return 1000 // self.hop_ms

    @property
    def rows_per_tick(self) -> int:
        return TICK_SAMPLES * self.rows_per_second // SAMPLE_RATE

    @property
    def lag_seconds(self) -> float:
        """Row i describes the hop that starts this long before i hops."""
        reach_ms = self.derivatives * DELTA_REACH * self.hop_ms
        return (reach_ms + (self.window_ms - self.hop_ms) / 2) / 1000

    @property
    def static_width(self) -> int:
        return {
            "plp": self.coefficients,
            "mfcc": self.coefficients,
            "filterbank": self.bands,
            "pool": self.coefficients + self.bands,
            "contrast": 2 * self.bands,
        }[self.kind]

    @property
    def width(self) -> int:
        return self.static_width * (1 + self.derivatives)


class SoundFeatures:
    """Static features, then their deltas, then their accelerations. Gain has no effect on them."""

    def __init__(self, settings: SoundSettings) -> None:
        self.settings = settings
        self.width = settings.width
        per_ms = SAMPLE_RATE // 1000
        self._bands = Bands(settings.window_ms * per_ms, settings.hop_ms * per_ms, settings.bands)
        self._deltas = [Deltas(settings.static_width) for _ in range(settings.derivatives)]
        memory_rows = settings.memory_seconds * settings.rows_per_second
        if settings.kind == "contrast":
            self._statics = Contrast(settings.bands, memory_rows, settings.range_db).push
        else:
            self._statics = _Spectral(settings, memory_rows).push

    def push(self, samples: Samples | None) -> Rows:
        """One row for each hop completed. None is a tick in which nothing was heard."""
        power = self._bands.skip(TICK_SAMPLES) if samples is None else self._bands.push(samples)
        if not len(power):
            return np.empty((0, self.width), np.float32)
        rows = self._statics(power)
        for deltas in self._deltas:
            rows = deltas.push(rows)
        return rows


class _Spectral:
    """Log spectra or cepstra, less their running mean."""

    def __init__(self, settings: SoundSettings, memory_rows: float) -> None:
        self._mean = RunningMean(settings.static_width, memory_rows)
        self._plp = None
        if settings.kind == "plp":
            self._plp = Plp(band_centres(settings.bands), settings.coefficients)
        cosines = cosine_basis(settings.bands, settings.coefficients)
        bands = np.eye(settings.bands, dtype=np.float32)
        self._basis = {"mfcc": cosines, "pool": np.hstack([cosines, bands])}.get(
            settings.kind, bands
        )

    def push(self, power: Rows) -> Rows:
        total = power.sum(axis=1, keepdims=True)
        # A floor that follows the signal keeps empty bands from depending on the gain.
        floored = power + (total * 1e-9 + SILENT_POWER * 1e-9)
        statics = self._plp(floored) if self._plp else np.log(floored) @ self._basis
        return self._mean.push(statics, heard=total[:, 0] > SILENT_POWER)
