"""fallwatch locate"""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fallwatch.cli import check_output, complain, write_output
from fallwatch.errors import InputError

if TYPE_CHECKING:
    from fallwatch.models.locator import Found


@click.command()
@click.argument("images", metavar="IMAGE...", nargs=-1, required=True)
@click.option("--model", metavar="DIR", required=True, help="A bundle trained on boxes.")
@click.option("--threshold", metavar="SCORE", type=float, help="In place of the model's own.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each box.")
@click.option("--plot", metavar="OUT.png", type=Path, help="Draw the boxes and the contributions.")
def locate(
    images: tuple[str, ...], model: str, threshold: float | None, as_json: bool, plot: Path | None
) -> None:
    """Find objects in pictures, and print their boxes."""
    from fallwatch.capture.images import read_image
    from fallwatch.cli.box_plot import box_plot
    from fallwatch.models.locator import load_locator

    if plot and len(images) > 1:
        raise click.UsageError("--plot draws one picture at a time")
    if plot:
        check_output(plot, ".png")
        if plot.resolve() == Path(images[0]).resolve():
            raise InputError(f"{plot}: is the picture itself; name another file")
    locator, failed = load_locator(model), False
    for file in images:
        try:
            grey = read_image(file)
        except InputError as error:
            complain(error)
            failed = True
            continue
        boxes = locator.locate(grey, threshold)
        for found in boxes:
            click.echo(_json_line(file, found) if as_json else _text_line(file, found))
        if not boxes and not as_json:
            click.echo(f"{click.format_filename(file)}  no objects")
        if plot:
            write_output(plot, box_plot(grey, locator.maps(grey), boxes))
    if failed:
        raise SystemExit(1)


def _json_line(file: str, found: "Found") -> str:
    edges = {name: round(edge) for name, edge in found.box._asdict().items()}
    return json.dumps({"file": file, **edges, "label": found.label, "score": round(found.score, 3)})


def _text_line(file: str, found: "Found") -> str:
    left, top, right, bottom = map(round, found.box)
    place = f"({left}, {top}) to ({right}, {bottom})"
    return f"{click.format_filename(file)}  {place}  {found.label}  {found.score:.2f}"
