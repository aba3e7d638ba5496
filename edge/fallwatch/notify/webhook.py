"""Reports as signed HTTP requests, in the form of Standard Webhooks."""

import base64
import hmac
import time

import msgspec

from fallwatch.alarm.terms import Report
from fallwatch.config import Webhook
from fallwatch.notify.http import request


class WebhookTarget:
    fault = None

    def __init__(self, name: str, settings: Webhook) -> None:
        self.name = name
        self._settings = settings

    def send(self, report: Report) -> None:
        body = msgspec.json.encode(report)
        message_id, sent_at = f"{report.id}-{report.revision}", str(int(time.time()))
        headers = {
            "Content-Type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": sent_at,
        }
        if key := self._settings.key:
            signature = hmac.digest(key, f"{message_id}.{sent_at}.".encode() + body, "sha256")
            headers["webhook-signature"] = "v1," + base64.b64encode(signature).decode()
        with request(self._settings.url, body, headers):
            pass
