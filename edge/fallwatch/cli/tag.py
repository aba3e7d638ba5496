"""fallwatch tag"""

import json
from pathlib import Path

import click

from fallwatch.cli import complain, printable
from fallwatch.errors import InputError

LIKELY = 0.5


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--model", metavar="DIR", required=True, help="A bundle that tags clips.")
@click.option(
    "--top",
    metavar="N",
    type=click.IntRange(1),
    help="Print the N best labels.  [default: the best, and any other above 0.5]",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each label.")
def tag(files: tuple[str, ...], model: str, top: int | None, as_json: bool) -> None:
    """Label whole clips of sound or video."""
    import numpy as np

    from fallwatch.models.bundle import load_bundle
    from fallwatch.tag.chances import log_chances
    from fallwatch.tag.tagger import Tagger

    tagger, failed = Tagger(load_bundle(model, "tag")), False
    for file in files:
        try:
            scores = np.exp(log_chances(tagger.tag(Path(file)), tagger.spec.exclusive))
        except InputError as error:
            complain(error)
            failed = True
            continue
        count = top or max(np.count_nonzero(scores > LIKELY), 1)
        for index in np.argsort(-scores, kind="stable")[:count]:
            label, score = tagger.spec.labels[index], round(float(scores[index]), 3)
            line = {"file": file, "label": label, "score": score}
            click.echo(json.dumps(line) if as_json else printable(f"{file}  {label}  {score:.2f}"))
    if failed:
        raise SystemExit(1)
