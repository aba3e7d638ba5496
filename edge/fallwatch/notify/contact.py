"""A person to tell, through any service that Apprise knows."""

import functools
import threading
import time
from collections.abc import Callable
from typing import Any

import msgspec

from fallwatch import child
from fallwatch.alarm import wording
from fallwatch.alarm.terms import Command, Message
from fallwatch.config import Contact
from fallwatch.notify import services
from fallwatch.notify.answers import Answers
from fallwatch.notify.outbox import Undelivered

SEND_SECONDS = 45
# Each message takes a process of 35 MiB, so news for all contacts leaves for one after another.
STAGGER_SECONDS = 2
RETRY_SECONDS = 5
# A server limits requests as well as messages, and the alarm needs some of them.
LONGEST_RETRY_SECONDS = 60

# Checking every contact's URL at once would take more memory than a small board has to spare.
_INSPECTING = threading.Lock()


class ContactTarget:
    def __init__(self, contact: Contact, secret: str) -> None:
        self.name = contact.name
        self.fault: str | None = None
        self.answer_fault: str | None = None
        self.answers = Answers(contact, secret)
        self._url = contact.url
        self._incident_open = threading.Event()

    def start(self, on_command: Callable[[Command], None]) -> None:
        threading.Thread(target=self._collect_answers, args=(on_command,), daemon=True).start()

    def expect_answers(self, expected: bool) -> None:
        if expected:
            self._incident_open.set()
        else:
            self._incident_open.clear()

    def inspect(self) -> services.NtfyServer | None:
        """Raises Undelivered, as `refused` if the URL is no good."""
        with _INSPECTING:
            return self._call(functools.partial(services.inspect, self._url))

    def send(self, message: Message) -> None:
        if message.late:
            held_up = f"This message was held up. It is from {wording.time_of_day(message.time)}."
            message = msgspec.structs.replace(message, body=f"{held_up}\n{message.body}")
        buttons = self.answers.buttons(message.incident or "") if message.answerable else ""
        if not self._call(functools.partial(services.send, self._url, message, buttons)):
            # Apprise does not say which.
            raise Undelivered("the service cannot be reached, or refuses the message", refused=True)

    def _call(self, job: child.Job) -> Any:
        try:
            return child.call(job, SEND_SECONDS)
        except child.CallError as error:
            # A library's own message may quote the URL.
            ours = error.failure.bad_input
            raise Undelivered(str(error) if ours else str(error).partition(":")[0], ours) from None

    def _collect_answers(self, on_command: Callable[[Command], None]) -> None:
        while True:
            try:
                server, self.fault = self.inspect(), None
                break
            except Undelivered as error:
                self.fault = str(error)
                if error.refused:
                    return
            time.sleep(RETRY_SECONDS)
        pause = RETRY_SECONDS
        while server and self._incident_open.wait():
            try:
                for command in self.answers.listen(server):
                    self.answer_fault, pause = None, RETRY_SECONDS
                    if command:
                        on_command(command)
                    if not self._incident_open.is_set():
                        break
            except Undelivered as error:
                self.answer_fault = str(error)
            time.sleep(pause)
            pause = min(2 * pause, LONGEST_RETRY_SECONDS)
            if not self._incident_open.is_set():
                self.answer_fault = None
