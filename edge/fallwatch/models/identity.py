"""Where a model is and what identifies it, for code that must not load NumPy."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

SHIPPED_MODEL = Path(__file__).parent.parent / "shipped"
MANIFEST = "manifest.json"
ID_BYTES = 8


def model_id(checksums: Mapping[str, str]) -> bytes:
    """The same for models with the same tables and nets, wherever they lie."""
    return hashlib.sha256(repr(sorted(checksums.items())).encode()).digest()[:ID_BYTES]
