"""How long a phone waits for the page's status, with a full history.

The yardstick is a bare page that fetches one line of JSON, in the same Chromium.
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from bench_daemon import fill_history

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.browser import launch
from support.sensor import TOKEN, Sensor

ROUNDS = 7
# A Pi on a busy Wi-Fi network.
NETWORK = {"offline": False, "latency": 50, "downloadThroughput": 1e6, "uploadThroughput": 1e6}
NOTE_WHEN_SHOWN = """new MutationObserver(() => {
  if (document.querySelector(".fact")) window.shownAt ??= performance.now();
}).observe(document, { childList: true, subtree: true });"""
BARE = "fetch('/api/v1/access').then(() => (window.shownAt = performance.now()))"


def visits(browser: Browser, url: str, script: str) -> list[float]:
    """Milliseconds of a first visit and of a second, and the kilobytes of the first."""
    with browser.new_context(extra_http_headers={"Authorization": f"Bearer {TOKEN}"}) as context:
        context.add_init_script(script)
        page, times, sizes = context.new_page(), [], []
        session = context.new_cdp_session(page)
        session.send("Network.enable")
        session.send("Network.emulateNetworkConditions", NETWORK)
        for _ in range(2):
            page.goto(url)
            times.append(page.wait_for_function("() => window.shownAt").json_value())
            sizes.append(
                page.evaluate("performance.getEntries().map(each => each.transferSize ?? 0)")
            )
        return [*times, sum(sizes[0]) / 1000]


def main() -> None:
    if not (program := shutil.which("chromium")):
        print("The page is not timed: chromium is not installed.")
        return
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        (state := Path(folder) / "state").mkdir()
        fill_history(state)
        sensor, browser = Sensor(Path(folder)).start(), launch(playwright, program)
        url = f"http://127.0.0.1:{sensor.port}/"
        try:
            rows = [
                visits(browser, url, NOTE_WHEN_SHOWN) + visits(browser, f"{url}api/v1/access", BARE)
                for _ in range(ROUNDS)
            ]
        finally:
            sensor.kill()
    first, again, size, bare, *_ = map(statistics.median, zip(*rows, strict=True))
    print(f"Until the status shows, at {NETWORK['latency']} ms a request (bare {bare:.0f} ms):")
    print(f"  first visit  {first:4.0f} ms {first / bare:4.1f}x  {size:.0f} kB")
    print(f"  next visit   {again:4.0f} ms {again / bare:4.1f}x")


if __name__ == "__main__":
    main()
