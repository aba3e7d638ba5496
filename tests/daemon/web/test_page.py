import json
import re
import shutil
import subprocess
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from fallwatch.capture.signals import FRAME_RATE, SAMPLE_RATE, Frame
from fallwatch.config import load_config
from fallwatch.demo.scene import scene
from fallwatch.models.bundle import SHIPPED_MODEL
from support.media import write_media
from support.sensor import FALLWATCH, TOKEN
from support.visitor import PASSWORD, Visitor, code_of
from support.waiting import listening, wait_until

ROOM = "<b>Mum's</b> room"
CONTACT = "<img src=x> Ann"
# Presses a button, and gives the id of what a second tap would hit as soon as the screen changes.
SECOND_TAP = """(button) => new Promise((done) => {
  const { x, y, width, height } = button.getBoundingClientRect();
  const hit = () => done(document.elementFromPoint(x + width / 2, y + height / 2).id);
  new MutationObserver(hit).observe(document.querySelector("#incident"), { childList: true });
  button.click();
})"""


@pytest.fixture
def walk(tmp_path):
    """Someone walks to and fro, and does not fall."""
    pictures = [item.picture for item in scene() if isinstance(item, Frame)][: 5 * FRAME_RATE]
    pictures = (pictures + pictures[::-1]) * 3
    hiss = np.random.default_rng(0).normal(0, 0.01, len(pictures) * SAMPLE_RATE // FRAME_RATE)
    return write_media(tmp_path / "walk.mp4", pictures=pictures, sound=hiss)


def press(phone, name):
    phone.get_by_role("button", name=name).tap()


def shows(phone, text):
    expect(phone.get_by_text(text).filter(visible=True).first).to_be_visible()


def go_on(phone, title):
    press(phone, "Next")
    expect(phone.get_by_role("heading", level=1)).to_have_text(title)


def wait_for_outline(phone):
    is_green = "(d) => d.some((v, i) => i % 4 == 1 && v - d[i - 1] > 100)"
    pixels = "c.getContext('2d').getImageData(0, 0, c.width, c.height).data"
    wait_until(lambda: phone.locator("canvas").evaluate(f"(c) => ({is_green})({pixels})"))


def test_from_the_first_visit_to_an_acknowledged_drill(
    phone, look, make_sensor, walk, ntfy, receiver, pulse, needs_program
):
    needs_program("espeak-ng")
    sensor = make_sensor(replay=walk, speaker={"enabled": True}, env=pulse.env).start()
    phone.goto(f"http://127.0.0.1:{sensor.port}/")
    phone.get_by_label("One-time code").fill("1234")
    phone.get_by_label("Show it").check()
    phone.get_by_label("Choose a password").fill(PASSWORD)
    press(phone, "Continue")
    shows(phone, "That is not the code.")
    look("01-claim")
    phone.get_by_label("One-time code").fill(code_of(sensor))
    phone.get_by_label("Choose a password").press("Enter")

    phone.get_by_label("Room").fill(ROOM)
    phone.get_by_label("How to get in").fill("The key is at number 12.")
    look("02-room")
    go_on(phone, "Microphone and speaker")
    phone.get_by_role("combobox", name="Speaker").select_option("USB_Mic")
    wait_until(lambda: -50 < phone.locator("meter").evaluate("meter => meter.value") < -30)
    shows(phone, "Can hear")
    look("03-sound")

    go_on(phone, "Aim the camera")
    assert phone.get_by_text("Cannot see").count() == 0  # although saving restarted the camera
    wait_for_outline(phone)
    look("04-camera")
    go_on(phone, "Mark beds and screens")
    press(phone, "Show a real picture")
    shows(phone, "A real picture, for")
    phone.locator("canvas").scroll_into_view_if_needed()
    box = phone.locator("canvas").bounding_box()
    phone.mouse.move(box["x"] + 0.95 * box["width"], box["y"] + 0.6 * box["height"])
    phone.mouse.down()
    phone.mouse.move(box["x"] + 0.7 * box["width"], box["y"] + 0.3 * box["height"])
    phone.mouse.up()
    shows(phone, "Remove: Bed")
    look("05-zones")

    go_on(phone, "Who to call")
    wait_until((sensor.folder / "state" / "view.json").exists)
    phone.get_by_label("Name").fill(CONTACT)
    phone.get_by_label("Alert them through").select_option("own")
    phone.get_by_label("Server", exact=True).fill(f"http://{ntfy.address}")
    press(phone, "Make a code")
    topic = phone.locator("code").inner_text()
    picture = cv2.imdecode(np.frombuffer(phone.locator(".qr").screenshot(), np.uint8), 0)
    scanned = cv2.QRCodeDetectorAruco().detectAndDecode(cv2.resize(picture, None, fx=2, fy=2))[0]
    assert scanned == f"ntfy://{ntfy.address}/{topic}?secure=false"
    look("06-contact")
    press(phone, "Save this contact")
    shows(phone, f"1. {CONTACT}")
    look("07-contacts")

    go_on(phone, "An outside watcher")
    phone.get_by_label("Ping URL").fill("not a URL")
    press(phone, "Next")
    shows(phone, "The address must start with http")
    look("08-watcher")
    phone.get_by_label("Ping URL").fill(receiver.url)
    go_on(phone, "With the lights off")
    wait_until(lambda: receiver.requests)
    shows(phone, "Can see")
    look("09-dark")
    go_on(phone, "Lie on the floor")
    shows(phone, "Sees someone upright")
    look("10-floor")

    go_on(phone, "Run a drill")
    shows(phone, "Has not answered a drill yet")
    press(phone, "Start the drill now")
    shows(phone, "Acknowledge it on the locked phone")
    look("11-drill", whole=False)
    (message,) = wait_until(lambda: [each for each in ntfy.messages(topic) if "actions" in each])
    assert message["title"].startswith(ROOM) and "number 12" in message["message"]
    ntfy.press(message, "Acknowledge")
    shows(phone, "Someone has answered")
    press(phone, "Resolve")
    shows(phone, "Acknowledged a drill on")
    look("12-drill-over")
    press(phone, "Finish")
    shows(phone, "Everything works.")
    shows(phone, ROOM)
    look("13-status")
    phone.get_by_role("link", name="History").tap()
    shows(phone, "Test alarm: resolved")
    look("14-history")

    config = load_config(sensor.config)
    (bed,) = config.zones
    assert (bed.left, bed.top, bed.right, bed.bottom) == pytest.approx(
        (0.7, 0.3, 0.95, 0.6), abs=0.01
    )
    assert (config.name, config.speaker.device, bed.kind) == (ROOM, "USB_Mic", "rest")


def test_daily_use(phone, look, make_sensor, receiver, tmp_path):
    marked = {"started": "2027-01-02T14:32:10+00:00", "signature": "AAAA", "marked": True}
    (tmp_path / "state").mkdir()
    (tmp_path / "state" / "signatures.json").write_text(
        json.dumps({"incidents": [{"id": each, **marked} for each in "abc"]})
    )
    sensor = make_sensor(name=ROOM, phone="01632 960123", confirm_seconds=600).start()
    Visitor(sensor).claim()
    phone.goto(f"http://127.0.0.1:{sensor.port}/")
    phone.get_by_label("Password").fill(PASSWORD)
    look("20-sign-in")
    press(phone, "Sign in")
    shows(phone, "Cannot call for help")
    look("21-nobody")
    Visitor(sensor, {"Authorization": f"Bearer {TOKEN}"}).save(
        contacts=[{"name": CONTACT, "url": f"json://127.0.0.1:{receiver.port}"}]
    )
    shows(phone, "Has someone to call")
    sensor.wait_for(watching=True)
    sensor.detect({"seeing": "dark", "posture": "on_floor"})
    shows(phone, "The room is too dark.")
    look("22-dark")
    phone.evaluate("location.hash = '#/setup/floor'")
    shows(phone, "Sees someone on the floor")
    sensor.detect({"seeing": "ok", "posture": "upright"})

    sensor.detect("fall")
    shows(phone, "Possible fall")
    assert phone.locator("#incident").bounding_box() == {
        "x": 0,
        "y": 0,
        "width": 360,
        "height": 740,
    }
    for name in ("Acknowledge", "Resolve", "I am fine"):
        expect(phone.get_by_role("button", name=name)).to_be_in_viewport(ratio=1)
    look("23-suspected", whole=False)
    button = phone.get_by_role("button", name="Acknowledge")
    expect(phone.locator(".unsteady")).to_have_count(0)
    assert button.evaluate(SECOND_TAP) == "incident"  # and not Resolve, which has moved there
    press(phone, "I am fine")
    phone.get_by_role("link", name="History").tap()
    press(phone, "This was not a fall")
    shows(phone, "Fall: not a fall")

    phone.get_by_role("link", name="Status").tap()
    press(phone, "15 min")
    shows(phone, "will not notice a fall for 15 min")
    look("24-paused")
    press(phone, "Start watching again")

    phone.get_by_role("link", name="More").tap()
    phone.get_by_label("Finds more falls").check()
    press(phone, "Save sensitivity")
    shows(phone, "Saved.")
    assert load_config(sensor.config).sensitivity == "high"
    phone.get_by_label("A model of your own").set_input_files(
        shutil.make_archive(tmp_path / "model", "zip", SHIPPED_MODEL)
    )
    press(phone, "Upload and switch")
    shows(phone, "It runs an uploaded model.")
    look("25-more")
    phone.get_by_role("button", name="Forget this one").first.tap()
    expect(phone.get_by_text("heard by an earlier model")).to_have_count(2)
    assert [each["id"] for each in sensor.api("learnt")[1]] == ["b", "a"]
    assert sensor.api("learnt/c/forget", {})[0] == 404
    press(phone, "Forget all")
    shows(phone, "None yet.")

    phone.get_by_role("link", name="Status").tap()
    shows(phone, "Can see")
    sensor.kill()
    shows(phone, "The sensor does not answer.")
    shows(phone, "Has the sensor got power?")
    expect(phone.get_by_text("Can see")).to_have_count(0)
    look("26-lost", whole=False)


def test_the_demo_prints_the_address_and_shows_its_incident_there(phone, look):
    command = [*FALLWATCH, "demo", "--linger", "60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            line = next(line for line in demo.stdout if "page:" in line)
            address, port = re.search(r"http://127.0.0.1:(\d+)/\S+", line).group(0, 1)
            wait_until(lambda: listening(int(port)))
            phone.goto(address)
            shows(phone, "Calling for help")
            look("30-alarm", whole=False)
            token = {"Authorization": f"Bearer {address.partition('#token=')[2]}"}
            visitor = Visitor(SimpleNamespace(port=int(port)), token)
            (incident,) = visitor.get("status")[1]["incidents"]
            wait_until(lambda: visitor.get(f"traces/{incident['id']}")[0] == 200)
            moments = visitor.get(f"traces/{incident['id']}")[1]
            assert max(chance for *_, chance in moments) > 0.5
            press(phone, "Acknowledge")
            shows(phone, "Someone has answered")
            phone.evaluate("location.hash = '#/history'")
            press(phone, "Resolve")
            phone.get_by_text("What was sensed").tap()
            expect(phone.locator(".curve")).to_have_count(3)
            look("31-plot")
            assert demo.wait(20) == 0
        finally:
            demo.kill()
