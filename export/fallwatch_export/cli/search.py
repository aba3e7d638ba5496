"""fallwatch search"""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fallwatch.cli import complain, only_option, printable
from fallwatch.errors import InputError
from fallwatch_export.cli import cluster_option, jobs_option, workers_for, workstation

if TYPE_CHECKING:
    from fallwatch.senses import Sense


@click.command()
@click.argument("folder", type=Path)
@click.option("--label", metavar="NAME", help="Rank by this label of the model's.")
@click.option("--like", metavar="FILE", type=Path, help="Rank by likeness to this recording.")
@click.option("--model", metavar="DIR", type=Path, help="A bundle that tags clips.")
@only_option
@click.option(
    "--top",
    metavar="N",
    type=click.IntRange(1),
    default=10,
    show_default=True,
    help="How many to print.",
)
@click.option("--index", metavar="FILE", type=Path, help="Keep the index here, not in the cache.")
@jobs_option
@cluster_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each recording.")
@workstation("search")
def search(
    folder: Path,
    label: str | None,
    like: Path | None,
    model: Path | None,
    only: "Sense | None",
    top: int,
    index: Path | None,
    jobs: int | None,
    cluster: str | None,
    as_json: bool,
) -> None:
    """Find recordings in a folder by label or by example."""
    if (label is None) == (like is None):
        raise click.UsageError("give either --label or --like")
    if label is not None and model is None:
        raise click.UsageError("--label needs --model")
    if only and model:
        raise click.UsageError("--only is for searching with no model")
    from fallwatch_export.search.query import best, by_example, by_label, default_index
    from fallwatch_export.search.update import updated

    query = by_example(like, model, only) if like else by_label(label or "", model or Path())
    found = updated(
        folder,
        index or default_index(folder),
        query.view,
        lambda: workers_for("tag", jobs, cluster),
    )
    for fault in found.faults:
        complain(fault)
    senses = " and ".join(query.view.senses)
    if not found.names and not found.faults:
        raise InputError(f"{folder}: holds no recording with {senses}")
    if found.lacking:
        complain(f"{folder}: recordings passed over for having no {senses}: {found.lacking}")
    for name, score in best(found.names, query.scores(found.vectors), top):
        file = str(folder / os.fsdecode(name))
        line = {"file": file, "label": query.label, "score": round(score, 3)}
        click.echo(json.dumps(line) if as_json else printable(f"{score:.3f}  {file}"))
    if found.faults:
        raise SystemExit(1)
