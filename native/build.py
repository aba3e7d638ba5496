"""Compiles every native/*.c into `fallwatch._native`, which exposes every native/api/*.h."""

import re
from pathlib import Path

from cffi import FFI

NATIVE = Path("native")  # setuptools wants paths relative to setup.py
# No -march: one wheel serves every CPU, and each function that needs more names its own target.
# Python's own -fwrapv keeps loops with int indices from being vectorised.
FLAGS = ["-O3", "-fno-wrapv", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]

api_headers = sorted(NATIVE.glob("api/*.h"))
builder = FFI()
for header in api_headers:
    builder.cdef(re.sub(r"(?m)^#(include|pragma).*", "", header.read_text(encoding="utf-8")))
builder.set_source(
    "fallwatch._native",
    "".join(f'#include "api/{header.name}"\n' for header in api_headers),
    sources=sorted(map(str, NATIVE.glob("*.c"))),
    depends=sorted(map(str, NATIVE.rglob("*.h"))),
    include_dirs=[str(NATIVE)],
    libraries=["m"],
    extra_compile_args=FLAGS,
)
