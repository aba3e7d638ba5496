"""A recording's spectrogram with its events, drawn with OpenCV, which the board has anyway."""

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np

from fallwatch.axes import axis_ticks
from fallwatch.capture.signals import FRAME_RATE, SAMPLE_RATE, Block, Frame, Picture
from fallwatch.detect.events import FALL, Event

WIDTH, LEFT, RIGHT, GAP = 1200, 130, 30, 10
TITLE_HEIGHT, STRIP_HEIGHT, SPECTRUM_HEIGHT, LANE_HEIGHT, AXIS_HEIGHT = 40, 90, 300, 26, 34
WINDOW, HOP = 512, 128
RANGE_DB = 70
KEPT_PICTURES = 64
# Blue, green, red.
INK, FAINT, PAPER, BLUE, RED = (48, 36, 29), (243, 240, 238), 255, (185, 99, 37), (45, 55, 200)

Image = np.ndarray


class Plot:
    """Holds the same memory for any length: as a recording grows, each column covers more."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._power = np.zeros((2 * WIDTH, WINDOW // 2 + 1), np.float32)
        self._hops_per_column = 1
        self._unused = np.zeros(0, np.float32)
        self._heard = False
        self._pictures: list[Frame] = []
        self._picture_gap = 0.0

    def follow(self, items: Iterable[Block | Frame]) -> Iterator[Block | Frame]:
        for item in items:
            if isinstance(item, Block):
                self._hear(item)
            else:
                self._see(item)
            yield item

    def png(self, title: str, events: Sequence[Event]) -> bytes:
        panels = [_text(_blank(TITLE_HEIGHT), title, LEFT, 26, scale=0.6)]
        if self._pictures:
            panels += [self._strip(), _blank(GAP)]
        if self._heard:
            panels += [self._spectrogram(events), _blank(GAP)]
        for label in sorted({event.label for event in events}, key=lambda x: (x != FALL, x)):
            panels.append(self._lane(label, [event for event in events if event.label == label]))
        if not events:
            panels.append(self._lane("no events", []))
        return cv2.imencode(".png", np.vstack([*panels, self._axis()]))[1].tobytes()

    def _hear(self, block: Block) -> None:
        self._heard = True
        self._seconds = max(self._seconds, block.time + len(block.samples) / SAMPLE_RATE)
        first = block.time * SAMPLE_RATE - len(self._unused) + WINDOW / 2
        sound = self._unused = np.concatenate([self._unused, block.samples])
        if len(sound) < WINDOW:
            return
        pieces = np.lib.stride_tricks.sliding_window_view(sound, WINDOW)[::HOP]
        self._unused = sound[len(pieces) * HOP :]
        level = pieces - pieces.mean(axis=1, keepdims=True)
        power = np.abs(np.fft.rfft(level * np.hanning(WINDOW))) ** 2
        hops = max(round(first / HOP), 0) + np.arange(len(pieces))
        while hops[-1] // self._hops_per_column >= len(self._power):
            self._power[:WIDTH] = np.maximum(self._power[::2], self._power[1::2])
            self._power[WIDTH:] = 0
            self._hops_per_column *= 2
        # The loudest moment stands for its column, so that a thud still shows in an hour.
        for column, row in zip(hops // self._hops_per_column, power, strict=True):
            self._power[column] = np.maximum(self._power[column], row)

    def _see(self, frame: Frame) -> None:
        self._seconds = max(self._seconds, frame.time + 1 / FRAME_RATE)
        if not self._pictures or frame.time >= self._pictures[-1].time + self._picture_gap:
            self._pictures.append(frame)
        if len(self._pictures) > KEPT_PICTURES:
            self._pictures = self._pictures[::2]
            self._picture_gap = (frame.time - self._pictures[0].time) / len(self._pictures)

    def _x(self, time: float) -> int:
        return LEFT + round((WIDTH - 1) * min(max(time / self._seconds, 0), 1))

    def _strip(self) -> Image:
        height, width = self._pictures[0].picture.shape
        count = round(WIDTH / (STRIP_HEIGHT * width / height))
        times = (np.arange(count) + 0.5) / count * self._seconds
        pictures = np.hstack([self._picture_near(time) for time in times])
        panel = _blank(STRIP_HEIGHT)
        strip = cv2.resize(pictures, (WIDTH, STRIP_HEIGHT), interpolation=cv2.INTER_AREA)
        panel[:, LEFT:-RIGHT] = strip[:, :, None]
        panel[:, LEFT + np.arange(1, count) * WIDTH // count] = PAPER
        return panel

    def _picture_near(self, time: float) -> Picture:
        return min(self._pictures, key=lambda frame: abs(frame.time - time)).picture

    def _spectrogram(self, events: Sequence[Event]) -> Image:
        columns = int(np.ceil(self._seconds * SAMPLE_RATE / HOP / self._hops_per_column))
        power = np.pad(self._power, ((0, max(columns - len(self._power), 0)), (0, 0)))[:columns]
        decibels = 10 * np.log10(power.T[::-1] + 1e-12)
        top = max(decibels.max(), -120 + RANGE_DB)
        shades = (255 * (1 + (decibels - top) / RANGE_DB).clip(0, 1)).astype(np.uint8)
        shades = cv2.resize(shades, (WIDTH, SPECTRUM_HEIGHT))
        panel = _blank(SPECTRUM_HEIGHT)
        panel[:, LEFT:-RIGHT] = cv2.applyColorMap(shades, cv2.COLORMAP_MAGMA)
        for hertz in range(0, SAMPLE_RATE // 2 + 1, 2000):
            y = round(SPECTRUM_HEIGHT * (1 - 2 * hertz / SAMPLE_RATE)) + 5
            _text(panel, f"{hertz // 1000} kHz", LEFT - 8, min(max(y, 12), len(panel) - 1), align=1)
        for event in events:
            if event.label == FALL:
                panel[:, [self._x(event.start), self._x(event.end)]] = PAPER
        return panel

    def _lane(self, label: str, events: Sequence[Event]) -> Image:
        panel = _text(_blank(LANE_HEIGHT), label[:16], LEFT - 8, 17, align=1)
        panel[1:-1, LEFT:-RIGHT] = FAINT
        for event in events:
            left, right = self._x(event.start), self._x(event.end)
            panel[1:-1, left - 1 : max(right, left + 2)] = RED if label == FALL else BLUE
            if right - left > 40:
                _text(panel, f"{event.score:.2f}", left + 4, 17, colour=(PAPER,) * 3)
        return panel

    def _axis(self) -> Image:
        panel = _blank(AXIS_HEIGHT)
        unit, name = (60, "min") if self._seconds > 300 else (1, "s")
        for tick in axis_ticks(0, self._seconds / unit):
            panel[:6, self._x(tick * unit)] = INK
            _text(panel, f"{tick:g} {name}", self._x(tick * unit), 22, align=0.5)
        return panel


def _blank(height: int) -> Image:
    return np.full((height, LEFT + WIDTH + RIGHT, 3), PAPER, np.uint8)


def _text(
    panel: Image,
    text: str,
    x: int,
    y: int,
    align: float = 0,
    scale: float = 0.45,
    colour: tuple[int, ...] = INK,
) -> Image:
    """`align` is the share of the text that lies left of `x`."""
    (width, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    origin = x - round(align * width), y
    return cv2.putText(panel, text, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, colour, 1, cv2.LINE_AA)
