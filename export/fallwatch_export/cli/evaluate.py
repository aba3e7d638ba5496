"""fallwatch evaluate"""

from pathlib import Path
from typing import Any

import click

from fallwatch.cli import check_output, complain, only_option, write_output
from fallwatch_export.cli import (
    cluster_option,
    jobs_option,
    labels_argument,
    workers_for,
    workstation,
)

LONGEST_TAIL = 3600
NOT_FOR = {"tag": ("only", "tail", "config"), "locate": ("only", "tail", "config", "by_file")}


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
@jobs_option
@cluster_option
@click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
@click.option("--report", metavar="OUT.html", type=Path, help="Write a page of tables and errors.")
def evaluate(cluster: str | None, as_json: bool, report: Path | None, **options: Any) -> None:
    """Measure a model or a recipe on labelled recordings or pictures."""
    if (options["model"] is None) == (options["recipe"] is None):
        raise click.UsageError("give either --model or --recipe")
    if options["keep"] and not options["recipe"]:
        raise click.UsageError("--keep goes with --recipe")
    if report:
        check_output(report, ".html")
    with workstation():
        import msgspec

        from fallwatch_export.evaluate.tasks import EVALUATORS, Request

        request = Request(**options, drawn=report is not None)
        for name in NOT_FOR.get(request.task, ()):
            if options[name]:
                option = name.replace("_", "-")
                raise click.UsageError(f"--{option} is not for a model that `{request.task}` runs")
        with workers_for(request.task, request.jobs, cluster):
            found = EVALUATORS[request.task](request)
    for message in found.unreadable:
        complain(message)
    if report:
        write_output(report, found.html().encode(errors="replace"))
    click.echo(msgspec.json.encode(found.result).decode() if as_json else found.text)
    if found.unreadable:
        raise SystemExit(1)
