"""Jobs that call Apprise. They run in a child, which frees its memory and can be killed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from fallwatch.alarm.terms import Message, Urgency
from fallwatch.errors import InputError
from fallwatch.notify.http import basic_authorization

# Apprise sends at normal priority unless told: (argument, for an alarm, for a quiet notice).
PRIORITIES: dict[tuple[str, ...], tuple[str, Any, Any]] = {
    ("ntfy", "ntfys", "fcm"): ("priority", "max", "low"),
    ("gotify", "gotifys", "growl", "join", "pover", "prowl"): ("priority", "emergency", "moderate"),
    ("psafer", "psafers"): ("priority", "2", "-1"),
    ("opsgenie", "jira"): ("priority", "1", "4"),
    ("bark", "barks", "opush", "pushward"): ("level", "critical", "passive"),
    ("lametric", "lametrics"): ("priority", "critical", "info"),
    ("pagerduty",): ("severity", "critical", "info"),
    ("pagertree",): ("urgency", "critical", "low"),
}


@dataclass(frozen=True)
class NtfyServer:
    address: str
    headers: Mapping[str, str]
    verify: bool


def inspect(url: str) -> Iterator[NtfyServer | None]:
    """Checks the URL; for ntfy, gives the server at which answers can be collected."""
    yield _ntfy_server(service_for(url))


def send(url: str, message: Message, buttons: str) -> Iterator[bool]:
    """`buttons` is an ntfy actions header in which {server} stands for the server."""
    import apprise

    settings: dict[str, Any] = {}
    if server := _ntfy_server(service_for(url)):
        settings["actions"] = buttons.replace("{server}", server.address) or None
    client = apprise.Apprise(asset=_asset())
    client.add(service_for(url, message.urgency, settings))
    kinds = {Urgency.URGENT: "failure", Urgency.NORMAL: "warning", Urgency.QUIET: "info"}
    # Saying that it is text makes Apprise escape it for services that read markup.
    yield bool(
        client.notify(
            message.body,
            message.title,
            apprise.NotifyType(kinds[message.urgency]),
            body_format=apprise.NotifyFormat.TEXT,
        )
    )


def _asset() -> Any:
    import apprise

    # With no masks, no message points a phone at a picture on someone else's server.
    return apprise.AppriseAsset(
        app_id="fallwatch", app_desc="fallwatch", image_url_mask="", image_url_logo=""
    )


def service_for(
    url: str, urgency: Urgency = Urgency.NORMAL, settings: Mapping[str, Any] | None = None
) -> Any:
    import apprise
    from apprise.plugins import url_to_dict

    arguments = url_to_dict(url) or {}
    # Left to itself, a service for short texts may refuse a call that carries entry notes.
    arguments.setdefault("overflow", "split")
    for schemes, (argument, urgent, quiet) in PRIORITIES.items():
        if arguments.get("schema") in schemes and urgency is not Urgency.NORMAL:
            arguments[argument] = urgent if urgency is Urgency.URGENT else quiet
    service: Any = apprise.Apprise.instantiate({**arguments, **(settings or {})}, _asset())
    if service is None or (service.service_name == "ntfy" and not service.topics):
        raise InputError("its `url` is not one that Apprise can use")
    return service


def _ntfy_server(service: Any) -> NtfyServer | None:
    if service.service_name != "ntfy":
        return None
    address = service.cloud_notify_url
    if service.mode != "cloud":
        port = f":{service.port}" if service.port else ""
        address = f"{'https' if service.secure else 'http'}://{service.host}{port}"
    headers = {}
    if service.token:
        headers["Authorization"] = f"Bearer {service.token}"
    elif service.user:
        headers["Authorization"] = basic_authorization(*service.request_auth)
    return NtfyServer(address, headers, bool(service.verify_certificate))
