"""Builds the whole C library under ASan and UBSan, and runs the tests of its callers on it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SANITIZERS = "-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
CALLERS = ["hmm/test_gmm.py", "hmm/test_decoder.py", "locating", "sound/test_front_end.py"]
CALLERS += ["watching/test_scene.py", "tagging/test_codebook.py"]


@pytest.mark.slow
def test_no_kernel_strays_or_overflows(tmp_path, needs_program):
    for folder in ("edge", "native"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.so"))
    gcc = needs_program("gcc")
    build = "import runpy; runpy.run_path('native/build.py')['builder'].compile()"
    # Python builds with -fwrapv, which would hide an overflow.
    flags = {"CC": gcc, "CFLAGS": f"{SANITIZERS} -fno-wrapv -UNDEBUG"}
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, env=os.environ | flags, check=True)
    (library,) = tmp_path.glob("fallwatch/_native*.so")
    library = library.rename(tmp_path / "edge/fallwatch" / library.name)
    # C++ libraries that throw need libstdc++ to be loaded before ASan starts.
    runtimes = [
        subprocess.check_output([gcc, f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    environment = os.environ | {
        "LD_PRELOAD": " ".join(runtimes),
        "ASAN_OPTIONS": "detect_leaks=0",
        "PYTHONMALLOC": "malloc",
        "PYTHONPATH": str(tmp_path / "edge"),
    }
    script = (
        f"import sys, pytest, fallwatch._native as native;"
        f" assert native.__file__ == {str(library)!r};"
        " sys.exit(pytest.main(['-qxs', *sys.argv[1:]]))"
    )
    tests = [ROOT / "tests" / name for name in CALLERS]
    done = subprocess.run([sys.executable, "-c", script, *tests], cwd=ROOT, env=environment)
    assert done.returncode == 0
