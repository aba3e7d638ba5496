// The set-up's steps that try the sensor in its own room.

import { known } from "./api.js";
import { cameraView } from "./camera.js";
import { liveFact } from "./devices.js";
import { aside, card, note, p } from "./dom.js";
import { seeing } from "./status.js";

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
