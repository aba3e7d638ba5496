// Chooses the view, and asks for the sensor's status every second.

import { accessView } from "./access.js";
import { get, known, sleep } from "./api.js";
import { fill, note } from "./dom.js";
import { historyView } from "./history.js";
import { showIncident } from "./incident.js";
import { events, setStatus } from "./live.js";
import { moreView } from "./more.js";
import { setupView } from "./setup.js";
import { statusView } from "./status.js";
import { sentence } from "./words.js";

const VIEWS = { "": statusView, history: historyView, setup: setupView, more: moreView };
const [view, tabs, lost] = ["view", "tabs", "lost"].map((id) => document.getElementById(id));
let draws = 0;

async function draw() {
  const [, name = "", part] = location.hash.split("/");
  const turn = ++draws;
  for (const tab of tabs.children) tab.setAttribute("aria-current", tab.hash === `#/${name}` && "page");
  let content;
  try {
    // Afresh, or a change made on another phone would be undone from this one.
    known.settings = await get("settings");
    content = await (Object.hasOwn(VIEWS, name) ? VIEWS[name] : statusView)(part);
  } catch (error) {
    content = note("bad", sentence(error.message));
  }
  if (turn === draws) fill(view, content);
}

async function navigate() {
  await draw();
  scrollTo(0, 0);
  view.focus({ preventScroll: true });
}

async function poll() {
  let status = null;
  try {
    status = await get("status");
  } catch (error) {
    if (error.status === 401) return location.reload();
  }
  // A screen that is saving expects the restart. Only an incident is news there.
  if (known.saving && /setup|more/.test(location.hash) && !status?.incidents.length) return;
  const back = status && !lost.hidden;
  lost.hidden = Boolean(status);
  if (status) document.title = `${status.sensor} – fallwatch`;
  known.lost = !status;
  setStatus(status);
  if (back && !location.hash.startsWith("#/setup")) draw();
}

async function start() {
  let access;
  while (!(access = await get("access").catch(() => null))) {
    lost.hidden = false;
    await sleep(2);
  }
  lost.hidden = true;
  if (!access.signed_in) return fill(view, accessView(access.claimed));
  tabs.hidden = false;
  events.addEventListener("status", showIncident);
  events.addEventListener("redraw", draw);
  addEventListener("hashchange", navigate);
  // A phone that wakes must not show what was true when it went to sleep.
  document.addEventListener("visibilitychange", () => (document.hidden ? setStatus(null) : poll()));
  draw();
  await poll();
  for (;;) {
    await sleep(1);
    if (!document.hidden) await poll();
  }
}

start();
