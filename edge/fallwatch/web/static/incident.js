// An open incident fills the screen.

import { get, known, post, sleep } from "./api.js";
import { cameraView } from "./camera.js";
import { action, fill, h, p } from "./dom.js";
import { following, redraw, setStatus } from "./live.js";
import { KINDS, PAGE, STATES } from "./words.js";

const [screen, page] = ["incident", "page"].map((id) => document.getElementById(id));
// The screen appears under a finger, and its buttons move: a stray tap must not close an alarm.
const STEADY_SECONDS = 1;
let shown = null;

export function showIncident() {
  // If the sensor stops answering, the alarm stays on the screen.
  if (!known.status) return;
  const { incidents } = known.status;
  const report = incidents.findLast(({ kind }) => kind !== "drill") ?? incidents.at(-1);
  const key = report ? JSON.stringify([report.id, report.revision, Boolean(known.settings)]) : null;
  if (key === shown) return;
  shown = key;
  screen.hidden = !report;
  page.inert = Boolean(report);
  fill(screen, report && incidentView(report));
  if (!report) return redraw();
  screen.className = report.kind === "drill" ? "drill" : report.state === "alarm" ? "bad" : "warn";
  screen.focus();
  const view = screen.firstChild;
  view.classList.add("unsteady");
  sleep(STEADY_SECONDS).then(() => view.classList.remove("unsteady"));
}

function incidentView({ id, sensor, kind, state, text }) {
  const answer = (name) => async () => {
    await post(`incidents/${id}/${name}`, { by: PAGE });
    setStatus(await get("status"));
  };
  const large = (name, label, meaning) =>
    action([label, h("small", {}, meaning)], answer(name), { style: "large" });
  const drill = kind === "drill";
  const { phone, entry_notes: entry } = known.settings ?? {};
  const title = kind === "fall" && state === "suspected" ? "Possible fall" : KINDS[kind];
  return h("div", {},
    p(sensor),
    h("h1", { id: "incident-title" }, title),
    h("h2", {}, STATES[state]),
    p(text),
    drill && state === "alarm" && p(h("strong", {}, "Acknowledge it on the locked phone, not here.")),
    following((status) => status.targets.filter((target) => target.fault), (failing) =>
      failing?.map(({ name, fault }) => h("p.note.bad", {}, `Cannot send to ${name}: ${fault}.`))),
    state !== "acknowledged" && large("acknowledge", "Acknowledge", drill ? "Without testing a phone" : "I am dealing with it"),
    large("resolve", "Resolve", drill ? "End the test" : "They are safe now"),
    !drill && [
      large("cancel", "I am fine", "I am the one in the room"),
      phone && h("a.button", { href: `tel:${phone.replace(/[^\d+]/g, "")}` }, `Phone ${phone}`),
      entry && p(h("strong", {}, "Getting in: "), entry),
      lookButton(),
      kind !== "help" && action("This was not a fall", answer("not_a_fall")),
    ]);
}

function lookButton() {
  const place = h("div", {}, action("Look at the room", () => fill(place, cameraView().element)));
  return place;
}
