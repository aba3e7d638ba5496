"""What llvm-mca expects of the NEON scoring loop on a Cortex-A53 (Pi 3, Zero 2 W). Not a timing."""

import re
import shutil
import subprocess
from pathlib import Path

NATIVE = Path(__file__).parent.parent / "native"
COMPILER, ANALYSER = "aarch64-linux-gnu-gcc", "llvm-mca"
ITERATIONS = 100
MULTIPLY = re.compile(r"\s+(sqrdmulh|sqdmlal2?)\s")
ARITHMETIC = re.compile(r"\s+(sqsub|sqrdmulh|sqdmlal2?)\s")
# One sqrdmulh takes a pair of dimensions of four Gaussians.
TERMS_PER_SQRDMULH = 8


def scoring_loop() -> list[str]:
    """The innermost loop that has the most multiplies."""
    command = [COMPILER, "-O3", "-S", "-o", "-", f"-I{NATIVE}", NATIVE / "path_neon.c"]
    assembly = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    loops = re.finditer(r"^(\.L\d+):\n((?:\t.*\n)*?)\tb\.?\w\w\t\1$", assembly, re.MULTILINE)
    return max((loop[2] for loop in loops), key=lambda body: body.count("sqrdmulh")).splitlines()


def cycles(lines: list[str]) -> float:
    command = [ANALYSER, "-mtriple=aarch64", "-mcpu=cortex-a53", f"-iterations={ITERATIONS}"]
    text = "\n".join(lines)
    report = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    return int(re.findall(r"Total Cycles:\s+(\d+)", report)[0]) / ITERATIONS


def main() -> None:
    loop = scoring_loop()
    terms = TERMS_PER_SQRDMULH * sum("sqrdmulh" in line for line in loop)
    # The model issues one vector multiply a cycle.
    limit = sum(bool(MULTIPLY.match(line)) for line in loop) / terms
    cost = cycles(loop) / terms
    arithmetic = cycles([line for line in loop if ARITHMETIC.match(line)]) / terms
    print(f"\nNEON scoring loop, Cortex-A53 by llvm-mca: {len(loop)} instructions, {terms} terms")
    for width in (14, 40, 92):
        print(
            f"  {width} dimensions: {cost * width:5.1f} cycles a Gaussian;"
            f" without loads {arithmetic * width:.1f};"
            f" the multiplies alone {limit * width:.1f} ({limit / cost:.0%})"
        )


if __name__ == "__main__":
    if shutil.which(COMPILER) and shutil.which(ANALYSER):
        main()
    else:
        print(f"\nThe NEON estimate needs {COMPILER} and {ANALYSER}")
