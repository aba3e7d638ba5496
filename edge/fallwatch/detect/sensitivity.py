"""The installer's choice between missed falls and needless questions."""

from typing import Literal

Sensitivity = Literal["low", "normal", "high"]
# Added to the log odds of a seen fall.
ODDS_OF: dict[Sensitivity, float] = {"low": -1.5, "normal": 0.0, "high": 1.5}
