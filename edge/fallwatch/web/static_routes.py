"""The page's own files. Their address changes with their content, so a phone can keep them."""

import hashlib
from pathlib import Path

import bottle

from fallwatch.web.guard import STATIC

FILES = Path(__file__).parent / "static"
# Stated, since guessing them reads the system's whole table of types into memory.
TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
FOR_GOOD = {"Cache-Control": "max-age=31536000, immutable"}


def add_routes(app: bottle.Bottle) -> None:
    paths = sorted(path for path in FILES.iterdir() if path.suffix in TYPES)
    current = hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]
    # Named at once, or each import would cost a round trip.
    preloads = (
        f'<link rel="modulepreload" href="static/{path.name}">' for path in FILES.glob("*.js")
    )
    page = (
        (FILES / "index.html").read_text("utf-8").replace("</head>", f"{''.join(preloads)}</head>")
    )
    page = page.replace('"static/', f'"static/{current}/')

    @app.get("/")
    def index() -> str:
        bottle.response.set_header("Cache-Control", "no-cache")
        return page

    @app.get(rf"{STATIC}<version>/<name:re:[a-z]+\.(?:css|js|svg)>")
    def static(version: str, name: str) -> bottle.HTTPResponse:
        return bottle.static_file(name, FILES, TYPES[Path(name).suffix], headers=FOR_GOOD)
