import re
from pathlib import Path
from types import SimpleNamespace

from prometheus_client.parser import text_string_to_metric_families

from fallwatch.config import Config, Web
from fallwatch.web import tries
from fallwatch.web.access import Access
from fallwatch.web.app import make_app
from fallwatch.web.server import WebServer
from fallwatch.web.static_routes import FILES
from support.sensor import TOKEN
from support.visitor import BEARER, PASSWORD, Visitor, code_of
from support.waiting import free_port

METRICS_TOKEN = "a-token-that-only-reads"
OPEN = {
    ("GET", "/"): {200},
    ("GET", "/static/0/main.js"): {200},
    ("GET", "/api/v1/access"): {200},
    ("POST", "/api/v1/access/claim"): {400},
    ("POST", "/api/v1/access/sign-in"): {400},
    ("POST", "/api/v1/access/say-code"): {409, 429},
}


def routes():
    """Each route of the app, with a path that reaches it."""
    app = make_app(SimpleNamespace(config=Config()), [])
    examples = {"action": "help", "incident_id": "ab12", "offset": "0", "name": "main.js"}
    examples["version"] = "0"
    return [
        (route.method, re.sub(r"<(\w+).*?>", lambda match: examples[match[1]], route.rule))
        for route in app.routes
    ]


def with_web(make_sensor, **web):
    sensor = make_sensor()
    text = "".join(f"{key} = {value!r}, " for key, value in web.items())
    sensor.config.write_text(sensor.config.read_text().replace("web = {", "web = {" + text))
    return sensor.start()


def test_every_route_without_credentials(make_sensor):
    sensor = with_web(make_sensor, metrics_token=METRICS_TOKEN)
    settings, cookie = sensor.config.read_bytes(), f"fallwatch-{sensor.port}"
    wrong = [{}, {"Cookie": f"{cookie}="}, {"Cookie": f"{cookie}={TOKEN}"}]
    wrong += [{"Authorization": f"Bearer {token}"} for token in ("", "x", TOKEN[:-1], "é")]
    assert set(OPEN) < set(routes())
    for claimed in (False, True):
        for method, path in routes():
            for headers in wrong:
                status, answer = Visitor(sensor, headers).request(method, path)
                assert status in OPEN.get((method, path), {401}), (path, headers)
                assert "Kitchen" not in str(answer)
            status, _ = Visitor(sensor).request(
                method, path, Authorization=f"Bearer {METRICS_TOKEN}"
            )
            assert status in ({200} if path == "/metrics" else OPEN.get((method, path), {401}))
        assert Visitor(sensor).get("access")[1] == {"claimed": claimed, "signed_in": False}
        if not claimed:
            Visitor(sensor).claim()
    assert sensor.api("history") == (200, []) and sensor.config.read_bytes() == settings
    for path in (
        "/static/../app.py",
        "/static/0/../../app.py",
        "/static/../api/v1/status",
        "//api/v1/status",
    ):
        assert Visitor(sensor).get(path)[0] in (401, 404)


def test_claiming_signing_in_and_resetting(make_sensor):
    sensor = make_sensor().start()
    printed = re.search(r"code: (.*)", sensor.run("access").stdout)[1]
    installer, other = Visitor(sensor), Visitor(sensor)
    assert other.post("access/sign-in", {"password": ""})[0] == 403
    assert other.post("access/claim", {"code": "", "password": PASSWORD})[0] == 403
    assert installer.post("access/claim", {"code": printed, "password": "short"})[0] == 400
    assert installer.post("access/claim", {"code": printed, "password": PASSWORD})[0] == 200
    assert {"httponly", "samesite=strict"} <= set(
        installer.response.getheader("Set-Cookie").lower().split("; ")
    )
    session = installer.headers["Cookie"].partition("=")[2]
    assert other.post("access/claim", {"code": printed, "password": "it is mine now"})[0] == 403
    assert installer.get("status", Cookie=f'odd={{"a b"; {installer.headers["Cookie"]}')[0] == 200

    file = sensor.folder / "state" / "access.json"
    assert file.stat().st_mode & 0o077 == 0
    for secret in (PASSWORD, session, printed.replace(" ", "")):
        assert secret not in file.read_text() + sensor.log

    assert other.post("access/sign-in", {"password": PASSWORD})[0] == 200
    assert (
        installer.post("access/password", {"password": "no", "new_password": "a new one"})[0] == 403
    )
    assert (
        installer.post("access/password", {"password": PASSWORD, "new_password": "a new one"})[0]
        == 200
    )
    assert (installer.get("status")[0], other.get("status")[0]) == (200, 401)
    other.post("access/sign-in", {"password": "a new one"})
    kept = other.headers["Cookie"]
    other.post("access/sign-out")
    assert other.get("status", Cookie=kept)[0] == 401

    assert "code" in sensor.run("access", "--reset").stdout
    assert installer.get("status")[0] == 401
    assert installer.claim().get("status")[0] == 200


def test_the_code_is_said_in_the_room_and_not_sent(tmp_path):
    said, web = [], Web(host="127.0.0.1", port=free_port())
    sensor = SimpleNamespace(config=Config(state_dir=str(tmp_path), web=web), announce=said.append)
    WebServer(web, make_app(sensor, [])).poll(0)
    visitor = Visitor(web)
    assert visitor.post("access/say-code") == (200, {})
    assert visitor.post("access/claim", {"code": said[0].detail, "password": PASSWORD})[0] == 200
    assert Visitor(web).post("access/say-code")[0] == 409 and len(said) == 1


def test_guesses_are_limited_and_do_not_sign_the_installer_out(make_sensor):
    sensor = make_sensor().start()
    guesser = Visitor(sensor, address="127.0.0.2")
    wrong = [
        guesser.post("access/claim", {"code": str(n), "password": PASSWORD})[0] for n in range(6)
    ]
    assert wrong == [403] * 5 + [429]
    assert guesser.post("access/claim", {"code": code_of(sensor), "password": PASSWORD})[0] == 429
    installer = Visitor(sensor).claim()
    for number in range(3, 40):
        status, _ = Visitor(sensor, address=f"127.0.0.{number}").post(
            "access/claim", {"password": PASSWORD}
        )
    assert status == 429 and installer.get("status")[0] == 200


def test_a_day_of_guessing_from_many_addresses():
    limit = tries.Tries()
    allowed = [now for now in range(86_400) if not limit.take(str(now % 200), now)]
    assert len(allowed) == 24 * tries.EVERYONE[0]


def test_other_sites_and_rebound_names_are_refused(make_sensor):
    sensor = with_web(make_sensor, names=["Sensor.example.org"])
    installer, own = Visitor(sensor).claim(), f"http://127.0.0.1:{sensor.port}"
    for method, path in routes():
        assert installer.request(method, path, Host="rebound.example:8080")[0] == 403
        if method == "POST":
            assert installer.post(path, X_Fallwatch=None)[0] == 403
            for origin in ("http://other.example", "null", "http://127.0.0.1:1"):
                assert installer.post(path, Origin=origin)[0] == 403
    installer.request("OPTIONS", "commands/help", Origin="http://other.example")
    assert not [
        name for name, _ in installer.response.getheaders() if "access-control" in name.lower()
    ]
    assert sensor.api("history") == (200, [])

    for host in (
        "fallwatch.local:8080",
        "FALLWATCH",
        "[fe80::1]:80",
        "10.0.0.7",
        "sensor.example.org",
    ):
        assert installer.get("status", Host=host)[0] == 200
    for host in ("fallwatch.local.example", "10.0.0.7.example", "[broken"):
        assert installer.get("status", Host=host)[0] in (400, 403)
    assert installer.post("commands/help", Origin=own)[0] == 200
    for path in ("/", "status", "/missing"):
        installer.get(path)
        assert "frame-ancestors 'none'" in installer.response.getheader("Content-Security-Policy")


def test_signing_in_works_on_a_card_that_cannot_be_written(tmp_path):
    access = Access(tmp_path)
    assert access.claim(access.code(), PASSWORD)
    (tmp_path / "access.partial").mkdir()
    session = access.sign_in()
    assert access.is_signed_in(session) and not access.is_signed_in("another")
    (tmp_path / "access.partial").rmdir()
    Access(tmp_path).reset()
    assert not access.is_signed_in(session)


def test_prometheus_reads_the_metrics(make_sensor):
    name = 'A "b"\\\n<c>'
    sensor = make_sensor(contacts=[{"name": name, "url": "nonsense://x"}]).start()
    sensor.api("commands/help", {})
    text = Visitor(sensor, BEARER).get("/metrics")[1].decode()
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["fallwatch_watching",] == samples["fallwatch_open_incidents", "alarm"] == 1
    assert ("fallwatch_target_ok", name) in samples


def test_the_manual_names_every_route():
    manual = (Path(__file__).parents[3] / "docs/api.md").read_text()
    for route in make_app(SimpleNamespace(config=Config()), []).routes:
        if route.rule.startswith("/api/v1/"):
            path = re.sub(r"<(?:\w+_)?(\w+).*?>", lambda name: name[1].upper(), route.rule)
            assert f"`{route.method} {path.removeprefix('/api/v1/')}`" in manual


def test_the_page_writes_no_markup_from_strings():
    for path in FILES.glob("*.js"):
        assert not re.search(
            r"innerHTML|outerHTML|insertAdjacentHTML|document\.write", path.read_text()
        )
