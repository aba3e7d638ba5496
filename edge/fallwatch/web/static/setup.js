// The guided set-up. A step gives its `content` and, if it edits settings, the `change` it holds.

import { darkStep, floorStep } from "./checks.js";
import { contactsStep, watcherStep } from "./contacts.js";
import { cameraStep, roomStep, soundStep, zonesStep } from "./devices.js";
import { aside, h, row } from "./dom.js";
import { drillStep } from "./drill.js";
import { saveIfChanged, saving } from "./live.js";

const STEPS = [
  ["room", "Name the room", roomStep],
  ["sound", "Microphone and speaker", soundStep],
  ["camera", "Aim the camera", cameraStep],
  ["zones", "Mark beds and screens", zonesStep],
  ["contacts", "Who to call", contactsStep],
  ["watcher", "An outside watcher", watcherStep],
  ["dark", "With the lights off", darkStep],
  ["floor", "Lie on the floor", floorStep],
  ["drill", "Run a drill", drillStep],
];

const addressOf = (index) => (STEPS[index] ? `#/setup/${STEPS[index][0]}` : "#/");

export async function setupView(name) {
  const index = Math.max(STEPS.findIndex(([each]) => each === name), 0);
  const [, title, build] = STEPS[index];
  const { content, change } = await build();
  const go = (to) => async () => {
    await saveIfChanged(change?.());
    location.hash = addressOf(to);
  };
  return [
    aside(`Step ${index + 1} of ${STEPS.length}`),
    h("progress", { max: STEPS.length, value: index + 1, ariaHidden: "true" }),
    h("h1", {}, title),
    content,
    row(
      index > 0 && saving("Back", go(index - 1)),
      saving(index + 1 < STEPS.length ? "Next" : "Finish", go(index + 1), "primary")),
    h("details", {},
      h("summary", {}, "All steps"),
      h("ol", {}, STEPS.map(([, each], to) => h("li", {}, h("a", { href: addressOf(to) }, each))))),
  ];
}
