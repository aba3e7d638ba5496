"""Damaged config files. FALLWATCH_FUZZ_SECONDS makes it run for that much CPU time."""

import itertools
import os
import random
import re
import time
from pathlib import Path

from fallwatch.alarm.machine import Machine
from fallwatch.alarm.terms import Action, Command
from fallwatch.config import KEYS, parse_config
from fallwatch.errors import InputError
from fallwatch.notify.overview import gaps

FILES = 2000
LINES = [
    'name = "Küche"\nphone = "1"\nstate_dir = "~/state"\nmodel = "m"\nconfirm_seconds = 30',
    'sensitivity = "low"\nescalate_seconds = 9\nno_activity_hours = 1\nlong_lie_seconds = 1',
    '[camera]\nsource = "rtsp://a:SECRET@127.0.0.1/"\nrotation = 90',
    '[speaker]\nrecordings = "voice"\n[microphone]\nenabled = true',
    '[buttons]\nhelp = { gpio = 17 }\nfine = { device = "/dev/input/a", key = 28 }',
    '[web]\nport = 80\ntoken = "SECRET-SECRET-SECRET"\nnames = ["a"]',
    '[mqtt]\nurl = "mqtts://a:SECRET@[::1]:1883"\nca_file = "a.pem"\nprotocol = "5"',
    '[heartbeat]\nurl = "https://127.0.0.1/SECRET"\nseconds = 5',
    '[[contacts]]\nname = "A"\nurl = "ntfy://127.0.0.1/SECRET"',
    '[[webhooks]]\nurl = "http://127.0.0.1:1/SECRET"\nsecret = "whsec_SECRETSECRET"',
    '[[zones]]\nkind = "rest"\nleft = 0\ntop = 0.1\nright = 1\nbottom = 0.9',
]
VALUES = r"""0 -1 5e-324 1e999 nan -inf true [] [[]] {} {a=1} [{}] 1979-05-27 07:32:00 0x7f "" "nan"
    "1e9" "null" "\u0000" "\n" "~nobody" "~\u0000" "\U0010FFFF" "://" "http://[" "mqtt://:99999"
    "http://℀" "`$.name`" """.split()  # noqa: SIM905
VALUES += ["9" * 5000, "9" * 400, "[" * 900, '"a - at `$.x`"', f'"{"a" * 5000}"']
PIECES = [*"\"'[]{}=.,#\\\n\r\0@:/%~ é", r"\u0000", r"\ud800", "[[", '"""', *KEYS]


def damaged(chance):
    text = "\n".join(each for each in LINES if chance.random() < 0.5) + "\n"
    for _ in range(chance.randint(1, 3)):
        place, way = chance.randrange(len(text) + 1), chance.randrange(5)
        before, after = text[:place], text[place:]
        if way == 0:
            after = chance.choice(PIECES) + after
        elif way == 1:
            after = after[chance.randint(1, 9) :]
        elif way == 2:
            key = chance.choice([*KEYS, *VALUES, "a." * 490 + "a"])
            after = after.replace("\n", f"\n{key} = {chance.choice(VALUES)}\n", 1)
        else:
            value = chance.choice(VALUES)
            after = re.sub(r"= [^,}\n]+", lambda _, new=value: f"= {new}", after, count=1)
        text = before + after
    return text.encode()[: None if chance.random() < 0.97 else chance.randrange(len(text) + 1)]


def test_any_file_gives_settings_that_work_or_one_line_with_no_secret():
    chance, good = random.Random(0), 0
    end = time.process_time() + float(os.environ.get("FALLWATCH_FUZZ_SECONDS", 0))
    for count in itertools.count():
        if count >= FILES and time.process_time() >= end:
            break
        data = damaged(chance)
        try:
            config = parse_config(data, Path("/a.toml"))
        except InputError as error:
            assert str(error).startswith("/a.toml: ") and "\n" not in str(error), data
            assert "SECRET" not in str(error) or "unknown key" in str(error), data
        else:
            good += 1
            gaps(config)
            machine = Machine(config)
            assert machine.command(0, Command(Action.HELP)), data
            machine.tick(1e6)
    print(f"{count} files, {good} of them valid")
    assert good > count / 50
