"""The latest reports."""

from fallwatch.alarm.terms import NOTICE, Report
from fallwatch.notify.store import Store

PREFIX = "history/"
# Of incidents' reports, and as many again of notices, so that neither crowds the other out.
MOST_REPORTS = 1000


class History:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, report: Report) -> None:
        sort = "notice" if report.state == NOTICE else "incident"
        keys = self._store.keys(PREFIX)
        serial = int(keys[-1].split("/")[1]) + 1 if keys else 0
        self._store.put(f"{PREFIX}{serial:012}/{sort}", report)
        for key in [key for key in keys if key.endswith(sort)][: 1 - MOST_REPORTS]:
            self._store.delete(key)

    def reports(self) -> list[Report]:
        """Newest first. Any thread may ask."""
        found = (self._store.get(key, Report) for key in reversed(self._store.keys(PREFIX)))
        return [report for report in found if report]

    def latest(self, incident_id: str) -> Report | None:
        reports = (each for each in self.reports() if each.state != NOTICE)
        return next((report for report in reports if report.id == incident_id), None)
