"""The three filters that watching needs, as OpenCV defines them. Loading it takes 20 MiB."""

import functools

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.float32]


def shrink(picture: NDArray[np.uint8], width: int, height: int) -> Image:
    """The mean over each cell, in whole grey levels."""
    rows, columns = _cells(picture.shape[0], height), _cells(picture.shape[1], width)
    return np.rint(rows @ picture.astype(np.float32) @ columns.T)


def blur(image: Image, size: int) -> Image:
    """The mean over a box of odd `size`, mirrored at the edges."""
    return _boxes(image.shape[0], size) @ image @ _boxes(image.shape[1], size).T


def inner_laplacian(image: Image) -> Image:
    """Without the outermost pixels."""
    around = image[:-2, 1:-1] + image[2:, 1:-1] + image[1:-1, :-2] + image[1:-1, 2:]
    return around - 4 * image[1:-1, 1:-1]


def laplacian(image: Image) -> Image:
    return inner_laplacian(np.pad(image, 1, "reflect"))


@functools.lru_cache(8)
def _cells(pixels: int, cells: int) -> Image:
    edges = np.linspace(0, pixels, cells + 1)
    covered = np.clip(edges[:, None] - np.arange(pixels), 0, 1)
    return (np.diff(covered, axis=0) * cells / pixels).astype(np.float32)


@functools.lru_cache(8)
def _boxes(pixels: int, size: int) -> Image:
    places = np.pad(np.arange(pixels), size // 2, "reflect")
    weights = np.zeros((pixels, pixels), np.float32)
    for step in range(size):
        weights[np.arange(pixels), places[step : step + pixels]] += 1 / size
    return weights
