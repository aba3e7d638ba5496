// What has happened, newest first.

import { get, post } from "./api.js";
import { action, aside, card, fill, h, p } from "./dom.js";
import { redraw } from "./live.js";
import { plot } from "./plot.js";
import { KINDS, PAGE, STATES, when } from "./words.js";

const AT_A_TIME = 30;

export async function historyView() {
  const stories = new Map();
  for (const report of await get("history", 20)) {
    stories.set(report.id, [...(stories.get(report.id) ?? []), report]);
  }
  return [
    h("h1", {}, "History"),
    stories.size ? entries([...stories.values()]) : card(null, p("Nothing has happened yet.")),
  ];
}

function entries(stories) {
  const rest = stories.slice(AT_A_TIME);
  const more = h("div", {}, rest.length && action("Show older", () => fill(more, entries(rest))));
  return [stories.slice(0, AT_A_TIME).map(entry), more];
}

function entry(reports) {
  const [{ id, kind, state, started, text, not_a_fall: mistaken }] = reports;
  if (state === "notice") {
    const tone = kind === "problem" ? "warn" : "plain";
    return h(`article.card.entry.${tone}`, {}, h("small", {}, when(started)), h("div", {}, text));
  }
  const sensed = kind === "fall" || kind === "long_lie";
  const mark = () => post(`incidents/${id}/not_a_fall`, { by: PAGE }).then(redraw);
  return h(`article.card.entry.${kind === "drill" ? "drill" : mistaken ? "plain" : "bad"}`, {},
    h("small", {}, when(started)),
    h("h2", {}, `${KINDS[kind]}: ${mistaken ? "not a fall" : STATES[state].toLowerCase()}`),
    p(text),
    kind !== "drill" && whatWasSensed(id),
    sensed && !mistaken && action("This was not a fall", mark));
}

function whatWasSensed(id) {
  const place = h("div", {});
  const load = () => get(`traces/${id}`).then(plot, (error) => aside(`No plot: ${error.message}.`));
  const ontoggle = async () => fill(place, await load());
  return h("details", { ontoggle }, h("summary", {}, "What was sensed"), place);
}
