"""The installer and the unit, under a real systemd. The tests share one system, in order."""

import json
import re
import shlex
from pathlib import Path

import pytest

from support.container import INSTALL, OFFLINE, Container, installer_binds
from support.waiting import wait_until

pytestmark = pytest.mark.slow

TOKEN = "a-token-for-the-tests"
CALL = """
import sys, urllib.request as r
body = sys.argv[2].encode() or None
url = "http://127.0.0.1:8080/api/v1/" + sys.argv[1]
print(r.urlopen(r.Request(url, body, {"Authorization": "Bearer " + sys.argv[3]})).read().decode())
"""


@pytest.fixture(scope="module")
def system(debian_root, wheels, source, tmp_path_factory):
    root = debian_root("amd64")
    binds = installer_binds(source, wheels)
    with Container(root, tmp_path_factory.mktemp("system") / "root", *binds) as container:
        # Avahi does not speak on loopback.
        container.run(
            "ip link add near type veth peer name far; ip address add 192.0.2.1/24 dev near"
        )
        container.run("ip link set near up; ip link set far up; mkdir /boot/firmware")
        settings = f'name = "Hall"\n[web]\ntoken = "{TOKEN}"\n'
        (container.root / "boot/firmware/fallwatch.toml").write_text(settings)
        container.printed = container.run(INSTALL, **OFFLINE).stdout
        yield container


def api(system, path, body=""):
    done = system.run(shlex.join(["python3", "-c", CALL, path, body, TOKEN]), check=False)
    return json.loads(done.stdout or "{}")


def unit(system, key):
    return system.run(f"systemctl show fallwatch -P {key}").stdout.strip()


def test_it_installs_and_prints_the_code(system):
    code = re.search(r"code: (\d{4} \d{4})", system.printed)[1]
    assert "http://sensor.local:8080/ or http://192.0.2.1:8080/" in system.printed
    assert code in (system.root / "boot/firmware/fallwatch-code.txt").read_text()
    assert (unit(system, "ActiveState"), unit(system, "UnitFileState")) == ("active", "enabled")
    assert system.run(f"stat -c %U /proc/{unit(system, 'MainPID')}").stdout == "fallwatch\n"
    assert api(system, "status")["sensor"] == "Hall"
    assert api(system, "access/claim", json.dumps({"code": code, "password": "long enough"})) == {}
    assert api(system, "access")["claimed"]
    where = system.run("/opt/fallwatch/bin/python -c 'import numpy; print(numpy.__file__)'").stdout
    assert where.startswith("/usr/lib/python3/dist-packages/")
    assert system.run("systemctl show -P RuntimeWatchdogUSec").stdout == "14s\n"
    assert (
        "SystemMaxUse=32M" in system.run("systemd-analyze cat-config systemd/journald.conf").stdout
    )


def test_the_page_is_announced(system):
    browse = "avahi-browse --terminate --resolve --parsable _http._tcp"
    wait_until(lambda: ";sensor.local;192.0.2.1;8080;" in system.run(browse).stdout)


def test_the_units_verify_and_are_hardened(system):
    verify = "systemd-analyze verify --recursive-errors=no fallwatch.service fallwatch-boot.service"
    assert system.run(verify).stderr == ""
    for name in ("fallwatch", "fallwatch-boot"):
        print(
            system.run(
                f"systemd-analyze security --threshold=25 {name} | tail -1; exit $PIPESTATUS"
            ).stdout
        )


def test_a_change_from_the_page_takes_effect_inside_the_sandbox(system):
    pid = unit(system, "MainPID")
    assert "run" in api(system, "settings", '{"name": "Landing"}')
    wait_until(lambda: api(system, "status").get("sensor") == "Landing")
    assert (unit(system, "MainPID"), unit(system, "ActiveState")) == (pid, "active")


def test_a_hung_analysis_is_restarted_by_the_daemon_and_a_hung_daemon_by_the_watchdog(system):
    def log():
        return system.run("journalctl --no-pager -u fallwatch").stdout

    pid = unit(system, "MainPID")
    analysis = (
        f"for p in $(cat /proc/{pid}/task/*/children); do grep -l onnx /proc/$p/maps || :; done"
    )
    maps = wait_until(lambda: system.run(analysis, check=False).stdout.split())[0]
    wait_until(lambda: log().count("analysis: running") == 2)
    system.run(f"kill -STOP {Path(maps).parent.name}")
    wait_until(lambda: "analysis: it hangs" in log() and log().count("analysis: running") == 3)
    assert unit(system, "MainPID") == pid

    (incident,) = api(system, "commands/help", "{}")["incidents"]
    system.run(f"kill -STOP {pid}")
    wait_until(lambda: unit(system, "NRestarts") == "1", 90)
    assert "Watchdog timeout" in log()
    assert [each["id"] for each in wait_until(lambda: api(system, "status"))["incidents"]] == [
        incident["id"]
    ]
    api(system, "commands/resolve", "{}")


def test_a_slip_in_the_settings_file_does_not_stop_it(system):
    file = system.root / "etc/fallwatch/fallwatch.toml"
    good = file.read_text()
    file.write_text(f"nmae = 3\n{good}")
    system.run("systemctl restart fallwatch")
    assert api(system, "status")["sensor"] == "Landing"
    wait_until(lambda: "last good settings" in " ".join(api(system, "status")["problems"]), 60)
    file.write_text(good)


def test_an_upgrade_keeps_everything_and_one_that_cannot_start_is_undone(system, source):
    before, release = api(system, "status"), system.run("readlink /opt/fallwatch").stdout
    assert "has a password" in system.run(INSTALL, **OFFLINE).stdout
    assert (upgraded := system.run("readlink /opt/fallwatch").stdout) != release
    assert not (system.root / "boot/firmware/fallwatch-code.txt").exists()

    (source / "edge/fallwatch/daemon/loop.py").write_text("raise SystemExit('broken')")
    failed = system.run(INSTALL, check=False, **OFFLINE)
    assert failed.returncode == 1 and "the old one is running again" in failed.stderr
    assert system.run("ls -d /opt/fallwatch-releases/*").stdout == upgraded
    after = api(system, "status")
    assert (after["sensor"], after["sensor_id"]) == (before["sensor"], before["sensor_id"])
    assert "help" in {report["kind"] for report in api(system, "history")}


def test_uninstalling(system):
    left = "find /etc /opt /usr/local /var/lib -name '*fallwatch*' -prune | sort"
    system.run(f"{INSTALL} --uninstall")
    assert system.run(left).stdout.split() == ["/etc/fallwatch", "/var/lib/fallwatch"]
    assert api(system, "status") == {}
    system.run(f"{INSTALL} --purge")
    assert system.run(left).stdout == "" and system.run("id fallwatch", check=False).returncode
