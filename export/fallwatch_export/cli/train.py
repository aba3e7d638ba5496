"""fallwatch train"""

import click

from fallwatch_export.cli import labels_argument, workstation


@click.command()
@labels_argument
@click.option("--recipe", metavar="NAME|FILE", required=True, help="What to train, and how.")
@click.option("--out", metavar="DIR", required=True, help="Where to put the model.")
def train(labels: tuple[str, ...], recipe: str, out: str) -> None:
    """Train a model on labelled recordings."""
    with workstation():
        from fallwatch.models.bundle import check_destination, save_bundle
        from fallwatch_export.corpus.labels import read_labels
        from fallwatch_export.recipes.recipe import load_recipe
        from fallwatch_export.train.bundle import train_bundle

        check_destination(out)
        manifest, files = train_bundle(load_recipe(recipe), read_labels(labels))
        save_bundle(out, manifest, files)
    click.echo(f"{out}: trained on {len(manifest.training_files)} recordings")
    click.echo(f"It uses {' and '.join(manifest.streams)} to find: {', '.join(manifest.labels)}")
    if not manifest.fall_labels:
        click.echo("No label means a fall, so the sensor will not run it; `detect` will.")
