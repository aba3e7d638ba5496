"""The settings, read from one TOML file. Messages never quote a value: it may be secret."""

import base64
import binascii
import difflib
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, field
from msgspec.structs import force_setattr

from fallwatch.detect.sensitivity import Sensitivity
from fallwatch.detect.zones import Zone
from fallwatch.errors import InputError
from fallwatch.senses import Sense

SYSTEM_CONFIG = Path("/etc/fallwatch/fallwatch.toml")
SYSTEM_STATE = Path("/var/lib/fallwatch")
LARGEST_CONFIG_BYTES = 256 * 1024
# tomllib's time and memory grow with the square of the parts of a dotted key.
MOST_DOTS = 500

Name = Annotated[str, Meta(max_length=60)]
Text = Annotated[str, Meta(max_length=500)]
Seconds = Annotated[float, Meta(ge=0.01, le=3600)]


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class Microphone(Table, frozen=True):
    enabled: bool = True
    device: str = ""


class Camera(Table, frozen=True):
    enabled: bool = True
    source: str = ""
    rotation: Literal[0, 90, 180, 270] = 0


class Speaker(Table, frozen=True):
    enabled: bool = True
    device: str = ""
    recordings: str = ""


class Button(Table, frozen=True):
    gpio: Annotated[int, Meta(ge=0, le=27)] | None = None
    device: str = ""
    key: int | None = None

    def __post_init__(self) -> None:
        if (self.gpio is None) == (not self.device):
            raise ValueError("a button needs either `gpio` or `device`")


class Buttons(Table, frozen=True):
    help: Button | None = None
    fine: Button | None = None

    def __post_init__(self) -> None:
        help, fine = self.help, self.fine
        if help and fine and (help.gpio, help.device) == (fine.gpio, fine.device):
            apart = None not in (help.key, fine.key) and help.key != fine.key
            if not apart:
                raise ValueError("`help` and `fine` must be different buttons")


class Web(Table, frozen=True):
    enabled: bool = True
    host: str = "0.0.0.0"
    port: Annotated[int, Meta(ge=1, le=65535)] = 8080
    token: str = ""
    metrics_token: str = ""
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for key, token in (("token", self.token), ("metrics_token", self.metrics_token)):
            if token and not re.fullmatch(r"[!-~]{16,}", token):
                raise ValueError(f"`{key}` needs at least 16 ASCII characters and no spaces")
        if self.token and self.token == self.metrics_token:
            raise ValueError("`metrics_token` must differ from `token`, which opens everything")


class Mqtt(Table, frozen=True):
    url: str = ""
    ca_file: str = ""
    protocol: Literal["5", "3.1.1"] = "5"
    discovery_prefix: str = "homeassistant"

    def __post_init__(self) -> None:
        if self.url:
            check_url(self.url, "mqtt", "mqtts")
        if self.ca_file and urlsplit(self.url).scheme != "mqtts":
            raise ValueError("`ca_file` needs a `url` that starts with mqtts://")
        if not re.fullmatch(r"([\w-]+(/[\w-]+)*)?", self.discovery_prefix):
            raise ValueError("`discovery_prefix` may hold only letters, digits, _, - and /")


class Heartbeat(Table, frozen=True):
    url: str = ""
    seconds: Seconds = 300

    def __post_init__(self) -> None:
        if self.url:
            check_url(self.url, "http", "https")


class Contact(Table, frozen=True):
    url: str
    name: Name = ""

    def __post_init__(self) -> None:
        if not re.match(r"\w+://.", self.url):
            raise ValueError("`url` must be an Apprise URL, such as ntfys://ntfy.sh/TOPIC")


class Webhook(Table, frozen=True):
    url: str
    secret: str = ""

    def __post_init__(self) -> None:
        check_url(self.url, "http", "https")
        if self.secret and not self.key:
            raise ValueError("`secret` must be whsec_ followed by base64")

    @property
    def key(self) -> bytes:
        encoded = self.secret.removeprefix("whsec_").rstrip("=")
        try:
            return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
        except (binascii.Error, ValueError):
            return b""


def _default_state_dir() -> str:
    if SYSTEM_STATE.exists() or os.geteuid() == 0:
        return str(SYSTEM_STATE)
    return str(Path(os.environ.get("XDG_STATE_HOME", "~/.local/state")).expanduser() / "fallwatch")


class Config(Table, frozen=True):
    """docs/configuration.md says what each key means."""

    name: Annotated[str, Meta(min_length=1, max_length=60)] = "Home"
    phone: Name = ""
    entry_notes: Text = ""
    state_dir: Annotated[str, Meta(min_length=1)] = field(default_factory=_default_state_dir)
    model: str = ""
    sensitivity: Sensitivity = "normal"
    confirm_seconds: Annotated[float, Meta(ge=0, le=600)] = 30
    escalate_seconds: Seconds = 120
    long_lie_seconds: Seconds = 180
    no_activity_hours: Annotated[float, Meta(ge=0, le=168)] = 12
    microphone: Microphone = field(default_factory=Microphone)
    camera: Camera = field(default_factory=Camera)
    speaker: Speaker = field(default_factory=Speaker)
    buttons: Buttons = field(default_factory=Buttons)
    web: Web = field(default_factory=Web)
    mqtt: Mqtt = field(default_factory=Mqtt)
    heartbeat: Heartbeat = field(default_factory=Heartbeat)
    contacts: Annotated[tuple[Contact, ...], Meta(max_length=10)] = ()
    webhooks: Annotated[tuple[Webhook, ...], Meta(max_length=10)] = ()
    zones: Annotated[tuple[Zone, ...], Meta(max_length=32)] = ()

    def __post_init__(self) -> None:
        if not self.senses:
            raise ValueError("`microphone` and `camera` are both disabled")
        named = tuple(
            Contact(url=contact.url, name=contact.name or f"Contact {number}")
            for number, contact in enumerate(self.contacts, 1)
        )
        if len({contact.name for contact in named}) < len(named):
            raise ValueError("two `contacts` have the same `name`")
        if len({webhook.url for webhook in self.webhooks}) < len(self.webhooks):
            raise ValueError("two `webhooks` have the same `url`")
        force_setattr(self, "contacts", named)

    @property
    def senses(self) -> tuple[Sense, ...]:
        enabled: dict[Sense, bool] = {
            "sound": self.microphone.enabled,
            "video": self.camera.enabled,
        }
        return tuple(sense for sense in enabled if enabled[sense])


TABLES: tuple[type[msgspec.Struct], ...] = (*Table.__subclasses__(), Zone)
KEYS = {each.name: each.type for table in TABLES for each in msgspec.structs.fields(table)}


def check_url(url: str, *schemes: str) -> None:
    try:
        parts = urlsplit(url)
        sound = bool((parts.hostname or "").encode("idna")) and parts.port != 0
        # A broker has no path, so one is the rest of a password with a slash in it.
        sound &= "mqtt" not in schemes or not (parts.path.strip("/") + parts.query + parts.fragment)
        sound &= not re.search(r"[\x00-\x20]", url)
    except ValueError:
        sound = False
    if url.partition("://")[0].lower() not in schemes:
        raise ValueError(f"`url` must start with {' or '.join(f'{s}://' for s in schemes)}")
    if not sound:
        raise ValueError(
            "`url` has a space or a bad host or port (in a password, / ? # are %2F %3F %23)"
        )


def load_config(path: Path | None = None) -> Config:
    """Reads `path`; without one, the system's file if there is one, or else the defaults."""
    if path is None and not SYSTEM_CONFIG.exists():
        return Config()
    path = path or SYSTEM_CONFIG
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_CONFIG_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    return parse_config(data, path)


def parse_config(data: bytes, path: Path) -> Config:
    """`path` names the file in messages; relative paths in it start from its folder."""
    if len(data) > LARGEST_CONFIG_BYTES:
        raise InputError(f"{path}: larger than {LARGEST_CONFIG_BYTES // 1024} KiB")
    for number, line in enumerate(data.splitlines(), 1):
        if line.count(b".") > MOST_DOTS:
            raise InputError(f"{path}: line {number}: more than {MOST_DOTS} dots")
    try:
        tables = tomllib.loads(data.decode("utf-8-sig"))
        config = msgspec.convert(_choices_in_lower_case(tables), Config, strict=False)
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: byte {error.start}: not UTF-8; save it as UTF-8") from None
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {_explain(str(error))}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    for table, key in (
        (config, "state_dir"),
        (config, "model"),
        (config.mqtt, "ca_file"),
        (config.speaker, "recordings"),
    ):
        if value := getattr(table, key):
            if "\0" in value:
                raise InputError(f"{path}: {key}: not a path")
            force_setattr(table, key, str(path.absolute().parent / os.path.expanduser(value)))  # noqa: PTH111
    return config


def _choices_in_lower_case(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _choices_in_lower_case(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_choices_in_lower_case(each) for each in value]
    return (
        value.lower() if isinstance(value, str) and get_origin(KEYS.get(key)) is Literal else value
    )


def _explain(message: str) -> str:
    """msgspec's message as `place: cause`, counting a list's tables from 1."""
    # The last, since a value or a key may hold these words too.
    found = re.fullmatch(r"(.*) - at `\$\.([\w.\[\]]+)`", message, re.DOTALL)
    cause, place = found.groups() if found else (message, "")
    place = re.sub(r"\[(\d+)]", lambda index: f" #{int(index[1]) + 1}", place)
    if unknown := re.match(r"Object contains unknown field `(.*)`", cause, re.DOTALL):
        cause = f"unknown key {unknown[1]!r}{_hint(unknown[1], place)}"
    if cause.startswith("Invalid enum value"):
        cause = f"must be one of {', '.join(map(repr, get_args(KEYS[place.split('.')[-1]])))}"
    cause = cause.replace("Object missing required field", "missing key")
    cause = cause.replace("Expected `array`, got `object`", "needs double brackets: [[...]]")
    return f"{place}: {cause}" if place else cause


def _hint(key: str, place: str) -> str:
    if place and key in Config.__struct_fields__:
        return "; it belongs above the first [table]"
    if key in KEYS:
        return "; it belongs in another [table]"
    close = difflib.get_close_matches(key.lower(), KEYS, n=1)
    return f"; did you mean {close[0]!r}?" if close else ""
