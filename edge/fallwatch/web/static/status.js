// The first screen: is it watching, can it hear and see, can it reach someone.

import { known } from "./api.js";
import { action, card, fact, h, list, note, p, row } from "./dom.js";
import { drillAnswers, drillGaps } from "./drill.js";
import { command, following } from "./live.js";
import { TROUBLE, days, sentence, when } from "./words.js";

const PAUSES = { "15 min": 15, "1 h": 60, "2 h": 120 };

export async function statusView() {
  const answers = await drillAnswers();
  return [
    following((status) => ({ ...status, posture: null }), (status) =>
      status ? summary(status, answers) : noStatus()),
    following((status) => !status.pause_minutes, (canPause) => canPause && pause()),
  ];
}

function noStatus() {
  if (!known.lost) return banner("plain", "", "Asking the sensor…");
  return [
    banner("bad", "", "No answer", "It may not be watching."),
    card("What to check", list(
      "Is this phone on the home’s Wi-Fi?",
      "Has the sensor got power?",
      "If so, unplug it, plug it in, and wait two minutes.")),
  ];
}

function banner(tone, room, title, detail) {
  return h(`header.banner.${tone}`, { role: "status" }, p(room), h("h1", {}, title), p(detail));
}

function summary(status, answers) {
  const [drill] = answers;
  const senses = [hearing(status), seeing(status), reach(status)];
  const troubled = status.problems.length || senses.some(([tone]) => ["bad", "warn"].includes(tone));
  const todo = [...status.gaps.map(sentence), ...drillGaps(answers)];
  const [tone, ...words] = headline(status, troubled, todo);
  return [
    banner(tone, status.sensor, ...words),
    status.pause_minutes && action("Start watching again", () => command("resume"), { style: "primary" }),
    card(null, senses.map((each) => fact(...each))),
    status.problems.map((problem) => note("bad", problem)),
    todo.length && card("Still to do",
      todo.map((gap) => note("warn", gap)),
      h("a.button.primary", { href: status.gaps.length ? "#/setup" : "#/setup/drill" }, "Go to set-up")),
    card(null,
      fact("plain", "Last activity", status.last_activity ? when(status.last_activity) : "None since it started"),
      drill && fact("good", "Last drill", `${when(drill.time)}, answered by ${drill.by}`),
      status.away_days && fact("plain", "Away", `For ${days(status.away_days)}`)),
  ];
}

function headline(status, troubled, todo) {
  if (status.pause_minutes) {
    return ["warn", "Paused", `It will not notice a fall for ${status.pause_minutes} min.`];
  }
  if (!status.watching) return ["bad", "Not watching", "It would not notice a fall."];
  if (status.targets.every((target) => target.fault)) {
    return ["bad", "Cannot call for help", "It would notice a fall, but nobody would be told."];
  }
  if (troubled) return ["warn", "Watching, with a problem"];
  return ["good", "Watching", todo.length ? "The set-up is not finished." : "Everything works."];
}

function sense(status, condition, device, verb, name) {
  if (!device.enabled) return ["plain", `Does not ${verb}`, `The ${name} is switched off.`];
  if (status.pause_minutes) return ["plain", `Does not ${verb}`, `The ${name} is off for the pause.`];
  if (condition === "ok") return ["good", `Can ${verb}`, `The ${name} works.`];
  return [condition === "dark" ? "warn" : "bad", `Cannot ${verb}`, TROUBLE[condition]];
}

export const hearing = (status) =>
  sense(status, status.hearing, known.settings.microphone, "hear", "microphone");
export const seeing = (status) => sense(status, status.seeing, known.settings.camera, "see", "camera");

function reach({ targets }) {
  const names = (some) => some.map((target) => target.name).join(", ");
  const failing = targets.filter((target) => target.fault);
  if (!targets.length) return ["bad", "Has nobody to call", "Add a contact in the set-up."];
  if (!failing.length) return ["good", "Has someone to call", names(targets)];
  const causes = failing.map((target) => `${target.name}: ${target.fault}.`).join(" ");
  return failing.length < targets.length
    ? ["warn", "Cannot reach everyone", causes]
    : ["bad", "Cannot reach anyone", causes];
}

function pause() {
  return card("Pause for privacy",
    h("small", {}, "The microphone and camera go off, and contacts are told. It ends by itself."),
    row(Object.entries(PAUSES).map(([label, minutes]) => action(label, () => command("pause", { minutes })))));
}
