"""The page, the JSON API and the metrics, as one WSGI app."""

from collections.abc import Sequence
from pathlib import Path

import bottle

from fallwatch.errors import InputError
from fallwatch.web import (
    access_routes,
    alarm_routes,
    learnt_routes,
    live_routes,
    metrics,
    model_routes,
    settings_routes,
    static_routes,
)
from fallwatch.web.access import Access
from fallwatch.web.guard import METRICS, Guard, add_headers
from fallwatch.web.replies import SlowWork, overview_of, reply
from fallwatch.web.sensor import Sensor


def make_app(sensor: Sensor, tokens: Sequence[str]) -> bottle.Bottle:
    """Each of `tokens` opens everything."""
    app = bottle.Bottle()
    app.default_error_handler = _explain
    access = Access(Path(sensor.config.state_dir))
    guard, slow_work = Guard(sensor.config.web, tokens, access), SlowWork()
    app.add_hook("before_request", guard.admit)
    app.add_hook("after_request", add_headers)

    @app.get(METRICS)
    def expose() -> str:
        bottle.response.content_type = metrics.CONTENT_TYPE
        return metrics.exposition(overview_of(sensor))

    static_routes.add_routes(app)
    alarm_routes.add_routes(app, sensor)
    access_routes.add_routes(app, sensor, access, guard, slow_work)
    learnt_routes.add_routes(app, sensor, slow_work)
    live_routes.add_routes(app, sensor, slow_work)
    settings_routes.add_routes(app, sensor, slow_work)
    model_routes.add_routes(app, sensor, slow_work)
    return app


def _explain(error: bottle.HTTPError) -> bytes:
    known = isinstance(error.exception, InputError)
    return reply({"error": str(error.exception) if known else error.body})
