"""A recipe says which parts a model has and how each is trained."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec

from fallwatch.detect.events import FALL
from fallwatch.detect.repeats_spec import RepeatsSpec
from fallwatch.errors import InputError
from fallwatch.models.manifest import TASK_OF_PART, Task
from fallwatch_export.corpus.spreadsheet import normal_name
from fallwatch_export.corpus.text import read_text
from fallwatch_export.recipes.audiovisual import AudiovisualRecipe
from fallwatch_export.recipes.hearing import HearingRecipe
from fallwatch_export.recipes.locating import LocatingRecipe
from fallwatch_export.recipes.tagging import TaggingRecipe
from fallwatch_export.recipes.watching import WatchingRecipe

LARGEST_FILE = 1 << 20
NAMED_RECIPES = Path(__file__).parent


class Recipe(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    description: str = ""
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] = 0
    fall_labels: tuple[str, ...] = (FALL,)

    # One table for each part that the model is to have.
    hearing: HearingRecipe | None = None
    audiovisual: AudiovisualRecipe | None = None
    watching: WatchingRecipe | None = None
    repeats: RepeatsSpec | None = None
    tagging: TaggingRecipe | None = None
    locating: LocatingRecipe | None = None

    @property
    def synonyms(self) -> dict[str, str]:
        """The words of the label files that are learnt under another label."""
        classes = self.hearing.labels.classes if self.hearing else {}
        words = {word: label for label, words in classes.items() for word in words}
        return words | {word: FALL for word in self.fall_labels if word != FALL}

    @property
    def parts(self) -> dict[str, msgspec.Struct]:
        fields = msgspec.structs.asdict(self)
        return {name: part for name, part in fields.items() if isinstance(part, msgspec.Struct)}

    @property
    def task(self) -> Task:
        return next((TASK_OF_PART[name] for name in self.parts), "detect")

    def __post_init__(self) -> None:
        if len({TASK_OF_PART[name] for name in self.parts}) > 1:
            tables = ", ".join(f"[{name}] is for {TASK_OF_PART[name]}" for name in self.parts)
            raise ValueError(f"one model has one task, but {tables}")


def recipe_names() -> list[str]:
    return sorted(path.stem for path in NAMED_RECIPES.glob("*.toml"))


def load_recipe(name_or_file: str | Path) -> Recipe:
    named = name_or_file in recipe_names()
    path = NAMED_RECIPES / f"{name_or_file}.toml" if named else Path(name_or_file)
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on an overlong name)
        raise InputError(f"{path}: no such file, and not one of {', '.join(recipe_names())}")
    try:
        recipe = msgspec.convert(_fields(path), Recipe)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None
    if not recipe.parts.keys() - {"repeats"}:
        raise InputError(f"{path}: nothing to train; add a table such as [hearing] or [watching]")
    return msgspec.structs.replace(recipe, fall_labels=tuple(map(normal_name, recipe.fall_labels)))


def _fields(path: Path) -> dict[str, Any]:
    """With those of the recipe that `based_on` names. The file's own replace them whole."""
    fields = tomllib.loads(read_text(path, LARGEST_FILE))
    if (base := fields.pop("based_on", None)) is None:
        return fields
    if base not in recipe_names():
        raise ValueError(f"based_on is {base!r}, not one of {', '.join(recipe_names())}")
    return _fields(NAMED_RECIPES / f"{base}.toml") | fields
