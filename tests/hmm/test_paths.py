"""Runs native/check/check.c, which holds every path to the portable one."""

import platform
import subprocess
from pathlib import Path

import pytest

from fallwatch.errors import InputError
from fallwatch.models import kernels

NATIVE = Path(__file__).parents[2] / "native"
SOURCES = [
    NATIVE / "check/check.c",
    NATIVE / "gmm.c",
    NATIVE / "viterbi.c",
    *NATIVE.glob("path*.c"),
]
WARNINGS = ["-Wall", "-Wextra", "-Werror"]
AS_SHIPPED = ["-O3", "-fno-math-errno", "-fno-trapping-math"]
SANITIZED = ["-O1", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]


def paths_checked(folder, compiler, flags, runner=()):
    program = folder / "check"
    build = [compiler, *WARNINGS, *flags, "-ffp-contract=off", f"-I{NATIVE}", *SOURCES]
    subprocess.run([*build, "-lm", "-o", program], check=True)
    # Leak detection needs ptrace, which containers often forbid; the kernels never allocate.
    done = subprocess.run(
        [*runner, program], capture_output=True, text=True, env={"ASAN_OPTIONS": "detect_leaks=0"}
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize("flags", [AS_SHIPPED, SANITIZED], ids=["as shipped", "sanitized"])
def test_every_path_of_this_cpu_agrees(tmp_path, needs_program, flags):
    assert paths_checked(tmp_path, needs_program("gcc"), flags) == list(kernels.usable_paths())


@pytest.mark.skipif(platform.machine() == "aarch64", reason="NEON is checked natively")
def test_neon_agrees_on_an_emulated_cortex_a53(tmp_path, needs_program):
    compiler = needs_program("aarch64-linux-gnu-gcc")
    runner = [needs_program("qemu-aarch64"), "-cpu", "cortex-a53"]
    checked = paths_checked(tmp_path, compiler, [*AS_SHIPPED, "-static"], runner)
    assert checked == ["portable", "neon"]


def test_the_fastest_path_runs_unless_another_is_forced(monkeypatch):
    monkeypatch.delenv("FALLWATCH_KERNELS", raising=False)
    assert kernels.path_name() == list(kernels.usable_paths())[-1]
    monkeypatch.setenv("FALLWATCH_KERNELS", "portable")
    assert kernels.path_name() == "portable"
    monkeypatch.setenv("FALLWATCH_KERNELS", "sve")
    with pytest.raises(InputError, match=r"FALLWATCH_KERNELS: this CPU runs portable.*not 'sve'"):
        kernels.path_name()
