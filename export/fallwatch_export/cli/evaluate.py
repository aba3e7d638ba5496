"""fallwatch evaluate"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from fallwatch.cli import check_output, complain, only_option, write_output
from fallwatch.errors import InputError
from fallwatch_export.cli import labels_argument, workstation

if TYPE_CHECKING:
    from fallwatch.senses import Sense

LONGEST_TAIL = 3600
# With --config the tail outlasts the countdown twice over, since footsteps can extend it once.
COUNTDOWNS_IN_TAIL, TAIL_MARGIN = 2, 5


@click.command()
@labels_argument
@click.option("--model", metavar="DIR", help="Test this bundle.")
@click.option("--recipe", metavar="NAME|FILE", help="Train and test, leaving out each group.")
@click.option("--test", metavar="GROUP|FILE", multiple=True, help="Test only these; * is allowed.")
@only_option
@click.option(
    "--tail",
    metavar="SECONDS",
    type=click.IntRange(0, LONGEST_TAIL),
    help="Extend every clip with a simulated still room.",
)
@click.option("--config", metavar="FILE", type=Path, help="Apply its zones and alarm rules too.")
@click.option("--by-file", is_flag=True, help="Ignore the groups and split by file.")
@click.option("--keep", metavar="DIR", type=Path, help="Keep each fold's bundle under DIR.")
@click.option("--allow-training-files", is_flag=True, help="Score a bundle on what it has seen.")
@click.option("--jobs", metavar="N", type=click.IntRange(1), help="Processes; default: each core.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
@click.option("--report", metavar="OUT.html", type=Path, help="Write a page of tables and errors.")
def evaluate(
    labels: tuple[str, ...],
    model: str | None,
    recipe: str | None,
    test: tuple[str, ...],
    only: "Sense | None",
    tail: int | None,
    config: Path | None,
    by_file: bool,
    keep: Path | None,
    allow_training_files: bool,
    jobs: int | None,
    as_json: bool,
    report: Path | None,
) -> None:
    """Measure a model or a recipe on labelled recordings."""
    if (model is None) == (recipe is None):
        raise click.UsageError("give either --model or --recipe")
    if keep and not recipe:
        raise click.UsageError("--keep goes with --recipe")
    if report:
        check_output(report, ".html")
    with workstation():
        import msgspec

        from fallwatch.config import load_config
        from fallwatch_export.corpus.labels import deal_by_file, read_labels
        from fallwatch_export.corpus.splits import select
        from fallwatch_export.evaluate.folds import run_model, run_recipe
        from fallwatch_export.evaluate.outcomes import Conditions
        from fallwatch_export.evaluate.report import render_report
        from fallwatch_export.evaluate.result import as_text, result_of
        from fallwatch_export.evaluate.scores import Scorer
        from fallwatch_export.recipes.recipe import load_recipe

        clips = deal_by_file(read_labels(labels)) if by_file else read_labels(labels)
        settings = load_config(config) if config else None
        if settings and tail is None:
            tail = round(COUNTDOWNS_IN_TAIL * settings.confirm_seconds + TAIL_MARGIN)
        tested, conditions = select(clips, test), Conditions(only, tail or 0, settings)
        if model is None:
            run = run_recipe(load_recipe(recipe or ""), clips, tested, conditions, jobs or -1, keep)
        else:
            run = run_model(Path(model), tested, conditions, jobs or -1, allow_training_files)

    for message in run.unreadable:
        complain(message)
    if not run.outcomes:
        raise InputError(f"{labels[0]}: no readable clip has a sense that is in use")
    known = [*clips, *(outcome.clip for outcome in run.outcomes)]  # with and without synonyms
    scorer = Scorer(run.claimed, known, incidents=config is not None)
    result = result_of(run, scorer, conditions, model, recipe)
    if report:
        write_output(report, render_report(result, run.outcomes, scorer).encode(errors="replace"))
    click.echo(msgspec.json.encode(result).decode() if as_json else as_text(result))
    if run.unreadable:
        raise SystemExit(1)
