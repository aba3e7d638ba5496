"""Tries new settings before they are kept, so that a change cannot leave the sensor dead."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from fallwatch import child
from fallwatch.config import Config
from fallwatch.daemon.installed import InstalledModels
from fallwatch.errors import InputError
from fallwatch.notify import services

SECONDS = 120


def vet(new: Config, old: Config) -> None:
    """Raises InputError. Only what has changed is tried, since that takes seconds on a Pi."""
    for key, path in (
        ("mqtt.ca_file", new.mqtt.ca_file),
        ("speaker.recordings", new.speaker.recordings),
    ):
        if path not in (old.mqtt.ca_file, old.speaker.recordings, "") and not Path(path).exists():
            raise InputError(f"{key}: there is no {path} on the sensor")
    if (new.senses, new.model) != (old.senses, old.model):
        child.result_of(partial(_load_model, new), SECONDS)
    known = {contact.url for contact in old.contacts}
    if contacts := {each.name: each.url for each in new.contacts if each.url not in known}:
        child.result_of(partial(_inspect, contacts), SECONDS)


def _load_model(config: Config) -> Iterator[None]:
    from fallwatch.daemon.fitness import fit_detector

    fit_detector(InstalledModels(config).chosen(), config)
    yield None


def _inspect(urls: dict[str, str]) -> Iterator[None]:
    for name, url in urls.items():
        try:
            next(services.inspect(url))
        except Exception:  # Apprise's own message may quote the URL
            raise InputError(f"{name}: its `url` is not one that Apprise can use") from None
    yield None
