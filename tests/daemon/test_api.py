import datetime
import socket

import pytest

from support.sensor import TOKEN
from support.waiting import wait_until


def test_with_no_token_set_only_a_command_on_the_board_gets_in(make_sensor, receiver, tmp_path):
    sensor = make_sensor(webhooks=[{"url": receiver.url}])
    sensor.config.write_text(sensor.config.read_text().replace(TOKEN, ""))
    sensor.start(wait=False)
    wait_until(sensor.status)
    assert [sensor.api("status", token=token)[0] for token in (None, "", " ")] == [401] * 3
    assert sensor.run("drill", "--no-wait").returncode == 0
    assert (tmp_path / "state" / "identity.json").stat().st_mode & 0o077 == 0


def test_answering_and_history(make_sensor, receiver):
    sensor = make_sensor(webhooks=[{"url": receiver.url}]).start()
    (report,) = sensor.api("commands/help", b"")[1]["incidents"]
    path = f"incidents/{report['id']}"
    assert sensor.api(f"{path}/acknowledge", {"by": "Son"})[1]["state"] == "acknowledged"
    assert sensor.api(f"{path}/resolve", {})[1]["state"] == "resolved"
    assert sensor.api(f"{path}/acknowledge", {})[0] == 409
    assert sensor.api(f"{path}/not_a_fall", {})[1]["not_a_fall"]
    sent = wait_until(lambda: receiver.accepted[3:] and receiver.accepted[:4])
    assert sensor.stop() == 0
    assert sensor.start().api("history")[1][::-1] == sent


def test_bad_requests_change_nothing(make_sensor):
    sensor = make_sensor().start()
    for path, body, code in [
        ("commands/explode", {}, 404),
        ("incidents/none/resolve", {}, 404),
        ("incidents/none/help", {}, 404),
        ("commands/pause", {"minutes": 121}, 400),
        ("commands/pause", {"minuets": 5}, 400),
        ("commands/pause", b"\xff{", 400),
        ("commands/away", {"until": "2001-01-01"}, 400),
        ("commands/help", None, 405),
    ]:
        assert sensor.api(path, body)[0] == code
    assert sensor.api("history") == (200, [])


def test_a_pause_closes_the_devices_and_the_next_fall_is_caught(make_sensor):
    sensor = make_sensor().start()
    wait_until(lambda: len(sensor.children()) == 3)
    until = str(datetime.date.today() + datetime.timedelta(days=2))
    assert sensor.api("commands/away", {"until": until})[1]["away_days"] == 3
    status = sensor.api("commands/pause", {"minutes": 5})[1]
    assert (status["pause_minutes"], status["watching"]) == (5, False)
    wait_until(lambda: len(sensor.children()) == 1)
    sensor.wait_for(hearing="absent", seeing="absent")
    sensor.api("commands/resume", {})
    sensor.wait_for(hearing="ok", seeing="ok")
    sensor.detect("fall")
    wait_until(lambda: sensor.incidents() == [("alarm", "")])


@pytest.mark.parametrize("trouble", ["stuck clients", "port taken"])
def test_the_web_never_holds_up_an_alarm(make_sensor, receiver, hold, trouble):
    sensor = make_sensor(webhooks=[{"url": receiver.url}])
    if trouble == "port taken":
        hold(socket.create_server(("127.0.0.1", sensor.port)))
        sensor.start(wait=False)
        wait_until(lambda: "analysis: running" in sensor.log)
    else:
        sensor.start()
        for _ in range(100):
            client = hold(socket.create_connection(("127.0.0.1", sensor.port)))
            client.sendall(b"POST /api/v1/commands/help HTTP/1.1\r\nContent-Length: 99\r\n\r\n{")
        assert sensor.status()["watching"]
    sensor.detect("fall")
    wait_until(lambda: receiver.states() == ["suspected", "alarm"])
