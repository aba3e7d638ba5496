"""Blocks and frames as datagrams of the feed."""

import os
import struct
from collections.abc import Iterator

import numpy as np

from fallwatch.capture.signals import SAMPLE_RATE, Block, Frame
from fallwatch.daemon.feed import Ends

HEADER = struct.Struct("dII")  # time; a picture's height and width
LARGEST_DATAGRAM = 1 << 16
LONGEST_BLOCK = SAMPLE_RATE // 2


def send(ends: Ends, item: Block | Frame) -> None:
    try:
        if isinstance(item, Frame):
            os.write(
                ends.video, HEADER.pack(item.time, *item.picture.shape) + item.picture.tobytes()
            )
            return
        for first in range(0, len(item.samples), LONGEST_BLOCK):
            header = HEADER.pack(item.time + first / SAMPLE_RATE, 0, 0)
            os.write(ends.sound, header + item.samples[first : first + LONGEST_BLOCK].tobytes())
    except OSError:
        pass  # the queue is full; analysis sees the gap, and reports its own lag


def datagrams(descriptor: int) -> Iterator[bytes]:
    """Those that are waiting."""
    try:
        while True:
            yield os.read(descriptor, LARGEST_DATAGRAM)
    except BlockingIOError:
        return


def decode(datagram: bytes, origin: float = 0.0) -> Block | Frame:
    time, height, width = HEADER.unpack_from(datagram)
    if not height:
        return Block(time - origin, np.frombuffer(datagram, np.float32, offset=HEADER.size).copy())
    pixels = np.frombuffer(datagram, np.uint8, offset=HEADER.size)
    return Frame(time - origin, pixels.reshape(height, width).copy())


def time_of(datagram: bytes) -> float:
    return HEADER.unpack_from(datagram)[0]
