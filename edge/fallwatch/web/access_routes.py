"""Claiming the sensor, and signing in and out."""

import math
import threading
import time
from collections.abc import Callable
from typing import Annotated

import bottle
import msgspec

from fallwatch.alarm.terms import Phrase, Speech
from fallwatch.web.access import Access
from fallwatch.web.guard import Guard
from fallwatch.web.replies import PREFIX, SlowWork, body_as, reply
from fallwatch.web.sensor import Sensor
from fallwatch.web.tries import Tries

SHORTEST_PASSWORD = 8
SESSION_SECONDS = 400 * 86_400
# Anyone on the network may ask for the code, so they must not be able to pester or deafen the room.
MOST_SAYINGS = 5
SAYING_SECONDS = 3600

Typed = Annotated[str, msgspec.Meta(max_length=200)]


class Proof(msgspec.Struct, forbid_unknown_fields=True):
    password: Typed
    code: Typed = ""
    new_password: Typed = ""


def add_routes(
    app: bottle.Bottle, sensor: Sensor, access: Access, guard: Guard, slow_work: SlowWork
) -> None:
    tries, hashing = Tries(), threading.Lock()
    started, sayings = time.monotonic(), 0

    @app.get(f"{PREFIX}/access")
    def state() -> bytes:
        return reply({"claimed": access.claimed, "signed_in": guard.signed_in})

    @app.post(f"{PREFIX}/access/claim")
    def claim() -> bytes:
        proof = body_as(Proof)
        _check_length(proof.password)
        prove(lambda: access.claim(proof.code, proof.password), "that is not the code")
        return open_session()

    @app.post(f"{PREFIX}/access/sign-in")
    def sign_in() -> bytes:
        proof = body_as(Proof)
        prove(lambda: access.is_password(proof.password), "that is not the password")
        return open_session()

    @app.post(f"{PREFIX}/access/password")
    def change_password() -> bytes:
        proof = body_as(Proof)
        _check_length(proof.new_password)
        prove(lambda: access.is_password(proof.password), "that is not the present password")
        access.set_password(proof.new_password)
        return open_session()

    @app.post(f"{PREFIX}/access/sign-out")
    def sign_out() -> bytes:
        access.sign_out(guard.session)
        bottle.response.delete_cookie(guard.cookie, path="/")
        return reply({})

    @app.post(f"{PREFIX}/access/say-code")
    def say_code() -> bytes:
        nonlocal sayings
        with slow_work():
            if (code := access.code()) is None:
                raise bottle.HTTPError(409, "the sensor is claimed already")
            if sayings >= MOST_SAYINGS or time.monotonic() - started > SAYING_SECONDS:
                raise bottle.HTTPError(429, "unplug the sensor, plug it in, and then ask again")
            sayings += 1
            if sensor.announce(Speech(Phrase.CODE, detail=", ".join(code))):
                # Not the cause, which names devices to someone who has proved nothing.
                raise bottle.HTTPError(409, "the sensor cannot speak just now")
        return reply({})

    def prove(is_right: Callable[[], bool], refusal: str) -> None:
        address = bottle.request.environ.get("REMOTE_ADDR", "")
        if wait := tries.take(address, time.monotonic()):
            message = f"too many wrong tries; wait {math.ceil(wait / 60)} min"
            raise bottle.HTTPError(429, message, Retry_After=str(math.ceil(wait)))
        with hashing:  # each takes 16 MiB
            if not is_right():
                raise bottle.HTTPError(403, refusal)
        tries.forgive(address)

    def open_session() -> bytes:
        bottle.response.set_cookie(
            guard.cookie,
            access.sign_in(),
            path="/",
            max_age=SESSION_SECONDS,
            httponly=True,
            samesite="strict",
        )
        return reply({})


def _check_length(password: str) -> None:
    if len(password) < SHORTEST_PASSWORD:
        raise bottle.HTTPError(400, f"a password needs at least {SHORTEST_PASSWORD} characters")
