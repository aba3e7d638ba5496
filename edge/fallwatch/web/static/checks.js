// The set-up's last steps, which try the sensor in its own room.

import { get, known } from "./api.js";
import { cameraView } from "./camera.js";
import { liveFact } from "./devices.js";
import { action, aside, card, fact, list, note, p } from "./dom.js";
import { command, seeing } from "./status.js";
import { PAGE, answeredDrill, when } from "./words.js";

const POSTURES = {
  unknown: ["plain", "Sees nobody", "Walk into view."],
  upright: ["plain", "Sees someone upright", "Now lie down slowly."],
  low: ["warn", "Sees someone low down", "Lie flat and keep still."],
  on_floor: ["good", "Sees someone on the floor", "This spot is covered."],
};

export function darkStep() {
  return {
    content: [
      p("Many falls happen at night. Close the curtains, switch every light off, and walk about."),
      card(null, liveFact(seeing)),
      cameraView().element,
      aside("If it cannot see, or your outline does not show, it needs an infrared lamp or a night light. ",
        "In the dark it has only sound, and misses many more falls."),
    ],
  };
}

export function floorStep() {
  return {
    content: [
      p("With the lights on, walk in and lie down slowly where a fall is likely. Wait until it shows here. ",
        "Try beside the bed and in the far corner too."),
      card(null, liveFact((status) => POSTURES[status.posture])),
      cameraView(known.settings.zones).element,
      note("warn", "Never fall on purpose. If it asks whether you are all right, press “I am fine”."),
    ],
  };
}

export async function drillStep() {
  const history = await get("history", 20);
  const latest = history.find(({ kind }) => kind === "drill");
  return {
    content: [
      p("An alarm is only as good as the phone that rings."),
      list(
        "On each contact’s phone, let ntfy pass Do Not Disturb.",
        "Lock the phone and set it as it is at night.",
        "Start the drill. When the phone rings, tap Acknowledge in the notification."),
      latest && card(null, outcome(history.filter(({ id }) => id === latest.id))),
      action("Start the drill", () => command("drill"), { style: !latest && "primary" }),
      aside("It is marked as a test, and goes to each contact in turn until one answers."),
    ],
  };
}

function outcome(reports) {
  const answered = answeredDrill(reports);
  if (answered) return fact("good", `${answered.by} acknowledged the drill`, when(answered.time));
  const here = reports.some(({ state, by }) => state === "acknowledged" && by === PAGE);
  return fact("warn", here ? "Acknowledged only on this page" : "Nobody acknowledged the drill",
    "That does not show that a phone rings. Try again.");
}
