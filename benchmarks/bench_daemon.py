"""`fallwatch run` as a user starts it: start-up, memory, CPU and the API.

The shipped model, the page, MQTT, an ntfy contact and the speaker are on. The microphone is a
PulseAudio loop with quiet noise, and the camera a stream of JPEGs on loopback, 640x480 at 10 fps.
The yardsticks are importing the libraries that any such sensor needs, and Python's own web server.
"""

import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2

from fallwatch.alarm.terms import NOTICE, Report
from fallwatch.capture.signals import Frame
from fallwatch.daemon.history import MOST_REPORTS, History
from fallwatch.daemon.state_dir import DATABASE
from fallwatch.demo.figure import ENTERS_AT
from fallwatch.demo.scene import scene
from fallwatch.notify.store import Store
from memory import pss_alone_mib

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.network_camera import NetworkCamera
from support.pulse import Pulse
from support.sensor import FALLWATCH, TOKEN, Sensor
from support.servers import DIRECT, MOSQUITTO, Mosquitto, Ntfy, Receiver
from support.waiting import wait_until

STARTS = 5
IDLE_SECONDS = 30
REQUESTS = 30
IMPORTS = "import av, cv2, numpy, onnxruntime, paho.mqtt.client, pyaudio"


def seconds_of(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def processes(sensor: Sensor) -> list[int]:
    return [sensor.process.pid, sensor.forker(), *sensor.children()]


def cpu_seconds(pid: int) -> float:
    with contextlib.suppress(OSError):  # it has ended
        threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
        return sum(int(file.read_text().split()[0]) for file in threads) / 1e9
    return 0.0


def start_up(sensor: Sensor) -> None:
    bare, sensing, cpu = [], [], []
    quiet = {**os.environ, "ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"}
    for _ in range(STARTS):
        if sensor.process:
            sensor.stop()
        bare.append(seconds_of(lambda: subprocess.run([sys.executable, "-c", IMPORTS], env=quiet)))
        began = time.monotonic()
        sensor.start(wait=False).wait_for(hearing="ok", seeing="ok")
        sensing.append(time.monotonic() - began)
        cpu.append(sum(map(cpu_seconds, processes(sensor))))
    took = statistics.median(sensing)
    print(
        f"hearing and seeing {took:.2f} s after the start (best {min(sensing):.2f} s),"
        f" {took / statistics.median(bare):.1f}x importing its libraries;"
        f" {statistics.median(cpu):.2f} s of CPU in all its processes"
    )


def idle(sensor: Sensor) -> None:
    time.sleep(IDLE_SECONDS / 2)
    pids = wait_until(lambda: len(found := processes(sensor)) == 5 and found)
    before = [cpu_seconds(pid) for pid in pids]
    time.sleep(IDLE_SECONDS)
    cpu = [1000 * (cpu_seconds(p) - b) / IDLE_SECONDS for p, b in zip(pids, before, strict=True)]
    memory = pss_alone_mib(pids)
    print(f"a still room: {sum(memory):.0f} MiB PSS, {sum(cpu):.1f} ms of CPU a second")
    names = ("alarm", "forker", "analysis", "microphone", "camera")
    for name, mib, milliseconds in zip(names, memory, cpu, strict=True):
        print(f"  {name:10} {mib:5.1f} MiB {milliseconds:5.1f} ms")


def alarm(sensor: Sensor, ntfy: Ntfy) -> None:
    began, most = time.monotonic(), 0.0
    sensor.api("commands/help", {})
    wait_until(lambda: ntfy.messages("bench"))
    print(f"help button to ntfy: {time.monotonic() - began:.2f} s")
    sensor.api("commands/resolve", {})
    while len(ntfy.messages("bench")) < 2:
        most = max(most, sum(pss_alone_mib(processes(sensor))))
    print(f"while it speaks and sends: {most:.0f} MiB PSS at most")


def api(sensor: Sensor, yardstick: Receiver) -> None:
    def fetch(url: str) -> float:
        DIRECT.addheaders = [("Authorization", f"Bearer {TOKEN}")]
        times = [seconds_of(lambda: DIRECT.open(url).read()) for _ in range(REQUESTS)]
        return 1000 * statistics.median(times)

    bare, reports = fetch(yardstick.url), sensor.api("history")[1]
    print(f"with {len(reports)} reports stored (Python's http.server answers in {bare:.1f} ms):")
    oldest = next(report["id"] for report in reversed(reports) if report["state"] != NOTICE)
    for path in ("", "api/v1/status", "api/v1/history", f"api/v1/incidents/{oldest}", "metrics"):
        took = fetch(f"http://127.0.0.1:{sensor.port}/{path}")
        print(f"  GET /{path.replace(oldest, 'ID'):22} {took:5.1f} ms {took / bare:5.1f}x")
    pair = ("commands/help", "commands/cancel")
    took = 1000 * statistics.median(seconds_of(lambda p=p: sensor.api(p, {})) for p in pair * 3)
    print(f"  POST /api/v1/commands/...   {took:5.1f} ms {took / bare:5.1f}x")


def fill_history(folder: Path) -> None:
    history = History(store := Store(folder / DATABASE))
    when, text = "2026-01-01T12:00:00+00:00", "At 12:00 on Thu 01 Jan a fall was seen. " * 3
    for number in range(2 * MOST_REPORTS):
        state = NOTICE if number % 2 else "resolved"
        history.add(Report(f"{number:016x}", "Kitchen", "fall", state, when, "s", 1, text, when))
    store.close()


def main() -> None:
    programs = {name: shutil.which(name) for name in ("pulseaudio", "pacat", "ntfy")}
    programs["mosquitto"] = MOSQUITTO
    if missing := [name for name, path in programs.items() if not path]:
        return print(f"bench_daemon: skipped, for want of {', '.join(missing)}")
    with contextlib.ExitStack() as stack:
        hold = stack.enter_context
        folder = Path(hold(tempfile.TemporaryDirectory()))
        empty = [
            item.picture for item in scene() if isinstance(item, Frame) and item.time < ENTERS_AT
        ]
        camera = hold(NetworkCamera([cv2.resize(picture, (640, 480)) for picture in empty]))
        pulse, ntfy = (
            hold(Pulse(programs["pulseaudio"], folder)),
            hold(Ntfy(programs["ntfy"], folder)),
        )
        noise = hold(
            pulse.client("pacat", "--raw", "--volume=8000", "--latency-msec=50", "/dev/urandom")
        )
        stack.callback(noise.kill)
        sensor = Sensor(
            folder,
            env=pulse.env,
            speaker={},
            camera={"source": camera.url},
            mqtt={"url": hold(Mosquitto(folder)).url},
            contacts=[{"url": f"ntfy://{ntfy.address}/bench"}],
        )
        sensor.command = [*FALLWATCH, "run", "--config", sensor.config]
        stack.callback(sensor.kill)
        yardstick = hold(Receiver())
        start_up(sensor)
        idle(sensor)
        alarm(sensor, ntfy)
        api(sensor, yardstick)
        sensor.stop()
        fill_history(folder / "state")
        api(sensor.start(), yardstick)
        print(f"load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
