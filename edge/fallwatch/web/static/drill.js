// The drill, and what past drills show about each contact's phone.

import { get, known, post } from "./api.js";
import { action, aside, card, fact, list, p } from "./dom.js";
import { command } from "./live.js";
import { PAGE, when } from "./words.js";

const LOCKING_SECONDS = 15;

/** Reports of drills acknowledged from somewhere other than this page, newest first. */
export async function drillAnswers() {
  const reports = await get("history?kind=drill", 20);
  return reports.filter(({ state, by }) => state === "acknowledged" && by !== PAGE);
}

/** [name, latest answer] of each contact whose notification has buttons. */
function byContact(answers) {
  const able = known.settings.contacts.filter((contact) => contact.can_answer);
  return able.map(({ name }) => [name, answers.find(({ by }) => by === name)]);
}

export function drillGaps(answers) {
  if (!answers.length) return ["No contact has answered a drill yet."];
  const untried = byContact(answers).filter(([, answer]) => !answer);
  return untried.map(([name]) => `${name} has not answered a drill yet.`);
}

export async function drillStep() {
  const answers = await drillAnswers();
  const { contacts, escalate_seconds: wait } = known.settings;
  const phones = byContact(answers).map(([name, answer]) => answer
    ? fact("good", name, `Acknowledged a drill on ${when(answer.time)}`)
    : fact("warn", name, "Has not answered a drill yet"));
  const later = async () => {
    await post("drill-later", { by: PAGE, seconds: LOCKING_SECONDS });
    return "Lock this phone now.";
  };
  return {
    content: [
      p("An alarm is only as good as the phone that rings."),
      list(
        ["Let ntfy ring at night.",
          aside("Android: in its settings, switch on “Keep alerting for highest priority”."),
          aside("iPhone: allow it in each Focus. It may not ring while the phone is on silent.")],
        "Lock the phone and set it as it is at night.",
        "Start the drill. When the phone rings, tap Acknowledge in the notification."),
      phones.length && card(null, phones),
      action("Start the drill now", () => command("drill"), { style: drillGaps(answers).length && "primary" }),
      action(`Start in ${LOCKING_SECONDS} s, to lock this phone`, later),
      aside("It is marked as a test. ", contacts.length > 1 &&
        `To try a later contact, let those before it ring: the next is called after ${wait} seconds.`),
    ],
  };
}
