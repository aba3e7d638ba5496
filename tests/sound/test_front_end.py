import librosa
import numpy as np
import pytest
from scipy.linalg import solve_toeplitz

from fallwatch.detect.clock import TICK_SAMPLES
from fallwatch.detect.events import Condition
from fallwatch.features.sound import SoundFeatures, SoundSettings
from fallwatch.features.sound_bands import HIGHEST_HZ, LOWEST_HZ, Bands, band_centres
from fallwatch.features.sound_cepstra import Plp
from fallwatch.features.sound_health import SoundHealth

KINDS = ["plp", "mfcc", "filterbank", "pool", "contrast"]


def noise(seconds=2.0, seed=0):
    rng = np.random.default_rng(seed)
    count = round(seconds * 16000)
    swell = 1.2 + np.sin(np.arange(count) / 900)
    return (0.05 * swell * np.convolve(rng.normal(size=count), [1, 0.6], "same")).astype("f4")


def reference_power(sound, window=400, hop=160, bands=26):
    lead = np.concatenate([sound[:hop], sound[:hop][::-1]])[hop - window :]
    padded = np.concatenate([lead, sound]).astype(float)
    frames = librosa.util.frame(padded, frame_length=window, hop_length=hop)
    frames = (frames - frames.mean(axis=0)) * np.hamming(window)[:, None]
    power = np.abs(np.fft.rfft(frames, 512, axis=0)) ** 2
    return librosa.feature.melspectrogram(
        S=power, sr=16000, n_mels=bands, fmin=LOWEST_HZ, fmax=HIGHEST_HZ, htk=True, norm=None
    ).T


def less_mean_so_far(rows):
    return rows - np.cumsum(rows, axis=0) / np.arange(1, len(rows) + 1)[:, None]


@pytest.mark.parametrize("kind", ["mfcc", "filterbank"])
def test_features_and_derivatives_agree_with_librosa(kind):
    sound = noise()
    statics = np.log(reference_power(sound))
    if kind == "mfcc":
        statics = librosa.feature.mfcc(S=statics.T, n_mfcc=13).T
    statics = less_mean_so_far(statics)
    deltas = librosa.feature.delta(statics, width=5, axis=0)
    expected = np.hstack([statics, deltas, librosa.feature.delta(deltas, width=5, axis=0)])

    rows = SoundFeatures(SoundSettings(kind=kind)).push(sound)

    np.testing.assert_allclose(rows[8:], expected[4:-4], atol=2e-3)


def test_plp_agrees_with_the_textbook_recursions():
    power = reference_power(noise(0.1))
    squared = band_centres(26) ** 2
    loudness = np.cbrt(
        power * squared**2 * (squared + 1.44e6) / ((squared + 1.6e5) ** 2 * (squared + 9.61e6))
    )
    for row, found in zip(loudness, Plp(band_centres(26), 13)(power), strict=True):
        lags = [row @ np.cos(np.pi * lag * (np.arange(26) + 0.5) / 26) for lag in range(13)]
        predictor = solve_toeplitz(lags[:-1], lags[1:])
        cepstrum = []
        for n in range(1, 13):
            earlier = sum(k * cepstrum[k - 1] * predictor[n - k - 1] for k in range(1, n))
            cepstrum.append(predictor[n - 1] + earlier / n)
        np.testing.assert_allclose(found[1:], cepstrum, atol=1e-4)


@pytest.mark.parametrize(("window", "hop", "bands"), [(512, 320, 40), (480, 400, 12)])
def test_window_and_hop_are_settings(window, hop, bands):
    sound = noise()
    expected = reference_power(sound, window, hop, bands)
    np.testing.assert_allclose(Bands(window, hop, bands).push(sound), expected, rtol=2e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_block_size_has_no_effect(kind):
    sound, settings = noise(), SoundSettings(kind=kind)
    cuts = np.sort(np.random.default_rng(1).integers(0, len(sound), 60))
    front = SoundFeatures(settings)
    pieces = [front.push(piece) for piece in np.split(sound, [3, 3, *cuts[cuts > 3]])]
    whole = SoundFeatures(settings).push(sound)
    assert whole.shape == (200, front.width)
    np.testing.assert_allclose(np.concatenate(pieces), whole, atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_gain_and_offset_have_no_effect(kind):
    sound, settings = noise(), SoundSettings(kind=kind)
    changed = SoundFeatures(settings).push(sound * np.float32(0.03) + np.float32(0.2))
    np.testing.assert_allclose(changed, SoundFeatures(settings).push(sound), atol=5e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_silence_and_lost_ticks_give_a_full_tick_of_finite_rows(kind):
    settings = SoundSettings(kind=kind)
    front, zeros = SoundFeatures(settings), np.zeros(TICK_SAMPLES, "f4")
    for samples in [None, zeros, noise(0.1), None, zeros + 1, noise(0.1) * 1e4, zeros]:
        rows = front.push(samples)
        assert rows.shape == (settings.rows_per_tick, settings.width)
        assert rows.dtype == np.float32
        assert np.isfinite(rows).all()


def test_a_sound_rises_alike_from_digital_silence_and_from_faint_noise():
    settings = SoundSettings(kind="contrast", derivatives=0)
    after_silence, after_noise = (
        SoundFeatures(settings).push(np.concatenate([noise(seed=1) * floor, noise(0.5)]))[202:]
        for floor in (0, 1e-5)
    )
    assert after_silence[:, 1::2].mean() > 0.5
    np.testing.assert_allclose(after_silence, after_noise, atol=0.02)


def judge(ticks):
    health = SoundHealth()
    return [health.judge(tick) for tick in ticks]


@pytest.mark.parametrize("stuck_at", [0.0, 0.25])
def test_a_stuck_microphone_is_a_fault_until_the_first_sound(stuck_at):
    stuck, live = np.full(TICK_SAMPLES, stuck_at, "f4"), noise(0.1) * 1e-3
    verdicts = judge([stuck, live, *[stuck] * 60, live])
    assert verdicts[:3] == [Condition.SILENT, Condition.OK, Condition.OK]
    assert verdicts[-2:] == [Condition.SILENT, Condition.OK]


def test_only_lasting_clipping_is_swamped():
    verdicts = judge([np.clip(noise(0.1) * 100, -1, 1)] * 40 + [noise(0.1)])
    assert set(verdicts[:20]) == {Condition.OK}
    assert verdicts[-2:] == [Condition.SWAMPED, Condition.OK]


def test_no_samples_or_broken_ones_are_absent():
    broken = noise(0.1)
    broken[5] = np.nan
    assert judge([None, broken]) == [Condition.ABSENT] * 2
