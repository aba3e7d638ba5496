import http.server
import socket
import threading
from fractions import Fraction
from functools import partial

import av
import numpy as np
import pytest

from fallwatch.capture.files import probe, read_media
from fallwatch.capture.signals import SAMPLE_RATE, Block, Frame
from fallwatch.errors import InputError
from support.media import write_media


def beep(rate, seconds=2.0):
    """Silence, with 1 kHz at amplitude 0.4 from 0.5 s to 1.5 s."""
    time = np.arange(round(rate * seconds)) / rate
    return 0.4 * np.sin(2 * np.pi * 1000 * time) * ((time >= 0.5) & (time < 1.5))


def clock_pictures(times, shape=(48, 64)):
    """Each picture's grey level tells its time."""
    return [np.full(shape, round(20 + 100 * time), np.uint8) for time in times]


def sound_of(path):
    blocks = list(read_media(path, ["sound"]))
    sound = np.zeros(round(blocks[-1].time * SAMPLE_RATE) + len(blocks[-1].samples), np.float32)
    for block in blocks:
        assert block.samples.dtype == np.float32
        sound[round(block.time * SAMPLE_RATE) :][: len(block.samples)] = block.samples
    return sound


def assert_beep(sound, start=0.5, tolerance=0.01):
    assert np.argmax(np.abs(sound) > 0.2) / SAMPLE_RATE == pytest.approx(start, abs=tolerance)
    middle = sound[round((start + 0.3) * SAMPLE_RATE) :][: SAMPLE_RATE // 2]
    assert middle.std() == pytest.approx(0.4 / 2**0.5, rel=0.06)
    assert np.abs(np.fft.rfft(middle)).argmax() * 2 == 1000


def shown_times(path):
    """By tick, the time at which the picture given to it was taken."""
    frames = read_media(path, ["video"])
    return {round(frame.time * 10): (frame.picture.mean() - 20) / 100 for frame in frames}


@pytest.mark.parametrize(
    ("name", "codec", "rate", "channels"),
    [
        ("a.wav", "pcm_u8", 8000, 1),
        ("a.wav", "pcm_s24le", 96_000, 2),
        ("a.wav", "pcm_s32le", 48_000, 8),
        ("a.wav", "pcm_f64le", 22_050, 1),
        ("a.wav", "pcm_mulaw", 8000, 1),
        ("a.flac", "flac", 44_100, 6),
        ("a.mp3", "libmp3lame", 44_100, 1),  # the encoder in PyAV 19.2 fails on stereo
        ("a.m4a", "aac", 48_000, 2),
        ("a.opus", "libopus", 48_000, 1),
        ("a.webm", "libopus", 48_000, 2),
    ],
)
def test_any_codec_gives_the_same_sound(tmp_path, name, codec, rate, channels):
    sound = np.tile(beep(rate)[:, None], channels)
    heard = sound_of(write_media(tmp_path / name, sound=sound, rate=rate, sound_codec=codec))
    assert_beep(heard)
    assert len(heard) / SAMPLE_RATE == pytest.approx(2, abs=0.03)


@pytest.mark.parametrize("gains", [(1, 0), (0, 1), (1, -1), (0, 0, 1, 0, 0, 0)])
def test_dead_or_inverted_channel_keeps_the_sound(tmp_path, gains):
    sound = (beep(16_000) + 1e-3 * np.random.default_rng(0).normal(size=32_000))[:, None] * gains
    assert_beep(sound_of(write_media(tmp_path / "a.wav", sound=sound)))


def test_quiet_sound_in_one_channel_survives_a_loud_one_in_the_other(tmp_path):
    noise = 0.2 * np.random.default_rng(0).normal(size=32_000)
    path = write_media(tmp_path / "a.wav", sound=np.c_[noise, beep(16_000) / 8 + noise[::-1] / 100])
    assert_beep(16 * (sound_of(path) - noise / 2))


def test_samples_that_are_not_numbers_do_not_spread(tmp_path):
    sound = beep(48_000)
    sound[[100, 200, 300]] = np.nan, np.inf, 1e30
    path = write_media(tmp_path / "a.wav", sound=sound, rate=48_000, sound_codec="pcm_f32le")
    assert_beep(sound_of(path))


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "fps"),
    [
        ("a.mp4", "libx264", "yuv420p", 30),
        ("a.mp4", "libx264", "yuv420p10le", 25),
        ("a.mkv", "libx264", "yuvj420p", 60),
        ("a.avi", "libx264", "yuv420p", 25),
        ("a.avi", "mjpeg", "yuvj422p", 30),
        ("a.avi", "mpeg4", "yuv420p", 15),
        ("a.ts", "libx264", "yuv420p", 24),
        ("a.h264", "libx264", "yuv420p", 25),
        ("a.webm", "libvpx-vp9", "yuv420p", 10),
        ("a.mkv", "ffv1", "bgr0", 12),
    ],
)
def test_each_tick_gets_the_nearest_picture(tmp_path, name, codec, pixels, fps):
    pictures = clock_pictures(np.arange(2 * fps) / fps)
    path = write_media(
        tmp_path / name, pictures=pictures, fps=fps, video_codec=codec, pixels=pixels
    )
    shown = shown_times(path)
    assert list(shown)[:20] == list(range(20))
    for tick in range(20):
        assert shown[tick] == pytest.approx(tick / 10, abs=0.5 / fps + 0.025)


def test_full_range_that_is_only_flagged(tmp_path):
    def flag(stream):
        stream.codec_context.color_range = av.video.reformatter.ColorRange.JPEG

    path = write_media(
        tmp_path / "a.mkv", pictures=clock_pictures([0]), video_codec="ffv1", prepare=flag
    )
    with av.open(path) as container:
        stored = next(container.decode()).to_ndarray()[0, 0]
    assert next(read_media(path)).picture[0, 0] == stored


def test_slow_and_variable_rates_repeat_no_picture(tmp_path):
    times = [0, 0.5, 1.0, 1.03, 1.07, 1.11, 1.14, 1.9]
    path = write_media(tmp_path / "a.mp4", pictures=clock_pictures(times), times=times)
    assert shown_times(path) == pytest.approx({0: 0, 5: 0.5, 10: 1, 11: 1.11, 19: 1.9}, abs=0.02)


def test_jittery_ten_a_second_between_ticks_loses_no_picture(tmp_path):
    times = 0.05 + np.arange(20) / 10 + np.random.default_rng(0).uniform(-0.02, 0.02, 20)
    path = write_media(
        tmp_path / "a.mkv",
        sound=beep(16_000),
        sound_codec="flac",
        pictures=clock_pictures(times),
        times=times,
    )
    assert np.diff(list(shown_times(path))).tolist() == [1] * 19


def test_streams_that_start_late_and_apart_keep_their_offset(tmp_path):
    times = np.arange(20) / 10
    path = write_media(
        tmp_path / "a.mkv",
        sound=beep(16_000),
        sound_codec="flac",
        sound_start=100.7,
        pictures=clock_pictures(times),
        times=100 + times,
    )
    assert_beep(sound_of(path), start=1.2)
    assert shown_times(path)[0] == pytest.approx(0, abs=0.02)
    order = [item.time for item in read_media(path)]
    assert order == sorted(order)


def test_spliced_stream_with_a_new_size_and_rate_carries_on(tmp_path):
    parts = [
        write_media(
            tmp_path / f"{rate}.ts",
            sound=beep(rate),
            rate=rate,
            sound_codec="mp2",
            pictures=clock_pictures(np.arange(20) / 10, shape),
        )
        for rate, shape in [(48_000, (48, 64)), (32_000, (96, 160))]
    ]
    path = tmp_path / "both.ts"
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    frames = list(read_media(path, ["video"]))
    assert [frame.picture.shape for frame in frames] == [(120, 160)] * 40
    assert_beep(sound_of(path)[2 * SAMPLE_RATE :], tolerance=0.1)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_display_rotation_is_applied(tmp_path, turns):
    upright = np.zeros((48, 64), np.uint8)
    upright[:24, :32] = 255
    path = write_media(
        tmp_path / "a.mp4",
        pictures=[np.rot90(upright, -turns)] * 3,
        prepare=lambda stream: stream.set_display_rotation(90 * turns),
    )
    picture = next(read_media(path)).picture
    assert picture.shape == (120, 160) and picture.flags.c_contiguous
    assert picture[:55, :75].min() > 240 and picture[65:].max() < 15 and picture[:, 85:].max() < 15


def test_non_square_pixels_are_made_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    path = write_media(tmp_path / "a.mp4", pictures=clock_pictures([0, 0], (48, 48)), prepare=widen)
    assert next(read_media(path)).picture.shape == (120, 160)


def test_fine_detail_is_averaged_not_aliased(tmp_path):
    stripes = np.tile(np.uint8([0, 0, 255]), (720, 320))
    path = write_media(tmp_path / "a.mkv", pictures=[stripes], video_codec="ffv1")
    assert np.abs(next(read_media(path)).picture - 85.0).max() < 4


def test_cover_art_is_not_video(tmp_path):
    def attach(stream):
        stream.disposition = av.stream.Disposition.attached_pic

    path = write_media(
        tmp_path / "a.mp3",
        sound=beep(16_000),
        pictures=clock_pictures([0]),
        video_codec="png",
        pixels="rgb24",
        prepare=attach,
    )
    with av.open(path) as container:
        assert container.streams.video
    assert probe(path).senses == ("sound",)
    assert {type(item) for item in read_media(path)} == {Block}


@pytest.mark.parametrize("name", ["12:30.wav", "concat:a.wav", "100%d ?#.wav", "\udce9.wav"])
def test_odd_names_are_file_names(tmp_path, monkeypatch, name):
    write_media(tmp_path / "plain.wav", sound=beep(16_000)).rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert_beep(sound_of(name))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.wav", None, "No such file"),
        ("a.wav", b"", "empty"),
        ("a.mp4", b"<html>Not found</html>", "not a sound or video recording"),
        ("a.mp3", b"<html>Not found</html>", "not a sound or video recording"),
        ("a.flac", b"<html>Not found</html>", "unreadable"),
        ("a.txt", b"FFmpeg can play this as ANSI art.\n" * 200, "not a sound or video recording"),
    ],
    ids=lambda value: str(value)[:10],
)
def test_what_is_not_a_recording_is_named(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        list(read_media(tmp_path / name))


def test_a_photograph_is_not_a_recording(tmp_path):
    path = write_media(
        tmp_path / "a.jpg", pictures=clock_pictures([0]), video_codec="mjpeg", pixels="yuvj420p"
    )
    with pytest.raises(InputError, match="not a sound or video recording"):
        list(read_media(path))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.wav", None),
        ("a.flac", None),
        ("a.mkv", None),
        ("a.opus", None),
        ("a.m4a", None),
        ("a.m4a", {"movflags": "faststart"}),
    ],
)
def test_a_truncated_file_is_reported(tmp_path, name, options):
    noise = 0.1 * np.random.default_rng(0).normal(size=5 * 16_000)
    path = write_media(tmp_path / name, sound=noise, options=options)
    list(read_media(path))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=f"{name}: .*(truncated|cut off)"):
        list(read_media(path))


def test_an_empty_sound_track_is_no_fault(tmp_path):
    pictures = clock_pictures(np.arange(20) / 10)
    path = write_media(
        tmp_path / "a.mkv", sound=np.zeros((0, 1)), sound_codec="pcm_s16le", pictures=pictures
    )
    assert probe(path).senses == ("sound", "video")
    assert len(list(read_media(path))) == 20


def test_undecodable_sound_is_reported_after_all_the_video(tmp_path):
    pictures = clock_pictures(np.arange(20) / 10)
    path = write_media(
        tmp_path / "a.mkv", sound=beep(16_000), sound_codec="pcm_s16le", pictures=pictures
    )
    path.write_bytes(path.read_bytes().replace(b"A_PCM/INT/LIT", b"A_UNHEARD/OF_"))
    frames = []
    with pytest.raises(InputError, match="no decoder for its audio"):
        for frame in read_media(path):
            frames.append(frame)
    assert len(frames) == 20


def test_a_stream_is_read_as_it_arrives(tmp_path):
    write_media(tmp_path / "a.ts", sound=beep(16_000), pictures=clock_pictures(np.arange(20) / 10))
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            items = list(read_media(f"http://127.0.0.1:{server.server_port}/a.ts", timeout=10))
        finally:
            server.shutdown()
    assert sum(isinstance(item, Frame) for item in items) == 20
    assert sum(len(item.samples) for item in items if isinstance(item, Block)) >= 2 * SAMPLE_RATE


def test_a_silent_server_times_out_without_showing_the_password():
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"rtsp://me:secret@127.0.0.1:{server.getsockname()[1]}/secret?key=secret"
        with pytest.raises(InputError, match=r"rtsp://127\.0\.0\.1:\d+: no answer") as caught:
            list(read_media(url, timeout=0.3))
    assert "secret" not in str(caught.value)
