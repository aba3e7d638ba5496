import contextlib

import pytest

from support.card import Card
from support.pulse import Pulse
from support.sensor import Sensor
from support.servers import Mosquitto, Ntfy, Receiver, Subscriber


@pytest.fixture
def hold():
    """`hold(thing)` enters a context until the test ends."""
    with contextlib.ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def make_sensor(hold, tmp_path):
    return lambda **settings: hold(Sensor(tmp_path, **settings))


@pytest.fixture
def make_broker(hold, tmp_path, needs_program):
    return lambda *settings: hold(
        Mosquitto(tmp_path, *settings, program=needs_program("mosquitto"))
    )


@pytest.fixture
def broker(make_broker):
    return make_broker()


@pytest.fixture
def heard(hold, broker):
    return hold(Subscriber(broker))


@pytest.fixture
def ntfy(hold, tmp_path, needs_program):
    return hold(Ntfy(needs_program("ntfy"), tmp_path))


@pytest.fixture
def receiver(hold):
    return hold(Receiver())


@pytest.fixture
def pulse(hold, tmp_path_factory, needs_program, needs_module):
    needs_module("pyaudio")
    return hold(Pulse(needs_program("pulseaudio"), tmp_path_factory.mktemp("pulse")))


@pytest.fixture
def card(hold, tmp_path, needs_program):
    needs_program("unshare")
    card = hold(Card(tmp_path / "state"))
    if not card.mounted:
        pytest.skip("this user may not make a mount namespace")
    return card
