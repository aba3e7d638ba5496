"""Decides who may make each request. A new route is closed until it is opened here."""

import hmac
import ipaddress
from collections.abc import Sequence
from urllib.parse import urlsplit

import bottle

from fallwatch.config import Web
from fallwatch.web.access import Access
from fallwatch.web.replies import PREFIX

STATIC = "/static/"
METRICS = "/metrics"
OPEN = {"/", *(f"{PREFIX}/access{leaf}" for leaf in ("", "/claim", "/sign-in", "/say-code"))}
# Another site's page cannot send this without asking first, and is never told yes.
PAGE_HEADER = "HTTP_X_FALLWATCH"
# Nobody can own a name with one of these endings on the internet.
LOCAL_ENDINGS = (".local", ".lan", ".home", ".home.arpa", ".internal", ".localdomain")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, settings: Web, tokens: Sequence[str], access: Access) -> None:
        self._settings = settings
        self._tokens = tokens
        self._access = access
        # Cookies ignore ports, and one board may run two sensors.
        self.cookie = f"fallwatch-{settings.port}"

    @property
    def session(self) -> str:
        # Not bottle's parser, which gives up at the first odd cookie of another service here.
        pairs = (each.strip().partition("=") for each in _header("HTTP_COOKIE").split(";"))
        return next((value for name, _, value in pairs if name == self.cookie), "")

    @property
    def signed_in(self) -> bool:
        return _has_token(self._tokens) or self._has_session()

    def admit(self) -> None:
        path = bottle.request.environ["PATH_INFO"]
        if _has_token([*self._tokens, self._settings.metrics_token if path == METRICS else ""]):
            return  # a browser never sends a token by itself
        self._check_host()
        if not (path in OPEN or path.startswith(STATIC) or self._has_session()):
            raise bottle.HTTPError(401, "sign in, or give a token", WWW_Authenticate="Bearer")
        if bottle.request.method not in ("GET", "HEAD"):
            _check_origin()

    def _has_session(self) -> bool:
        return bool(self.session) and self._access.is_signed_in(self.session)

    def _check_host(self) -> None:
        """Against DNS rebinding, in which another site points its own name at the sensor."""
        try:
            name = (urlsplit(f"//{_header('HTTP_HOST')}").hostname or "").removesuffix(".")
            local = "." not in name or name.endswith(LOCAL_ENDINGS)
            if not local and name not in map(str.lower, self._settings.names):
                ipaddress.ip_address(name)
        except ValueError:
            raise bottle.HTTPError(
                403, "use the sensor's .local name or its address, or add this name to web.names"
            ) from None


def add_headers() -> None:
    for name, value in HEADERS.items():
        bottle.response.set_header(name, value)


def _header(key: str) -> str:
    return bottle.request.environ.get(key, "")


def _has_token(tokens: Sequence[str]) -> bool:
    scheme, _, offered = _header("HTTP_AUTHORIZATION").partition(" ")
    known = any(hmac.compare_digest(offered.encode(), each.encode()) for each in tokens if each)
    return known and scheme.lower() == "bearer"


def _check_origin() -> None:
    origin = _header("HTTP_ORIGIN")
    foreign = origin and origin.partition("://")[2].lower() != _header("HTTP_HOST").lower()
    if foreign or not _header(PAGE_HEADER):
        raise bottle.HTTPError(403, "this request does not come from the sensor's own page")
