import re
from pathlib import Path

import msgspec
import pytest

from fallwatch.config import Config, Table, load_config, parse_config
from fallwatch.errors import InputError
from fallwatch.notify.overview import gaps

MANUAL = (Path(__file__).parents[2] / "docs" / "configuration.md").read_text
FILE = Path("/home/pi/fallwatch.toml")


def parse(text):
    return parse_config(text.encode(), FILE)


def test_the_manual_names_every_key_and_its_examples_load():
    for table in Table.__subclasses__():
        for key in table.__struct_fields__:
            assert re.search(rf"[`.\[]{key}[`\]]", MANUAL()), key
    examples = re.findall(r"```toml\n(.*?)```", MANUAL(), re.DOTALL)
    assert examples and all(parse(example) != Config() for example in examples)


def test_an_empty_file_gives_the_defaults():
    assert parse("") == Config()


def test_a_file_from_notepad_reads_the_same():
    text = 'name = "Küche"\nconfirm_seconds = 20\n'
    assert parse("\ufeff" + text.replace("\n", "\r\n").replace("20", '"20"')) == parse(text)


def test_a_choice_may_be_in_any_letter_case():
    zone = '[[zones]]\nkind = "Rest"\nname = "Bed"\nleft = 0\ntop = 0\nright = 1\nbottom = 1'
    config = parse(f'sensitivity = "HIGH"\n{zone}')
    assert (config.sensitivity, config.zones[0].kind, config.zones[0].name) == (
        "high",
        "rest",
        "Bed",
    )


def test_relative_paths_start_from_the_file():
    assert parse('state_dir = "state"').state_dir == "/home/pi/state"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("confirm_secs = 3", "unknown key 'confirm_secs'; did you mean 'confirm_seconds'?"),
        ("port = 80", "unknown key 'port'; it belongs in another [table]"),
        ("[web]\nconfirm_seconds = 3", "web: unknown key 'confirm_seconds'; it belongs above"),
        ("confirm_seconds = -1", "confirm_seconds: Expected `float` >= 0"),
        ("confirm_seconds = nan", "confirm_seconds: Expected `float`"),
        ('confirm_seconds = "soon"', "confirm_seconds: Expected `float`, got `str`"),
        ('sensitivity = "SECRET"', "sensitivity: must be one of 'low', 'normal', 'high'"),
        ("[camera]\nrotation = 45", "camera.rotation: must be one of 0, 90, 180, 270"),
        ("name = Kitchen", "not valid TOML: Invalid value (at line 1, column 8)"),
        ('[contacts]\nurl = "ntfy://SECRET"', "contacts: needs double brackets"),
        ('[[contacts]]\nname = "A"', "contacts #1: missing key `url`"),
        ('[[contacts]]\nurl = "a://b"\n[[contacts]]\nurl = "SECRET"', "contacts #2: `url` must"),
        ('[[contacts]]\nurl = "a://b"\nname = "A"\n' * 2, "the same `name`"),
        ('[mqtt]\nurl = "http://u:SECRET@127.0.0.1"', "mqtt: `url` must start with mqtt://"),
        ('[mqtt]\nurl = "mqtt://u:SECRET/x@127.0.0.1"', "mqtt: `url` has a space or a bad host"),
        ('[mqtt]\nurl = "mqtt://u:12/SECRET@127.0.0.1"', "mqtt: `url` has a space or a bad host"),
        ('[mqtt]\nurl = "mqtt://SECRET..lan"', "mqtt: `url` has a space or a bad host"),
        ('[[webhooks]]\nurl = "http://127.0.0.1"\nsecret = "SECRET!"', "webhooks #1: `secret`"),
        ('[web]\ntoken = "SECRET"', "web: `token` needs at least 16"),
        ("[buttons]\nhelp = {gpio = 4}\nfine = {gpio = 4}", "buttons: `help` and `fine` must"),
        ("[camera]\nenabled = false\n[microphone]\nenabled = false", "both disabled"),
        ('[[zones]]\nkind = "rest"\nleft = 1\ntop = 0\nright = 0\nbottom = 1', "zones #1: a zone"),
        ('state_dir = "a\\u0000b"', "state_dir: "),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="nested"),
        pytest.param("a." * 100_000 + "a = 1", "line 1: more than 500 dots", id="dotted"),
        pytest.param("#" * 300_000, "larger than 256 KiB", id="huge"),
    ],
)
def test_a_mistake_gives_one_line_with_the_file_the_place_and_no_secret(text, message):
    with pytest.raises(InputError) as raised:
        parse(text)
    line = str(raised.value)
    assert line.startswith(f"{FILE}: ") and message in line
    assert "\n" not in line and "SECRET" not in line


def test_a_missing_file_and_one_that_is_not_utf8(tmp_path):
    with pytest.raises(InputError, match=r"none\.toml: No such file"):
        load_config(tmp_path / "none.toml")
    with pytest.raises(InputError, match="not UTF-8"):
        parse_config('name = "a"'.encode("utf-16"), FILE)


@pytest.mark.parametrize(
    ("settings", "left"),
    [
        ({}, ["is alerted", "can acknowledge", "would notice"]),
        ({"contacts": [{"url": "mailto://a"}]}, ["can acknowledge", "would notice"]),
        ({"contacts": [{"url": "ntfy://a"}]}, ["would notice"]),
        ({"contacts": [{"url": "ntfy://a"}], "heartbeat": {"url": "http://127.0.0.1"}}, []),
    ],
)
def test_gaps_in_the_set_up(settings, left):
    found = gaps(msgspec.convert(settings, Config))
    assert [" ".join(gap.replace(":", "").split()[1:3]) for gap in found] == left
