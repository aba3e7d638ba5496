"""fallwatch listen"""

from typing import Literal

import click

from fallwatch.errors import InputError


@click.command()
@click.argument("url")
@click.option("--ca-file", default="", metavar="FILE", help="The certificate of a private broker.")
@click.option("--protocol", type=click.Choice(["5", "3.1.1"]), default="5", help="MQTT's version.")
@click.option("--json", "as_json", is_flag=True, help="Print each report as a line of JSON.")
@click.option("--silent", is_flag=True, help="Make no sound.")
def listen(
    url: str, ca_file: str, protocol: Literal["5", "3.1.1"], as_json: bool, silent: bool
) -> None:
    """Show and sound the alerts of every sensor on a broker.

    URL is mqtt://[USER:PASSWORD@]HOST[:PORT], or mqtts://. Enter acknowledges the open alarms.
    """
    from fallwatch.config import Mqtt
    from fallwatch.notify.listener import Listener

    try:
        settings = Mqtt(url=url or "?", ca_file=ca_file, protocol=protocol)
    except ValueError as error:
        raise InputError(str(error)) from None
    Listener(settings, as_json, silent).run()
