"""Draws boxes on their picture, and below it on the map of contributions (thesis figure 3.7)."""

from collections.abc import Sequence

import cv2
import numpy as np

from fallwatch.features.sift import Grey
from fallwatch.models.locator import Found, Map, zoomed

SIDE = 800  # the longer one of each half
FULL_COLOUR_QUANTILE = 0.98
GREEN, BLACK = (0, 200, 0), (0, 0, 0)


def box_plot(grey: Grey, maps: Sequence[Map], boxes: Sequence[Found]) -> bytes:
    """A PNG. Red speaks for an object and blue against; of several labels, the strongest shows."""
    factor = SIDE / max(grey.shape)
    picture = cv2.cvtColor(zoomed(grey, factor), cv2.COLOR_GRAY2BGR)
    values = np.max(maps, 0)
    values = (values / (np.quantile(np.abs(values), FULL_COLOUR_QUANTILE) or 1)).clip(-1, 1)
    colours = 255 * (1 - np.dstack([values.clip(0), np.abs(values), (-values).clip(0)]))
    tinted = cv2.resize(
        colours.astype(np.uint8), picture.shape[1::-1], interpolation=cv2.INTER_NEAREST
    )
    for found in boxes:
        left, top, right, bottom = map(round, found.box.scaled(factor))
        for half in (picture, tinted):
            cv2.rectangle(half, (left, top), (right, bottom), GREEN, 2)
        x, y, name = max(left, 0), max(top, 0), f"{found.label} {found.score:.2f}"
        (width, height), _ = cv2.getTextSize(name, cv2.FONT_HERSHEY_SIMPLEX, 0.5, 1)
        cv2.rectangle(picture, (x, y), (x + width + 8, y + height + 8), GREEN, cv2.FILLED)
        corner = (x + 4, y + height + 3)
        cv2.putText(picture, name, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5, BLACK, 1, cv2.LINE_AA)
    return cv2.imencode(".png", np.vstack([picture, tinted]))[1].tobytes()
