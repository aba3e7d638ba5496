import json
import os
import subprocess

from fallwatch.notify.http import basic_authorization
from support.sensor import FALLWATCH
from support.servers import Ntfy
from support.waiting import free_port, wait_until


def contacts(ntfy, *names):
    return [{"name": name, "url": f"ntfy://{ntfy.address}/SECRET-{name}"} for name in names]


def test_a_silent_phone_passes_to_the_next_who_answers_from_the_notification(make_sensor, ntfy):
    sensor = make_sensor(
        name="Küche; <b>,",
        contacts=contacts(ntfy, "Daughter", "Son"),
        escalate_seconds=2,
        phone="01632 960000",
    ).start()
    sensor.detect("fall")
    call = wait_until(lambda: ntfy.messages("SECRET-Son"))[0]
    assert ntfy.messages("SECRET-Daughter")[0]["time"] <= call["time"]
    assert (call["priority"], call["title"]) == (5, "Küche; <b>,: Fall") and "icon" not in call
    assert "01632 960000" in call["message"] and "SECRET" not in json.dumps(call["actions"])
    ntfy.press(call, "Acknowledge")
    wait_until(lambda: sensor.incidents() == [("acknowledged", "Son")])
    wait_until(lambda: "acknowledged (Son)" in ntfy.messages("SECRET-Daughter")[-1]["message"])
    ntfy.press(call, "Not a fall")
    over = wait_until(lambda: [m for m in ntfy.messages("SECRET-Daughter") if "over" in m["title"]])
    assert "not a fall" in over[0]["message"] and "actions" not in over[0]
    assert "SECRET" not in sensor.log + json.dumps([sensor.status(), sensor.api("history")])


def test_a_token_serves_one_incident_and_an_answer_outlasts_a_power_cut(make_sensor, ntfy):
    sensor = make_sensor(contacts=contacts(ntfy, "Son")).start()

    def calls():
        return [each for each in ntfy.messages("SECRET-Son") if each.get("priority") == 5]

    sensor.detect("fall")
    old = wait_until(calls)[0]
    old_id = sensor.api("commands/resolve", {})[1] and sensor.api("history")[1][0]["id"]
    sensor.detect("fall")
    wait_until(lambda: len(calls()) == 2)
    new_id = sensor.status()["incidents"][0]["id"]
    token = old["actions"][0]["body"].split()[-1]
    assert sensor.api(f"incidents/{new_id}/resolve", {}, token)[0] == 401
    sensor.kill()
    ntfy.press(old, "Resolve")
    ntfy.press(old, "Resolve", lambda body: body.replace(old_id, new_id))
    ntfy.press(calls()[1], "Resolve", lambda body: body.replace("resolve", "cancel"))
    ntfy.press(calls()[1], "Resolve", lambda body: body[:-1] + "é")
    ntfy.press(calls()[1], "Acknowledge")
    sensor.start()
    wait_until(lambda: sensor.incidents() == [("acknowledged", "Son")])


def test_buttons_still_work_after_a_brief_restart_with_nothing_to_tell(make_sensor, ntfy):
    sensor = make_sensor(contacts=contacts(ntfy, "Son")).start()
    sensor.api("commands/help", {})
    sensor.api("commands/acknowledge", {})
    call = wait_until(lambda: ntfy.messages("SECRET-Son"))[0]
    assert sensor.stop() == 0
    sensor.start()
    ntfy.press(call, "Resolve")
    wait_until(lambda: not sensor.incidents())


def test_a_server_with_logins(make_sensor, hold, needs_program, tmp_path):
    program, users = needs_program("ntfy"), str(tmp_path / "users.db")
    ntfy = hold(Ntfy(program, tmp_path, "--auth-file", users, "--auth-default-access", "deny-all"))

    def administer(*arguments):
        env = {**os.environ, "NTFY_AUTH_FILE": users, "NTFY_PASSWORD": "p@ssWORD"}
        subprocess.run([program, *arguments], env=env, check=True, capture_output=True)

    administer("user", "add", "--role=admin", "sensor")
    sensor = make_sensor(contacts=[{"url": f"ntfy://sensor:p%40ssWORD@{ntfy.address}/a"}]).start()
    assert "its buttons will not work: it answers HTTP 403" in sensor.run("doctor").stdout
    administer("access", "everyone", "fallwatch-*", "write-only")
    sensor.detect("fall")
    login = {"Authorization": basic_authorization("sensor", "p@ssWORD")}
    test, call = wait_until(lambda: (got := ntfy.messages("a", login))[1:] and got)
    assert test["priority"] == 2 and "WORD" not in json.dumps(call)
    ntfy.press(call, "Acknowledge")
    wait_until(lambda: sensor.incidents() == [("acknowledged", "Contact 1")])


def test_contacts_who_cannot_be_reached_are_passed_over_and_shown(make_sensor, receiver):
    people = [
        {"name": "Typo", "url": "nfty://SECRET"},
        {"name": "Down", "url": f"ntfy://127.0.0.1:{free_port()}/SECRET"},
        {"name": "Son", "url": f"gotify://127.0.0.1:{receiver.port}/SECRET"},
    ]
    receiver.answer = lambda _: 200
    sensor = make_sensor(contacts=people, escalate_seconds=3600).start()
    sensor.detect("fall")
    assert wait_until(lambda: receiver.accepted)[0]["priority"] == 10
    typo, down, son = (target["fault"] for target in sensor.status()["targets"])
    assert "Apprise" in typo and "cannot be reached" in down and son is None
    assert "SECRET" not in sensor.log


def test_a_drill_goes_through_the_real_chain(make_sensor, ntfy, receiver):
    sensor = make_sensor(contacts=contacts(ntfy, "Son"), webhooks=[{"url": receiver.url}])
    stopped = sensor.run("drill")
    assert stopped.returncode == 1 and "is the sensor running?" in stopped.stderr
    sensor.start()
    command = [*FALLWATCH, "drill", "--config", sensor.config]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as drill:
        call = wait_until(lambda: ntfy.messages("SECRET-Son"))[0]
        ntfy.press(call, "Acknowledge")
        assert "Answered by Son" in drill.communicate(timeout=40)[0] and drill.returncode == 0
    assert "DRILL" in call["title"] and call["priority"] == 5
    wait_until(lambda: receiver.states() == ["alarm", "acknowledged", "resolved"])
    assert {report["kind"] for report in receiver.accepted} == {"drill"}
