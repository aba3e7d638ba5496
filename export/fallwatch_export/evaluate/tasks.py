"""What `evaluate` does for each kind of model. Each imports only the libraries that it needs."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec

from fallwatch.config import load_config
from fallwatch.errors import InputError
from fallwatch.models.bundle import load_manifest
from fallwatch.models.manifest import Task
from fallwatch.senses import Sense
from fallwatch_export.corpus.labels import Clip, deal_by_file, read_labels
from fallwatch_export.corpus.splits import select
from fallwatch_export.evaluate.folds import count_seen, run_model, run_recipe, trained_folds
from fallwatch_export.evaluate.outcomes import Conditions
from fallwatch_export.evaluate.report import render_report
from fallwatch_export.evaluate.result import as_text, result_of
from fallwatch_export.evaluate.scores import Scorer
from fallwatch_export.recipes.recipe import Recipe, load_recipe

# With --config the tail outlasts the countdown twice over, since footsteps can extend it once.
COUNTDOWNS_IN_TAIL, TAIL_MARGIN = 2, 5


@dataclass(frozen=True)
class Request:
    """The command's options. It has a model or a recipe."""

    labels: tuple[str, ...]
    model: str | None
    recipe: str | None
    test: tuple[str, ...]
    only: Sense | None
    tail: int | None
    config: Path | None
    by_file: bool
    keep: Path | None
    allow_training_files: bool
    jobs: int | None
    drawn: bool

    @functools.cached_property
    def loaded_recipe(self) -> Recipe:
        return load_recipe(self.recipe or "")

    @functools.cached_property
    def task(self) -> Task:
        return self.loaded_recipe.task if self.model is None else load_manifest(self.model).task

    def clips(self) -> tuple[list[Clip], list[Clip]]:
        """All, and those to test."""
        clips = read_labels(self.labels)
        clips = deal_by_file(clips) if self.by_file else clips
        return clips, select(clips, self.test)

    def nothing_tested(self, unreadable: Sequence[str]) -> InputError:
        cause = f"; {unreadable[0]}" if unreadable else ""
        return InputError(f"{self.labels[0]}: no readable clip has a sense that is in use{cause}")


class Found(NamedTuple):
    result: msgspec.Struct
    text: str
    html: Callable[[], str]
    unreadable: Sequence[str] = ()


def _detector(request: Request) -> Found:
    clips, tested = request.clips()
    config, tail = load_config(request.config) if request.config else None, request.tail
    if config and tail is None:
        tail = round(COUNTDOWNS_IN_TAIL * config.confirm_seconds + TAIL_MARGIN)
    conditions, jobs = Conditions(request.only, tail or 0, config), request.jobs or -1
    if request.model is None:
        run = run_recipe(request.loaded_recipe, clips, tested, conditions, jobs, request.keep)
    else:
        run = run_model(Path(request.model), tested, conditions, jobs, request.allow_training_files)
    if not run.outcomes:
        raise request.nothing_tested(run.unreadable)
    known = [*clips, *(outcome.clip for outcome in run.outcomes)]  # with and without synonyms
    scorer = Scorer(run.claimed, known, incidents=config is not None)
    result = result_of(run, scorer, conditions, request.model, request.recipe)
    page = functools.partial(render_report, result, run.outcomes, scorer)
    return Found(result, as_text(result), page, run.unreadable)


def _tagger(request: Request) -> Found:
    from fallwatch_export.evaluate.tag_report import tag_report
    from fallwatch_export.evaluate.tag_result import tag_result, tag_text
    from fallwatch_export.evaluate.tagged import run_taggers

    (clips, tested), seen = request.clips(), 0
    if request.model is None:
        folds = trained_folds(request.loaded_recipe, clips, tested, request.keep)
        run = run_taggers(folds, request.drawn)
    else:
        seen = count_seen(Path(request.model), tested, request.allow_training_files)
        run = run_taggers([(Path(request.model), tested)], request.drawn)
    if not run.tagged:
        raise request.nothing_tested(run.unreadable)
    result = tag_result(run, request.model, request.recipe, seen)
    return Found(result, tag_text(result), lambda: tag_report(result, run), run.unreadable)


def _locator(request: Request) -> Found:
    from fallwatch_export.evaluate.locating import evaluate_locator

    result = evaluate_locator(
        request.labels,
        model=None if request.model is None else Path(request.model),
        recipe=request.loaded_recipe if request.model is None else None,
        test=request.test,
        keep=request.keep,
        allow_training_files=request.allow_training_files,
    )
    return Found(result, result.text(), result.html)


EVALUATORS: dict[Task, Callable[[Request], Found]] = {
    "detect": _detector,
    "tag": _tagger,
    "locate": _locator,
}
