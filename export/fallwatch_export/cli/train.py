"""fallwatch train"""

import click

from fallwatch_export.cli import (
    cluster_option,
    jobs_option,
    labels_argument,
    workers_for,
    workstation,
)


@click.command()
@labels_argument
@click.option(
    "--recipe", "name", metavar="NAME|FILE", required=True, help="What to train, and how."
)
@click.option("--out", metavar="DIR", required=True, help="Where to put the model.")
@jobs_option
@cluster_option
def train(
    labels: tuple[str, ...], name: str, out: str, jobs: int | None, cluster: str | None
) -> None:
    """Train a model on labelled recordings or pictures."""
    with workstation():
        from fallwatch.models.bundle import check_destination, save_bundle
        from fallwatch_export.corpus.labels import read_labels
        from fallwatch_export.recipes.recipe import load_recipe
        from fallwatch_export.train.bundle import train_bundle

        check_destination(out)
        recipe = load_recipe(name)
        with workers_for(recipe.task, jobs, cluster):
            if recipe.task == "locate":
                from fallwatch_export.train.locating import train_locator

                manifest, files = train_locator(recipe, labels)
            else:
                manifest, files = train_bundle(recipe, read_labels(labels))
        save_bundle(out, manifest, files)
    click.echo(f"{out}: trained on {len(manifest.training_files)} recordings")
    click.echo(f"It uses {' and '.join(manifest.streams)} to find: {', '.join(manifest.labels)}")
    if manifest.task != "detect":
        click.echo(f"Run it with `fallwatch {manifest.task}`.")
    elif not manifest.fall_labels:
        click.echo("No label means a fall, so the sensor will not run it; `detect` will.")
