import re
import socket
import subprocess
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from fallwatch.cli.boot import boot
from fallwatch.config import load_config
from fallwatch.web.access import Access

SYSTEMD = Path(__file__).parents[2] / "systemd"
DROPPED = 'name = "Mamá"\n\n[mqtt]\nurl = "mqtt://me:SECRET@127.0.0.1"\n'


class Card:
    def __init__(self, folder):
        self.boot, self.avahi, self.config = folder / "boot", folder / "avahi", folder / "f.toml"
        self.boot.mkdir()
        self.avahi.mkdir()
        self.config.write_text('state_dir = "state"\nphone = "123"\n')
        self.access = Access(folder / "state")

    def start(self):
        arguments = [self.boot, "--mdns", self.avahi, "--config", self.config]
        return CliRunner().invoke(boot, list(map(str, arguments)), catch_exceptions=False).exit_code

    def files(self):
        return {
            path.name: path.read_bytes().decode(errors="replace") for path in self.boot.iterdir()
        }


@pytest.fixture
def card(tmp_path):
    return Card(tmp_path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("fallwatch.toml", DROPPED.encode()),
        ("Fallwatch.TOML.txt", DROPPED.replace("\n", "\r\n").encode("utf-8-sig")),
    ],
)
def test_settings_are_imported_and_their_secrets_removed(card, tmp_path, name, content):
    (card.boot / name).write_bytes(content)
    (card.boot / "fallwatch-error.txt").write_text("from an earlier start")
    (blocks := tmp_path / "blocks").hardlink_to(card.boot / name)
    assert card.start() == 0
    config = load_config(card.config)
    assert (config.name, config.phone) == ("Mamá", "123") and "SECRET" in config.mqtt.url
    assert set(card.files()) == {"fallwatch-imported.txt", "fallwatch-code.txt"}
    assert "SECRET" not in str(card.files()) and blocks.read_bytes() == bytes(len(content))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (DROPPED.replace('"Mamá"', "“Mamá”").encode(), "line 1"),
        (rb"{\rtf1 " + DROPPED.encode(), "plain text"),
        (DROPPED.encode("utf-16"), "save it as UTF-8"),
        (DROPPED.replace("name", "nmae").encode(), "did you mean 'name'"),
        (b'[[contacts]]\nname = "Son"\nurl = "ntffy://SECRET"', "Son: its `url`"),
        (b'state_dir = "/home/pi"', "state_dir"),
        (b"[web]\nport = 80", "1024 or higher"),
        (b'model = "nowhere"', "no such model folder"),
        (b'[mqtt]\nurl = "mqtts://127.0.0.1"\nca_file = "ca.pem"', "mqtt.ca_file"),
    ],
)
def test_a_mistake_leaves_a_note_and_the_old_settings(card, content, words):
    before = card.config.read_bytes()
    (card.boot / "fallwatch.toml").write_bytes(content)
    assert card.start() == 1
    note = card.files()["fallwatch-error.txt"]
    assert words in note and "SECRET" not in note
    assert (card.boot / "fallwatch.toml").read_bytes() == content
    assert card.config.read_bytes() == before and "fallwatch-code.txt" in card.files()


def test_the_code_claims_once_and_a_file_resets_it(card):
    def code():
        return re.search(r"code: (.*)\r", card.files()["fallwatch-code.txt"])[1]

    card.start()
    first, written = code(), (card.boot / "fallwatch-code.txt").stat().st_mtime_ns
    card.start()
    assert (card.boot / "fallwatch-code.txt").stat().st_mtime_ns == written
    assert f"http://{socket.gethostname().partition('.')[0]}.local:8080/" in str(card.files())
    assert card.access.claim(first, "a password")
    session = card.access.sign_in()
    card.start()
    assert card.files() == {}

    (card.boot / "FALLWATCH-RESET.txt").touch()
    card.start()
    assert set(card.files()) == {"fallwatch-code.txt"} and code() != first
    assert not card.access.is_signed_in(session) and not card.access.is_password("a password")


def test_the_mdns_record_follows_the_settings(card):
    (card.boot / "fallwatch.toml").write_text("[web]\nport = 9000")
    card.start()
    assert ElementTree.parse(card.avahi / "fallwatch.service").findtext("service/port") == "9000"
    (card.boot / "fallwatch.toml").write_text('[web]\nhost = "127.0.0.1"')
    card.start()
    assert not list(card.avahi.iterdir())


def test_the_example_is_valid_with_every_line_switched_on(card):
    text = (SYSTEMD / "image" / "fallwatch-example.toml").read_text()
    text = re.sub(r"(?m)^# (?=\[|\w+ = )", "", text)
    assert {"contacts", "heartbeat", "mqtt", "buttons"} < set(tomllib.loads(text))
    (card.boot / "fallwatch.toml").write_text(text)
    assert card.start() == 0


@pytest.mark.parametrize("name", ["fallwatch.service", "fallwatch-boot.service"])
def test_the_unit_verifies_and_is_hardened(needs_program, tmp_path, name):
    analyze = needs_program("systemd-analyze")
    unit = tmp_path / name
    unit.write_text(
        (SYSTEMD / name).read_text().replace("/opt/fallwatch/bin/fallwatch", "/bin/true")
    )
    verified = subprocess.run(
        [analyze, "verify", "--recursive-errors=no", unit], capture_output=True
    )
    assert (verified.returncode, verified.stderr) == (0, b"")
    subprocess.run([analyze, "security", "--offline=true", "--threshold=25", unit], check=True)
