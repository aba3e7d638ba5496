"""The net that reads one track's glimpses: has it just fallen, and what stance is it in?"""

import math
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from fallwatch.features.scene import PLANES_SHAPE
from fallwatch.features.tracks import FACTS, Glimpse
from fallwatch.models.net import Net
from fallwatch.models.tables import Tables

NET_FILE = "body.onnx"
Memory = NDArray[np.float32]


class Stance(IntEnum):
    NOBODY = 0
    UPRIGHT = 1
    LOW = 2  # sitting, bending, kneeling
    FLOOR = 3
    RESTING = 4  # lying on a bed or a sofa


class BodyNet:
    """The caller keeps each track's memory, which starts as `blank_memory()`."""

    def __init__(self, tables: Tables, memory_width: int) -> None:
        self._memory_shape = (1, 1, memory_width)
        inputs = {"planes": (1, *PLANES_SHAPE), "facts": (1, FACTS), "memory": self._memory_shape}
        outputs = {"logits": (1, 1 + len(Stance)), "next_memory": self._memory_shape}
        self._net = Net(tables, NET_FILE, inputs, outputs)

    def blank_memory(self) -> Memory:
        return np.zeros(self._memory_shape, np.float32)

    def read(self, glimpse: Glimpse, memory: Memory) -> tuple[float, list[float]]:
        """The log odds of a fall and the probability of each stance. Updates `memory`."""
        inputs, outputs = self._net.inputs, self._net.outputs
        inputs["planes"][:], inputs["facts"][:] = glimpse.planes, glimpse.facts
        inputs["memory"][:] = memory
        self._net.run()
        memory[:] = outputs["next_memory"]
        ((fall, *stances),) = outputs["logits"].tolist()
        best = max(stances)
        odds = [math.exp(stance - best) for stance in stances]
        total = sum(odds)
        return fall, [each / total for each in odds]
