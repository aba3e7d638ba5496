"""The API of the daemon on this board, for commands such as `drill`."""

from pathlib import Path

import msgspec

from fallwatch.config import Config
from fallwatch.daemon.state_dir import IDENTITY, Identity, read_json
from fallwatch.errors import InputError
from fallwatch.notify.http import request
from fallwatch.notify.outbox import Undelivered
from fallwatch.web.replies import PREFIX


def ask_daemon[T](config: Config, path: str, kind: type[T], body: bytes | None = None) -> T:
    """GETs, or POSTs `body`. Raises InputError if no daemon answers."""
    if not config.web.enabled:
        raise InputError("web.enabled: the API is off, so the running sensor cannot be reached")
    file = Path(config.state_dir) / IDENTITY
    identity = read_json(file, Identity)
    if not (token := config.web.token or (identity and identity.token)):
        raise InputError(f"{file}: cannot be read; start the sensor, and run this as its user")
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(config.web.host, config.web.host)
    address = f"[{host}]:{config.web.port}" if ":" in host else f"{host}:{config.web.port}"
    try:
        with request(
            f"http://{address}{PREFIX}/{path}", body, {"Authorization": f"Bearer {token}"}
        ) as answer:
            return msgspec.json.decode(answer.read(), type=kind)
    except Undelivered as error:
        raise InputError(f"{address}: is the sensor running? {error}") from None
