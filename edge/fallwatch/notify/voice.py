"""Makes the sounds that the sensor plays, and plays them."""

import io
import shutil
import subprocess
import wave
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soxr

from fallwatch.alarm.terms import Phrase, Speech
from fallwatch.capture.audio_devices import find_device, portaudio
from fallwatch.capture.signals import SAMPLE_RATE, Block, Samples
from fallwatch.config import Config
from fallwatch.errors import InputError

WORDS = {
    Phrase.ASK: "Are you all right? I will call for help unless you get up{or_press}.",
    Phrase.CALLING: "I am calling for help.",
    Phrase.UNSENT: "I have not reached anyone yet. I will keep trying. If you can, phone for help.",
    Phrase.ANSWERED: "Someone has answered. They know that you need help.",
    Phrase.ASK_AGAIN: "Are you all right now? If nobody answers, I will call for help again.",
    Phrase.CLOSED: "All right. The alarm is off.",
    Phrase.DRILL: "This is a test of the alarm.",
    Phrase.PICTURE: "Someone is about to look at this room through the camera, for half a minute.",
    Phrase.CODE: "The set-up code is: {detail}. Again: {detail}.",
}
WITH_TONE = (Phrase.ASK, Phrase.ASK_AGAIN, Phrase.CALLING, Phrase.DRILL)
TONE_SECONDS = 0.8
# Low, because age takes the high notes first.
TONE_HERTZ = (450, 1100)
LONGEST_RECORDING_SECONDS = 10


def rising_tone(repeat: int = 0) -> Samples:
    """Louder each time."""
    hertz = np.geomspace(*TONE_HERTZ, round(TONE_SECONDS * SAMPLE_RATE))
    fade = np.minimum(np.hanning(len(hertz)) * 20, 1)
    level = min(0.4 * 1.5 ** min(repeat, 3), 0.95)
    return (level * fade * np.sin(2 * np.pi * hertz.cumsum() / SAMPLE_RATE)).astype(np.float32)


def say(config: Config, speech: Speech | None) -> Iterator[float]:
    """If there are no words to be had, the tone still plays, and then it raises InputError."""
    phrase = speech.phrase if speech else Phrase.ASK
    tone = rising_tone(speech.repeat if speech else 0)
    trouble = None
    try:
        detail = speech.detail if speech else ""
        words = None if detail else _recording(config.speaker.recordings, phrase)
        sound = _synthesise(config, phrase, detail) if words is None else words
        sound = np.concatenate([tone, sound]) if phrase in WITH_TONE else sound
    except InputError as error:
        sound, trouble = tone, error
    yield from play(sound if speech else np.zeros(160, np.float32), config.speaker.device)
    if trouble:
        raise trouble


def play(sound: Samples, device_name: str = "") -> Iterator[float]:
    """Yields the length in seconds once the device is open, plays, and yields 0."""
    with portaudio() as (pyaudio, system):
        device = find_device(system, device_name, "Output")
        rate, channels = int(device["defaultSampleRate"]), min(device["maxOutputChannels"], 2)
        samples = (soxr.resample(sound, SAMPLE_RATE, rate).clip(-1, 1) * 32767).astype(np.int16)
        stream = system.open(
            rate, channels, pyaudio.paInt16, output=True, output_device_index=device["index"]
        )
        yield len(sound) / SAMPLE_RATE
        stream.write(samples.repeat(channels).tobytes())
        stream.stop_stream()
        yield 0.0


def _recording(folder: str, phrase: Phrase) -> Samples | None:
    if not folder:
        return None
    if not Path(folder).is_dir():
        raise InputError(f"{folder}: no such folder of recordings")
    paths = [path for path in sorted(Path(folder).iterdir()) if path.stem.lower() == phrase]
    if not paths:
        return None
    from fallwatch.capture.files import read_media

    blocks = []
    for item in read_media(paths[0], ["sound"]):
        if item.time > LONGEST_RECORDING_SECONDS:
            raise InputError(f"{paths[0]}: longer than {LONGEST_RECORDING_SECONDS} s")
        if isinstance(item, Block):
            blocks.append(item.samples)
    if not any(block.any() for block in blocks):
        raise InputError(f"{paths[0]}: holds no sound")
    return _loud(np.concatenate(blocks))


def _synthesise(config: Config, phrase: Phrase, detail: str) -> Samples:
    if not shutil.which("espeak-ng"):
        raise InputError("espeak-ng is not installed, so only the tone is played")
    or_press = ", or press, I am fine" if config.buttons.fine else ""
    words = WORDS[phrase].format(or_press=or_press, detail=detail)
    made = subprocess.run(["espeak-ng", "--stdout", "-s", "155", words], stdout=subprocess.PIPE)
    if made.returncode or not made.stdout:
        raise InputError("espeak-ng failed, so only the tone is played")
    with wave.open(io.BytesIO(made.stdout)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16).astype(np.float32)
        return _loud(soxr.resample(samples, file.getframerate(), SAMPLE_RATE))


def _loud(sound: Samples) -> Samples:
    return sound * np.float32(0.95 / np.abs(sound).max())
