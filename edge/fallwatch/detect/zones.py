"""Parts of the camera's view that the installer has marked."""

from typing import Annotated, Literal

import msgspec

Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Zone(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A box in fractions of the picture: `rest` where lying is normal, `ignore` for a screen."""

    kind: Literal["rest", "ignore"]
    left: Fraction
    top: Fraction
    right: Fraction
    bottom: Fraction
    name: str = ""

    def __post_init__(self) -> None:
        if self.left >= self.right or self.top >= self.bottom:
            raise ValueError("a zone needs left < right and top < bottom")

    def contains(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom
