"""Someone on the network, who makes requests as the page does and keeps the cookie."""

import http.client
import json

from fallwatch.web.access import Access
from support.sensor import TOKEN
from support.waiting import wait_until

PASSWORD = "correct horse"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


class Visitor:
    def __init__(self, sensor, headers=None, address="127.0.0.1"):
        self.sensor, self._address = sensor, address
        self.headers = {"X-Fallwatch": "page", **(headers or {})}

    def request(self, method, path, body=None, **headers):
        """(HTTP status, JSON or bytes). A header given as None is left out."""
        path = path if path.startswith("/") else f"/api/v1/{path}"
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        merged = self.headers | {name.replace("_", "-"): value for name, value in headers.items()}
        connection = http.client.HTTPConnection(
            "127.0.0.1", self.sensor.port, 90, (self._address, 0)
        )
        try:
            connection.request(
                method, path, data, {k: v for k, v in merged.items() if v is not None}
            )
            self.response = connection.getresponse()
            content = self.response.read()
        finally:
            connection.close()
        if cookie := self.response.getheader("Set-Cookie"):
            self.headers["Cookie"] = cookie.partition(";")[0]
        is_json = self.response.getheader("Content-Type") == "application/json"
        return self.response.status, json.loads(content) if is_json else content

    def get(self, path, **headers):
        return self.request("GET", path, **headers)

    def post(self, path, body=None, **headers):
        return self.request("POST", path, body or {}, **headers)

    def claim(self):
        assert (
            self.post("access/claim", {"code": code_of(self.sensor), "password": PASSWORD})[0]
            == 200
        )
        return self

    def save(self, **change):
        """Returns the settings, once the sensor runs with them."""
        status, answer = self.post("settings", change)
        assert status == 202, answer

        def restarted():
            try:
                settings = self.get("settings")[1]
            except (OSError, http.client.HTTPException):
                return None
            return settings["run"] != answer["run"] and settings

        return wait_until(restarted)


def code_of(sensor):
    return Access(sensor.folder / "state").code()
