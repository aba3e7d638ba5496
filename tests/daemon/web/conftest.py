"""Chromium at the size of a phone. FALLWATCH_SCREENSHOTS names a folder for pictures of it."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from support.browser import launch
from support.waiting import PATIENCE_SECONDS


@pytest.fixture(scope="module")
def browser(needs_program):
    program = needs_program("chromium")
    expect.set_options(timeout=1000 * PATIENCE_SECONDS)
    with sync_playwright() as playwright:
        yield launch(playwright, program)


@pytest.fixture
def phone(browser):
    """The test fails if a script throws, or the page asks anything of another host."""
    size = {"width": 360, "height": 740}
    with browser.new_context(
        viewport=size, is_mobile=True, has_touch=True, locale="en-GB"
    ) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(1000 * PATIENCE_SECONDS)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
        yield page
        assert faults == []


@pytest.fixture
def look(phone):
    """`look(name)` checks that the screen fits a phone and that no markup was let in."""

    def check(name, whole=True):
        assert phone.evaluate("document.documentElement.scrollWidth") <= 360
        assert phone.locator("body b, body img:not(.qr)").count() == 0
        for button in phone.locator("button:visible").all():
            assert (button.bounding_box() or {"height": 44})["height"] >= 44
        if folder := os.environ.get("FALLWATCH_SCREENSHOTS"):
            phone.screenshot(path=Path(folder) / f"{name}.png", full_page=whole)

    return check
