"""Answers from an ntfy notification's buttons.

The phone posts them to a second topic, which the sensor listens to, so the home needs no open port.
"""

import hmac
import json
from collections.abc import Iterator

from fallwatch.alarm.terms import Action, Command
from fallwatch.config import Contact
from fallwatch.notify.http import request
from fallwatch.notify.services import NtfyServer

LABELS = {
    Action.ACKNOWLEDGE: "Acknowledge",
    Action.RESOLVE: "Resolve",
    Action.NOT_A_FALL: "Not a fall",
}
# The server sends a keep-alive every 45 s.
SILENCE_SECONDS = 70
LONGEST_LINE = 64 * 1024


class Answers:
    """One contact's buttons. A button's token is good for that contact and one incident."""

    def __init__(self, contact: Contact, secret: str) -> None:
        self._contact = contact
        self._secret = secret
        self._topic = f"fallwatch-{self._sign('topic')}"

    def buttons(self, incident_id: str) -> str:
        """An ntfy actions header, with {server} for the server's address."""
        token = self._sign(incident_id)
        return "; ".join(
            f"http, {label}, {{server}}/{self._topic}, body={action} {incident_id} {token},"
            " clear=true"
            for action, label in LABELS.items()
        )

    def try_button(self, server: NtfyServer) -> None:
        """Posts as a phone does, with no login. Raises Undelivered."""
        with request(f"{server.address}/{self._topic}", b"test", verify=server.verify):
            pass

    def listen(self, server: NtfyServer) -> Iterator[Command | None]:
        """Yields None for anything else that comes. Raises Undelivered.

        It starts with the answers that the server has kept, so none is lost in an outage.
        """
        url = f"{server.address}/{self._topic}/json?since=all"
        with request(url, None, server.headers, SILENCE_SECONDS, server.verify) as stream:
            while line := stream.readline(LONGEST_LINE):
                yield self._command(line)

    def _command(self, line: bytes) -> Command | None:
        try:
            event = json.loads(line)
            action, incident_id, token = event["message"].split()
            genuine = action in LABELS and hmac.compare_digest(token, self._sign(incident_id))
            command = Command(Action(action), incident_id, self._contact.name, once=event["id"])
        except (ValueError, LookupError, TypeError, AttributeError):
            return None
        return command if genuine else None

    def _sign(self, subject: str) -> str:
        text = f"{subject}\n{self._contact.url}".encode()
        return hmac.digest(self._secret.encode(), text, "sha256")[:16].hex()
