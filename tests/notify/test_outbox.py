import queue
import sqlite3
import ssl
import threading
import time

import pytest
from standardwebhooks import Webhook as Verifier
from standardwebhooks import WebhookVerificationError

from fallwatch.alarm import wording
from fallwatch.alarm.terms import Message, Report, Urgency
from fallwatch.config import Webhook
from fallwatch.daemon.history import MOST_REPORTS, History
from fallwatch.notify import outbox as outbox_module
from fallwatch.notify import store as store_module
from fallwatch.notify.http import tls_context
from fallwatch.notify.outbox import Outbox, Undelivered
from fallwatch.notify.store import Store
from fallwatch.notify.webhook import WebhookTarget
from support.servers import Receiver, make_certificate
from support.waiting import wait_until

SECRET = "whsec_c2VjcmV0LW9mLXRoZS10ZXN0cw=="


def report(state, revision=1, age=0):
    when = wording.timestamp(time.time() - age)
    return Report("id", "Küche", "fall", state, when, "sensor", revision, "text", when)


class Switchable:
    name, fault = "target", None

    def __init__(self, up=True):
        self.up, self.tries, self.got = up, 0, []

    def send(self, item):
        self.tries += 1
        if not self.up:
            raise Undelivered("it is down")
        self.got.append(item)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.sqlite"


@pytest.fixture
def make_outbox(path, monkeypatch):
    monkeypatch.setattr(outbox_module, "FIRST_RETRY_SECONDS", 0.002)
    made = []

    def make(target, delay=0):
        made.append(Outbox(Store(path), {"t": target}, queue.SimpleQueue().put, {"t": delay}))
        return made[-1]

    yield make
    for outbox in made:
        outbox.close()


def test_alarms_go_ahead_of_queued_notices_and_each_keeps_its_order(make_outbox):
    outbox = make_outbox(target := Switchable(up=False))
    states = ["notice", "notice", "suspected", "notice", "alarm"]
    outbox.post(("t", report(state, number)) for number, state in enumerate(states))
    wait_until(lambda: target.tries > 1)
    target.up = True
    wait_until(lambda: len(target.got) == 5)
    assert [each.revision for each in target.got] == [2, 4, 0, 1, 3]


def test_it_is_stored_before_it_is_sent_and_arrives_marked_late_after_hours(make_outbox, path):
    stored = []
    first = Switchable(up=False)
    first.send = lambda _: stored.append(Store(path).keys("outbox")) or threading.Event().wait()
    make_outbox(first).post([("t", report("alarm", age=5 * 3600)), ("t", report("resolved"))])
    assert len(wait_until(lambda: stored)[0]) == 2
    make_outbox(second := Switchable())
    wait_until(lambda: len(second.got) == 2)
    assert [(each.state, each.late) for each in second.got] == [
        ("alarm", True),
        ("resolved", False),
    ]


def test_calls_that_pile_up_in_an_outage_arrive_as_one(make_outbox):
    outbox = make_outbox(target := Switchable(up=False))
    now = wording.timestamp(time.time())
    calls = [Message("A", "Fall", str(n), Urgency.URGENT, now, f"{n // 20}") for n in range(21)]
    outbox.post(("t", call) for call in calls)
    tries = target.tries
    wait_until(lambda: target.tries > tries + 1)
    target.up = True
    wait_until(lambda: not outbox.lanes["t"].waiting)
    assert [call.body for call in target.got] == ["19", "20"]


def test_a_full_queue_drops_notices_and_keeps_alarms(make_outbox, monkeypatch):
    monkeypatch.setattr(outbox_module, "MOST_WAITING", 3)
    outbox = make_outbox(Switchable(up=False))
    outbox.post(("t", report(state)) for state in ["alarm", "suspected", *["notice"] * 9, "alarm"])
    assert [each.item.state for each in outbox.lanes["t"].waiting] == [
        "alarm",
        "suspected",
        "alarm",
    ]


def test_a_send_that_never_ends_shows_as_stuck(make_outbox, monkeypatch):
    target = Switchable()
    target.send = lambda _: threading.Event().wait()
    outbox = make_outbox(target)
    assert not outbox.lanes["t"].stuck
    monkeypatch.setattr(outbox_module, "STUCK_SECONDS", 0.01)
    outbox.post([("t", report("alarm"))])
    wait_until(lambda: outbox.lanes["t"].stuck)
    assert "stuck" in outbox.lanes["t"].fault


def test_a_webhook_verifies_and_a_retry_keeps_its_id(make_outbox):
    statuses = iter([500, 302, 200])
    with Receiver(lambda _: next(statuses)) as receiver:
        settings = Webhook(url=receiver.url.replace("//", "//u:p%40@") + "?ü", secret=SECRET)
        make_outbox(WebhookTarget("hook", settings)).post([("t", report("alarm"))])
        wait_until(lambda: receiver.accepted)
    assert [headers["webhook-id"] for headers, _ in receiver.requests] == ["id-1"] * 3
    for headers, body in receiver.requests:
        assert Verifier(SECRET).verify(body, headers)["sensor"] == "Küche"
        assert headers["Authorization"] == "Basic dTpwQA=="
    with pytest.raises(WebhookVerificationError):
        Verifier(SECRET).verify(body.replace(b"alarm", b"clear"), headers)


def test_a_report_that_a_receiver_always_refuses_does_not_hold_back_the_alarm(make_outbox):
    with Receiver(lambda body: 400 if b"suspected" in body else 200) as receiver:
        outbox = make_outbox(WebhookTarget("hook", Webhook(url=receiver.url)))
        outbox.post(("t", report(state)) for state in ("suspected", "alarm", "resolved"))
        wait_until(lambda: receiver.states() == ["alarm", "alarm", "resolved"])


@pytest.mark.parametrize("error", [Undelivered("no", refused=True), UnicodeError("SECRET")])
@pytest.mark.parametrize("incident", [None, "id"])
def test_a_message_that_can_never_go_holds_back_no_other(make_outbox, error, incident, caplog):
    def send(message):
        if message.body == "bad":
            raise error
        target.got.append(message.body)

    (target := Switchable()).send = send
    outbox, now = make_outbox(target), wording.timestamp(time.time())
    outbox.post(("t", Message("A", "", b, Urgency.NORMAL, now, incident)) for b in ("bad", "next"))
    wait_until(lambda: not outbox.lanes["t"].waiting)
    assert set(target.got) == {"next"} and "SECRET" not in caplog.text
    assert outbox.lanes["t"].fault is None


def test_an_outage_that_ends_out_of_turn_loses_nothing_and_keeps_the_last_word(make_outbox):
    def send(item):
        target.up |= item.state == "alarm"
        if not target.up:
            raise Undelivered("down", refused=True)
        target.got.append(item.state)

    (target := Switchable(up=False)).send = send
    make_outbox(target).post(("t", report(state)) for state in ("resolved", "alarm"))
    wait_until(lambda: target.got == ["alarm", "resolved", "alarm"])


def test_a_lane_with_a_delay_holds_back_news_but_never_an_alarm(make_outbox):
    outbox = make_outbox(target := Switchable(), delay=3600)
    outbox.post(("t", report(state)) for state in ("notice", "resolved"))
    time.sleep(0.05)
    assert not target.got
    outbox.post([("t", report("alarm"))])
    wait_until(lambda: [each.state for each in target.got] == ["resolved", "alarm"])


def test_a_certificate_that_fails_is_tried_again(make_outbox, needs_program, tmp_path):
    certificate, key = make_certificate(needs_program("openssl"), tmp_path)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    with Receiver(tls=tls) as receiver:
        outbox = make_outbox(WebhookTarget("hook", Webhook(url=receiver.url)))
        outbox.post([("t", report("alarm"))])
        assert "clock is wrong" in wait_until(lambda: outbox.lanes["t"].fault)
        tls_context(True).load_verify_locations(certificate)
        wait_until(lambda: receiver.states() == ["alarm"])


def test_a_card_that_does_not_answer_is_waited_for_once(path, monkeypatch):
    monkeypatch.setattr(store_module, "COMMIT_SECONDS", 0.05)
    store, blocker = Store(path), sqlite3.connect(path)
    blocker.execute("BEGIN EXCLUSIVE")
    store.put("a", report("alarm"))
    store.commit()
    assert store.fault == "the card does not answer"
    monkeypatch.setattr(store_module, "COMMIT_SECONDS", 3600)
    store.commit()
    blocker.rollback()
    wait_until(lambda: store.fault is None)
    assert Store(path).get("a", Report).state == "alarm"


def test_a_database_from_a_newer_release_is_left_alone(path):
    Store(path).close()
    sqlite3.connect(path).execute("PRAGMA user_version = 99")
    before, store = path.read_bytes(), Store(path)
    store.put("a", report("alarm"))
    store.commit()
    assert "newer release" in store.fault and path.read_bytes() == before


def test_history_is_bounded_and_notices_do_not_crowd_out_incidents(path):
    history = History(store := Store(path))
    size = path.stat().st_size
    history.add(report("alarm"))
    for number in range(MOST_REPORTS + 50):
        history.add(report("notice", number))
    store.close()
    kept = History(Store(path)).reports()
    assert len(kept) == MOST_REPORTS + 1 and path.stat().st_size == size
    assert (kept[0].revision, kept[-1].state) == (MOST_REPORTS + 49, "alarm")
