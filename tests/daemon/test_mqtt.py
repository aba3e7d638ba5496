import gc
import json
import socket
import subprocess
import tracemalloc

import pytest

from fallwatch.config import Mqtt
from fallwatch.notify.broker import Broker
from support.servers import Receiver, Subscriber, make_certificate
from support.waiting import wait_until


def test_an_incident_from_detection_to_resolution(make_sensor, broker, heard):
    sensor = make_sensor(name='#/+ "Küche"', mqtt={"url": broker.url}).start()
    sensor.detect("scream")
    sensor.detect("speech")
    sensor.detect("fall")
    wait_until(lambda: heard.states() == ["suspected", "alarm"])
    report, command = heard.on("incident")[-1], f"fallwatch/{sensor.id}/command"
    assert (report["sensor"], report["kind"], report["late"]) == ('#/+ "Küche"', "fall", False)
    assert heard.on("sound") == [{"event_type": "scream"}]
    for nonsense in (
        b"\xff\xfe",
        "{",
        '{"action": "explode"}',
        '{"action": "pause", "seconds": -1}',
    ):
        heard.publish(command, nonsense)
    heard.publish(command, json.dumps({"action": "resolve", "id": "another"}))
    heard.publish(command, "ACKNOWLEDGE\n")
    wait_until(lambda: heard.on("state")[-1]["incidents"][-1]["state"] == "acknowledged")
    heard.publish(command, json.dumps({"action": "resolve", "id": report["id"], "by": "Son"}))
    wait_until(lambda: heard.states()[2:] == ["acknowledged", "resolved"])
    assert heard.on("incident")[-1]["by"] == "Son"


def test_a_dead_sensor_is_noticed_and_a_retained_command_is_ignored(make_sensor, broker, heard):
    sensor = make_sensor(mqtt={"url": broker.url}).start()
    command = f"fallwatch/{sensor.id}/command"
    sensor.detect("fall")
    wait_until(lambda: "alarm" in heard.states())
    for waiting in ("cancel", "pause"):
        sensor.kill()
        wait_until(lambda: heard.on("availability")[-1] == "offline")
        heard.publish(command, waiting, retain=True)
        sensor.start()
        wait_until(lambda: heard.on("availability")[-1] == "online")
        heard.publish(command, json.dumps({"action": "acknowledge", "by": waiting}))
        wait_until(lambda by=waiting: sensor.incidents() == [("acknowledged", by)])
        assert not sensor.status()["pause_minutes"]
    assert sensor.stop() == 0
    wait_until(lambda: heard.on("availability")[-1] == "offline")


def test_entities_and_state_return_to_a_wiped_broker_and_a_restarted_home_assistant(
    make_sensor, broker, hold
):
    sensor = make_sensor(mqtt={"url": broker.url}).start()
    broker.stop()
    sensor.detect("fall")
    wait_until(lambda: sensor.incidents() == [("alarm", "")])
    broker.start()
    heard = hold(Subscriber(broker))
    wait_until(lambda: heard.on("availability") == ["online"])
    assert heard.on("state")[-1]["incidents"][0]["state"] == "alarm"
    assert heard.on("config")[0]["components"]["fall"]["device_class"] == "safety"
    before = len(heard.on("config"))
    heard.publish("homeassistant/status", "online")
    wait_until(lambda: len(heard.on("config")) > before and len(heard.on("availability")) == 2)


def test_alerts_wait_for_a_broker_that_is_away_while_other_targets_go_on(
    make_sensor, make_broker, hold, receiver, tmp_path
):
    broker = make_broker(
        f"allow_anonymous true\npersistence true\npersistence_location {tmp_path}/"
    )
    heard, hanging = hold(Subscriber(broker, name="kept")), hold(Receiver(lambda _: None))
    broker.stop()
    hooks = [{"url": hanging.url}, {"url": receiver.url}]
    sensor = make_sensor(mqtt={"url": broker.url}, webhooks=hooks).start()
    sensor.detect("fall")
    wait_until(lambda: receiver.states() == ["suspected", "alarm"])
    assert len(hanging.requests) == 1
    sensor.kill()
    sensor.start()
    broker.start()
    wait_until(lambda: heard.states() == ["suspected", "alarm"])


@pytest.mark.parametrize(
    ("login", "trusted", "protocol", "fault"),
    [
        ("sensor:p%40ss%2FWORD", True, "5", None),
        ("sensor:p%40ss%2FWORD", True, "3.1.1", None),
        ("sensor:wrongWORD", True, "5", "the broker says: Not authorized"),
        ("sensor:p%40ss%2FWORD", False, "5", "its certificate is not trusted"),
    ],
)
def test_tls_and_passwords(
    make_sensor, make_broker, needs_program, tmp_path, login, trusted, protocol, fault
):
    certificate, key = make_certificate(needs_program("openssl"), tmp_path)
    (tmp_path / "users").write_text("sensor:p@ss/WORD\n")
    subprocess.run([needs_program("mosquitto_passwd"), "-U", tmp_path / "users"], check=True)
    broker = make_broker(f"certfile {certificate}\nkeyfile {key}\npassword_file {tmp_path}/users")
    mqtt = {"url": f"mqtts://{login}@127.0.0.1:{broker.port}", "protocol": protocol}
    sensor = make_sensor(mqtt=mqtt | ({"ca_file": certificate} if trusted else {})).start()
    sensor.detect("fall")
    if fault:
        wait_until(lambda: fault in (sensor.status()["targets"][0]["fault"] or ""))
    else:
        sensor.wait_for(targets=[{"name": "MQTT", "fault": None}])
        assert "ok    MQTT" in sensor.run("doctor").stdout
    assert "WORD" not in sensor.log + json.dumps(sensor.status())


def test_a_broker_that_talks_nonsense_is_a_fault_and_is_tried_again(hold):
    server = hold(socket.create_server(("127.0.0.1", 0)))
    server.settimeout(60)
    # It must subscribe, since paho ignores a SUBACK that nothing asked for.
    client = Broker(Mqtt(url=f"mqtt://127.0.0.1:{server.getsockname()[1]}"), topics=["a"])
    client.start()
    connection, accepted = hold(server.accept()[0]), b"\x20\x03\x00\x00\x00"
    connection.sendall(accepted)
    wait_until(lambda: client.fault is None)
    connection.sendall(b"\x90\x04\x00\x01\x00\x55")  # a SUBACK with a code that does not exist
    wait_until(lambda: client.fault)
    hold(server.accept()[0]).sendall(accepted)
    wait_until(lambda: client.fault is None)
    client.close()


def test_showing_the_state_for_weeks_with_no_alert_keeps_nothing(broker, heard):
    client = Broker(Mqtt(url=broker.url))
    client.start()
    client.deliver("a/first", "")
    tracemalloc.start()
    for count in range(500):
        client.show("unheard", str(count))
    client.show("a/last", "")
    wait_until(lambda: heard.on("last"))
    heard.messages.clear()
    gc.collect()
    # Other threads of the test process allocate too.
    own = [tracemalloc.Filter(True, pattern) for pattern in ("*/paho/*", "*/notify/broker.py")]
    kept = sum(trace.size for trace in tracemalloc.take_snapshot().filter_traces(own).traces)
    tracemalloc.stop()
    client.close()
    assert kept < 300_000


def test_an_alert_that_the_broker_takes_and_discards_is_not_counted_as_sent(
    make_sensor, make_broker, tmp_path
):
    (tmp_path / "acl").write_text("topic read #\n")
    broker = make_broker(f"allow_anonymous true\nacl_file {tmp_path}/acl")
    sensor = make_sensor(mqtt={"url": broker.url}).start()
    sensor.detect("fall")
    sensor.wait_for(targets=[{"name": "MQTT", "fault": "the broker says: Not authorized"}])
