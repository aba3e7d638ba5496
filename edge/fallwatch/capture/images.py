"""Photographs, as upright grey pictures."""

import os
import warnings

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from fallwatch.errors import InputError

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM")
MOST_PIXELS = 64_000_000


def read_image(path: str | os.PathLike[str]) -> NDArray[np.uint8]:
    """In grey, and turned as its EXIF says."""
    too_large = f"{path}: larger than the limit of {MOST_PIXELS // 10**6} megapixels"
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as image:
            if image.width * image.height > MOST_PIXELS:
                raise InputError(too_large)
            ImageOps.exif_transpose(image, in_place=True)
            return np.asarray(_plain(image).convert("L"))
    except Image.DecompressionBombError:
        raise InputError(too_large) from None
    except Image.UnidentifiedImageError:
        raise InputError(f"{path}: not a picture in {', '.join(FORMATS)}") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        cause = getattr(error, "strerror", None) or f"damaged: {error}"
        raise InputError(f"{path}: {cause}") from None


def _plain(image: Image.Image) -> Image.Image:
    """Pillow's own conversion would clip deep greys, and show what transparency hides."""
    if image.mode.startswith(("I", "F")):
        deep = np.nan_to_num(np.asarray(image, np.float32), posinf=0).clip(0)
        return Image.fromarray((deep * (255 / (deep.max() or 1))).round().astype(np.uint8))
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image
