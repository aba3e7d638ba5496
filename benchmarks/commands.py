"""Times a whole command, start-up included, as a user would run it."""

import subprocess
import sys
import time

# A child inherits its parent's peak memory, so a small process starts it and reports.
STARTER = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
    "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
    "print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"
)


def timed(name: str, *arguments: object) -> None:
    started = time.monotonic()
    command = [sys.executable, "-c", STARTER, sys.executable, "-m", "fallwatch", *arguments]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    seconds, memory = map(float, done.stdout.split())
    print(
        f"{name:<44} {seconds:6.2f} s of CPU, {time.monotonic() - started:6.2f} s in all,"
        f" {memory:5.0f} MiB",
        flush=True,
    )
