import cv2
import numpy as np
import pytest
from scipy import fft, signal, stats

from fallwatch.features.excerpt import EXCERPT_SAMPLES, Excerpt, excerpts_of
from fallwatch.features.low_level import LOW_LEVEL_WIDTH, low_level
from fallwatch.features.modulation import MODULATION_WIDTH, modulation
from fallwatch.features.motion_patches import HISTOGRAMS_WIDTH, MOTION_WIDTH, MotionPatches
from fallwatch.features.pooling import QUANTILES, STATISTICS, pooled
from support.sounds import RATE, hiss, over, thud, whistle

SECONDS = np.arange(RATE) / RATE
CHROMA, PITCH = slice(42, 54), 54


def everything(samples):
    excerpt = Excerpt(samples.astype("f4"))
    return excerpt.mfcc(5), pooled(low_level(excerpt), 50), modulation(excerpt)


def test_cepstra_and_deltas_match_scipys_and_stack_in_order():
    excerpt = Excerpt(over(hiss(1, rng := np.random.default_rng(0)), (0.2, thud(rng))))
    cepstra = fft.dct(excerpt.levels, norm="ortho")[:, :20]
    expected = np.hstack([cepstra, signal.savgol_filter(cepstra, 5, 1, 1, axis=0, mode="nearest")])
    assert excerpt.mfcc(1) == pytest.approx(expected, abs=1e-3)
    assert excerpt.mfcc(5)[3] == pytest.approx(expected[3:8].ravel(), abs=1e-3)


def test_gain_and_silent_padding_change_nothing():
    sound = over(hiss(1, rng := np.random.default_rng(0), 0.01), (0.1, whistle(rng)))
    for plain, changed in zip(everything(sound), everything(np.pad(sound / 64, 777)), strict=True):
        assert np.array_equal(plain, changed)


@pytest.mark.parametrize("samples", [np.zeros(0), np.zeros(RATE), np.ones(1), np.ones(RATE)])
def test_scraps_and_silence_give_finite_rows_that_fit_half_precision(samples):
    widths = (200, STATISTICS * LOW_LEVEL_WIDTH, MODULATION_WIDTH)
    for rows, width in zip(everything(samples), widths, strict=True):
        assert rows.shape[1] == width and len(rows) and np.abs(rows).max() < 6e4


def test_excerpts_cover_a_long_sound_without_scraps():
    lengths = [len(each.samples) for each in excerpts_of([np.ones(RATE, "f4")] * 31)]
    assert [round(length / EXCERPT_SAMPLES, 1) for length in lengths] == [1, 1, 1.1]


@pytest.mark.parametrize(("hertz", "semitone"), [(440, 0), (659.3, 7)])
def test_a_note_has_its_pitch_and_its_chroma(hertz, semitone):
    note = sum(np.sin(2 * np.pi * hertz * n * SECONDS) / n**2 for n in (1, 2, 3, 4))
    row = low_level(Excerpt(note.astype("f4")))[50]
    assert 80 * 2 ** row[PITCH] == pytest.approx(hertz, rel=0.03)
    assert row[CHROMA].argmax() == semitone


def test_pooled_statistics_match_scipys():
    rows = (np.random.default_rng(0).gamma(2, size=(95, 3)) + 100).astype("f4")
    found = pooled(rows, 41).reshape(6, STATISTICS, 3)[2, :, 1]
    track, line = rows[20:61, 1].astype(float), np.linspace(-1, 1, 41)
    above = track > track.mean()
    peaks = [rows[i, 1] for i in signal.argrelmax(rows[:, 1])[0] if 20 <= i < 61]
    bend, slope, _ = curve = np.polyfit(line, track, 2)
    expected = [
        *np.quantile(track, QUANTILES, method="nearest"),
        *(track.argmax() / 41, track.argmin() / 41, track.mean(), track.std()),
        *np.arcsinh([stats.skew(track), stats.kurtosis(track, fisher=False)]),
        np.abs(np.diff(rows[19:61, 1])).mean(),
        *(above.mean(), np.count_nonzero(np.diff(above)) / 41),
        *(len(peaks) / 41, np.mean(peaks) - track.mean()),
        *(slope * line.std(), bend * np.std(line**2), np.std(track - np.polyval(curve, line))),
    ]
    assert found == pytest.approx(expected, abs=1e-3)


def test_modulation_tells_a_rising_sweep_from_a_falling_one():
    def summary(start, end, seed):
        sweep = np.tile(signal.chirp(SECONDS[:4000], start, 0.25, end, "logarithmic"), 6)
        noisy = sweep + hiss(1.5, np.random.default_rng(seed), 0.02)
        return modulation(Excerpt(noisy.astype("f4"))).mean(axis=0)

    rising, again, falling = summary(400, 4000, 0), summary(420, 4200, 1), summary(4000, 400, 2)
    assert np.linalg.norm(rising - falling) > 3 * np.linalg.norm(rising - again)


def motion_of(pan, walk, mirrored=False):
    random = np.random.default_rng(0)
    wall, coat = (
        cv2.blur(random.integers(0, 255, shape, np.uint8), (3, 3))
        for shape in ((120, 200), (40, 24))
    )
    patches = MotionPatches()
    for step in range(8):
        picture = wall[:, pan * step :][:, :160].copy()
        if walk:
            picture[40:80, 50 + walk * step :][:, :24] = coat
        rows = patches.push(np.ascontiguousarray(picture[:, ::-1]) if mirrored else picture)
    return rows


def test_a_still_or_panning_camera_sees_no_motion():
    assert motion_of(0, 0).shape == (0, MOTION_WIDTH)
    assert len(motion_of(2, 0)) < 10 < len(motion_of(2, 2))


def test_walking_left_is_described_as_walking_right():
    right, left = (motion_of(0, 2, mirrored)[:, :HISTOGRAMS_WIDTH] for mirrored in (False, True))
    apart = np.linalg.norm(right[:, None] - left, axis=2)
    assert np.median(apart.min(axis=1)) < 0.5 * np.median(apart)
