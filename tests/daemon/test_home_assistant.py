import json
import os
import subprocess
from pathlib import Path

import pytest

from support.waiting import wait_until

SCRIPT = Path(__file__).parents[1] / "support" / "home_assistant.py"


@pytest.mark.slow
def test_home_assistant_finds_the_sensor_shows_a_fall_and_answers_it(
    make_sensor, broker, hold, tmp_path
):
    if not (python := os.environ.get("HOME_ASSISTANT_PYTHON")):
        pytest.skip("HOME_ASSISTANT_PYTHON does not name a Python that has Home Assistant")
    sensor = make_sensor(mqtt={"url": broker.url}).start()
    (folder := tmp_path / "home").mkdir()
    (folder / "states.json").write_text("{}")
    log = hold((folder / "log").open("w"))
    command = [python, "-P", SCRIPT, folder, str(broker.port)]
    home = hold(subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log, text=True))

    def states():
        assert home.poll() is None, (folder / "log").read_text()
        found = json.loads((folder / "states.json").read_text())
        return {entity.partition(".kitchen_")[2]: state for entity, state in found.items()}

    def shows(**expected):
        wait_until(lambda: expected.items() <= states().items(), 120)

    def call(domain, service, entity, **data):
        data["entity_id"] = f"{domain}.kitchen_{entity}"
        print(json.dumps([domain, service, data]), file=home.stdin, flush=True)

    shows(fall="off", problem="off", on_floor="off", connected="on", incident="clear", away="0")
    shows(camera="ok", microphone="ok")
    sensor.detect({"posture": "on_floor", "last_activity": 1})
    sensor.detect("fall")
    shows(fall="on", alarm="on", incident="alarm", on_floor="on")
    sensor.detect("scream")
    wait_until(lambda: "unknown" not in (states()["sound"], states()["last_activity"]))
    call("button", "press", "acknowledge")
    shows(fall="on", alarm="off", incident="acknowledged")
    assert sensor.incidents() == [("acknowledged", "Home Assistant")]
    for start, end in [("drill", "resolve"), ("call_for_help", "i_am_fine")]:
        call("button", "press", end)
        shows(fall="off")
        call("button", "press", start)
        shows(alarm="on")
    call("switch", "turn_on", "pause")
    call("number", "set_value", "away", value=3)
    shows(pause="on", away="3")
    call("switch", "turn_off", "pause")
    sensor.detect("throw")
    shows(pause="off", problem="on")
    sensor.kill()
    shows(connected="off", fall="unavailable")
    complaints = [line for line in (folder / "log").read_text().splitlines() if "mqtt" in line]
    assert not complaints
