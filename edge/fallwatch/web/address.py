"""Where the page is, for people and for Avahi, which announces it by mDNS."""

import contextlib
import ipaddress
import socket
import subprocess
from pathlib import Path

from fallwatch.config import Web

EVERYWHERE = ("0.0.0.0", "::")
# It names no room and no person: everyone on the network can read it.
AVAHI_SERVICE = """\
<?xml version="1.0" standalone="no"?>
<!DOCTYPE service-group SYSTEM "avahi-service.dtd">
<service-group>
  <name replace-wildcards="yes">fallwatch on %h</name>
  <service>
    <type>_http._tcp</type>
    <port>{port}</port>
    <txt-record>path=/</txt-record>
  </service>
</service-group>
"""


def page_address(web: Web) -> str:
    host = f"{socket.gethostname().partition('.')[0]}.local" if web.host in EVERYWHERE else web.host
    return f"http://{f'[{host}]' if ':' in host else host}:{web.port}/"


def numeric_addresses(web: Web) -> list[str]:
    """For phones that cannot look up a .local name."""
    if web.host not in EVERYWHERE:
        return []
    found = subprocess.run(["hostname", "-I"], capture_output=True, text=True).stdout.split()
    return [f"http://{address}:{web.port}/" for address in found if ":" not in address]


def announce(web: Web, avahi_services: Path) -> None:
    record = avahi_services / "fallwatch.service"
    if not web.enabled or _is_loopback(web.host):
        record.unlink(missing_ok=True)
        return
    text = AVAHI_SERVICE.format(port=web.port)
    if not record.exists() or record.read_text() != text:
        record.write_text(text)


def _is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
