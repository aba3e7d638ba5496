from urllib.parse import parse_qs, urlsplit

import pytest

from fallwatch.alarm.terms import Urgency
from fallwatch.notify import services

KEY = "a" * 30


@pytest.mark.parametrize(
    ("url", "argument", "urgent", "quiet"),
    [
        ("ntfy://127.0.0.1/topic?priority=min", "priority", "max", "low"),
        (f"pover://{KEY}@{KEY}", "priority", "emergency", "moderate"),
        ("gotifys://127.0.0.1/token", "priority", "emergency", "moderate"),
        (f"prowl://{'a' * 40}", "priority", "emergency", "moderate"),
        (f"join://{'a' * 32}", "priority", "emergency", "moderate"),
        (f"psafers://{KEY}", "priority", "emergency", "medium"),
        ("barks://127.0.0.1/key", "level", "critical", "passive"),
        (f"opsgenie://{KEY}/user", "priority", "emergency", "moderate"),
        (f"pagerduty://{KEY}@{KEY}", "severity", "critical", "info"),
        (f"pagertree://int_{KEY[:10]}", "urgency", "critical", "low"),
    ],
)
def test_each_service_gets_its_own_urgent_priority(url, argument, urgent, quiet):
    """Nothing is sent: Apprise writes back the settings that it has understood."""

    def understood(urgency):
        return parse_qs(urlsplit(services.service_for(url, urgency).url()).query)[argument]

    assert (understood(Urgency.URGENT), understood(Urgency.QUIET)) == ([urgent], [quiet])


def test_a_message_too_long_for_its_service_is_split_unless_the_url_says_otherwise():
    url = "json://127.0.0.1/"
    assert services.service_for(url).overflow_mode == "split"
    assert services.service_for(f"{url}?overflow=truncate").overflow_mode == "truncate"


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("ntfy://topic", "https://ntfy.sh"),
        ("ntfys://ntfy.sh/topic", "https://ntfy.sh"),
        ("https://ntfy.sh/topic", "https://ntfy.sh"),
        ("ntfy://127.0.0.1:81/topic", "http://127.0.0.1:81"),
    ],
)
def test_answers_are_collected_from_the_server_that_the_url_names(url, address):
    assert next(services.inspect(url)).address == address
