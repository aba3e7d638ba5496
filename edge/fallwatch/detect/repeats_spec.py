"""What a bundle says about the part that knows repeats. It emits nothing of its own."""

from typing import ClassVar

import msgspec

from fallwatch.senses import Sense


class RepeatsSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    labels: ClassVar[tuple[str, ...]] = ()
    senses: ClassVar[tuple[Sense, ...]] = ("sound",)
