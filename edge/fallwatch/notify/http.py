"""HTTP requests that go only to the address given: no redirects, and no address in an error."""

import base64
import contextlib
import functools
import http.client
import ssl
from collections.abc import Iterator, Mapping
from urllib.parse import quote, unquote, urlsplit

from fallwatch.notify.outbox import Undelivered

TIMEOUT_SECONDS = 10


@functools.cache
def tls_context(verify: bool) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def basic_authorization(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def cause_of(error: BaseException) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return "its certificate is not trusted, or the sensor's clock is wrong"
    if isinstance(error, TimeoutError):
        return "it does not answer"
    if isinstance(error, OSError) and not isinstance(error, ssl.SSLError) and error.strerror:
        return error.strerror.lower()
    return f"the connection failed ({type(error).__name__})"


@contextlib.contextmanager
def request(
    url: str,
    body: bytes | None = None,
    headers: Mapping[str, str] | None = None,
    timeout: float = TIMEOUT_SECONDS,
    verify: bool = True,
) -> Iterator[http.client.HTTPResponse]:
    """POSTs `body`, or GETs. Anything but a 2xx answer raises Undelivered."""
    parts = urlsplit(url)
    sent = {"User-Agent": "fallwatch", **(headers or {})}
    if parts.username:
        login = unquote(parts.username), unquote(parts.password or "")
        sent["Authorization"] = basic_authorization(*login)
    path = quote(parts._replace(scheme="", netloc="", fragment="").geturl(), "!$%&'()*+,/:;=?@[]")
    host = parts.netloc.rpartition("@")[2]
    try:
        connection = (
            http.client.HTTPSConnection(host, timeout=timeout, context=tls_context(verify))
            if parts.scheme == "https"
            else http.client.HTTPConnection(host, timeout=timeout)
        )
        with contextlib.closing(connection):
            path = path if path.startswith("/") else f"/{path}"
            connection.request("GET" if body is None else "POST", path, body, sent)
            with connection.getresponse() as response:
                if not 200 <= response.status < 300:
                    busy = response.status in (408, 429, 502, 503, 504)
                    raise Undelivered(f"it answers HTTP {response.status}", refused=not busy)
                yield response
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Undelivered(cause_of(error)) from None
