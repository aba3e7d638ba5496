import contextlib
import os
import socket
import time

PATIENCE_SECONDS = 60
# Below those that the kernel hands out, which it could give away while a server restarts.
PORTS = range(20_000, 30_000)

_claims = []


def wait_until(condition, seconds=PATIENCE_SECONDS):
    """Returns the condition's value once that is true."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.02)
    return value


def free_port():
    """One that no other test gets, in any process, until this process ends."""
    start = os.getpid() * 200 + len(_claims)
    for step in range(len(PORTS)):
        port = PORTS[(start + step) % len(PORTS)]
        claim = socket.socket(socket.AF_UNIX)
        with contextlib.suppress(OSError), socket.socket() as probe:
            claim.bind(f"\0fallwatch-tests-{port}")
            probe.bind(("127.0.0.1", port))
            _claims.append(claim)
            return port
        claim.close()
    raise OSError("no free port")


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
