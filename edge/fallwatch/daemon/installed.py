"""Models that the owner has installed. The running daemon follows the choice made here."""

import os
import shutil
import uuid
from pathlib import Path

import msgspec

from fallwatch.config import Config
from fallwatch.daemon.state_dir import give_to_owner_of, read_json, write_json
from fallwatch.errors import InputError


class Choice(msgspec.Struct, frozen=True):
    """Names of folders; None is the shipped model."""

    current: str | None = None
    previous: str | None = None
    format_version: int = 1


class InstalledModels:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._folder = Path(config.state_dir) / "models"
        self._file = self._folder / "choice.json"

    def chosen(self) -> Path | None:
        """The model to run; None is the shipped one."""
        return (
            Path(self._config.model) if self._config.model else self._path(self._choice().current)
        )

    def install(self, source: Path) -> list[str]:
        """Checks the model, copies it and switches to it. Returns what it cannot do."""
        from fallwatch.models.bundle import MANIFEST, load_bundle

        limits = self._check(source)
        copy = self._folder / uuid.uuid4().hex[:12]
        try:
            copy.mkdir(parents=True)
            for name in (MANIFEST, *load_bundle(source).manifest.checksums):
                shutil.copyfile(source / name, copy / name)
                with (copy / name).open("rb") as file:
                    os.fsync(file.fileno())
            give_to_owner_of(self._folder.parent, self._folder, copy, *copy.iterdir())
            self._choose(Choice(copy.name, self._choice().current))
        except OSError as error:
            shutil.rmtree(copy, ignore_errors=True)
            raise InputError(f"{self._folder}: cannot be written: {error.strerror}") from None
        return limits

    def rollback(self) -> list[str]:
        """Switches to the model before this one. Returns what that cannot do."""
        choice = self._choice()
        if choice.current == choice.previous:
            raise InputError(f"{self._folder}: no model was installed, so there is no earlier one")
        limits = self._check(self._path(choice.previous))
        try:
            self._choose(Choice(choice.previous, choice.current))
        except OSError as error:
            raise InputError(f"{self._folder}: cannot be written: {error.strerror}") from None
        return limits

    def _check(self, model: Path | None) -> list[str]:
        from fallwatch.daemon.fitness import fit_detector

        if self._config.model:
            raise InputError("the config's `model` key fixes the model; remove that key first")
        return fit_detector(model, self._config).limits

    def _choice(self) -> Choice:
        return read_json(self._file, Choice) or Choice()

    def _choose(self, choice: Choice) -> None:
        write_json(self._file, choice)
        for path in self._folder.iterdir():
            if path.is_dir() and path.name not in (choice.current, choice.previous):
                shutil.rmtree(path, ignore_errors=True)

    def _path(self, name: str | None) -> Path | None:
        return self._folder / name if name else None
