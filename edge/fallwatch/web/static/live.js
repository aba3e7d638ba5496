// Keeps what is on the screen current.

import { get, known, post, save, sleep } from "./api.js";
import { action, fill, h } from "./dom.js";
import { PAGE } from "./words.js";

const GLIMPSE_SECONDS = 0.25;

export const events = new EventTarget();
export const redraw = () => events.dispatchEvent(new Event("redraw"));

export function setStatus(status) {
  known.status = status;
  events.dispatchEvent(new Event("status"));
}

export async function command(name, details) {
  setStatus(await post(`commands/${name}`, { by: PAGE, ...details }));
}

/** An element drawn from `pick(status)`. It is redrawn only on a change, so no tap is lost. */
export function following(pick, draw) {
  const element = h("div", {});
  let shown;
  const update = () => {
    if (shown && !element.isConnected) return events.removeEventListener("status", update);
    const picked = known.status && pick(known.status);
    const key = JSON.stringify([picked, known.lost]);
    if (key !== shown) fill(element, draw(picked));
    shown = key;
  };
  events.addEventListener("status", update);
  update();
  return element;
}

/** Calls `show` with the level and the outline, for as long as `element` is on the page. */
export async function glimpses(element, show) {
  do {
    if (!document.hidden) show(await get("live").catch(() => ({ level: null, outline: [] })));
    await sleep(GLIMPSE_SECONDS);
  } while (element.isConnected);
}

export function saving(label, work, style) {
  return action(label, work, { style, busy: "Saving. The sensor starts again in a few seconds…" });
}

/** Saving restarts the sensor, so it is skipped if `change` holds nothing new. */
export async function saveIfChanged(change) {
  if (change && !isWithin(change, known.settings)) await save(change);
}

function isWithin(part, whole) {
  if (typeof part !== "object" || !whole) return part === whole;
  if (Array.isArray(part) && part.length !== whole.length) return false;
  return Object.entries(part).every(([key, value]) => isWithin(value, whole[key]));
}
