"""The sounds that were marked as not a fall."""

import bottle

from fallwatch.web.replies import PREFIX, SlowWork, reply
from fallwatch.web.sensor import Sensor


def add_routes(app: bottle.Bottle, sensor: Sensor, slow_work: SlowWork) -> None:
    @app.get(f"{PREFIX}/learnt")
    def sounds() -> bytes:
        return reply(sensor.learnt.sounds())

    @app.post(f"{PREFIX}/learnt/forget")
    @app.post(f"{PREFIX}/learnt/<incident_id>/forget")
    def forget(incident_id: str | None = None) -> bytes:
        try:
            with slow_work():
                found = sensor.learnt.forget(incident_id)
        except OSError as error:
            raise bottle.HTTPError(507, f"nothing was forgotten: {error.strerror}") from None
        if incident_id and not found:
            raise bottle.HTTPError(404, "no sound is kept for this incident")
        return sounds()
