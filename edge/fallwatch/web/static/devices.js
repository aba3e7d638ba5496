// The set-up's steps for the room, its devices and its zones.

import { get, known, post, save } from "./api.js";
import { cameraView } from "./camera.js";
import { action, aside, card, fact, field, fill, h, note, p, select } from "./dom.js";
import { following, glimpses, redraw, saveIfChanged, saving } from "./live.js";
import { hearing, seeing } from "./status.js";

const OFF = "(off)";
const NETWORK = "network";
const TURNS = [[0, "Upright"], [90, "Turn right"], [180, "Upside down"], [270, "Turn left"]];
const ZONE_KINDS = { Bed: "rest", Sofa: "rest", Television: "ignore" };

export const liveFact = (describe) => following(describe, (words) => words && fact(...words));

export function roomStep() {
  const { settings } = known;
  const name = h("input", { value: settings.name, maxLength: 60 });
  const phone = h("input", { value: settings.phone, maxLength: 60, type: "tel" });
  const entry = h("textarea", { value: settings.entry_notes, maxLength: 500, rows: 2 });
  return {
    content: [
      p("These go into every alarm, so that whoever gets it knows what to do."),
      card(null,
        field("Room", name, "Such as “Mum’s living room”"),
        field("Phone number there", phone, "Optional"),
        field("How to get in", entry, "Optional: the address, who has a key")),
    ],
    change: () => ({ name: name.value.trim(), phone: phone.value.trim(), entry_notes: entry.value.trim() }),
  };
}

/** Finding devices takes seconds, so they join the choice when they come. */
function deviceChoice(enabled, chosen, found, label = (name) => name) {
  const options = [["", "Automatic"], ...(chosen ? [[chosen, label(chosen)]] : []), [OFF, "Switched off"]];
  const choice = select(options, enabled ? chosen : OFF);
  found.then((names) => {
    const others = names.filter((name) => name !== chosen);
    choice.lastChild.before(...others.map((name) => h("option", { value: name }, label(name))));
  }, (error) => choice.after(aside(`No list of devices: ${error.message}.`)));
  return choice;
}

const chosenIn = (choice, key) =>
  choice.value === OFF ? { enabled: false } : { enabled: true, [key]: choice.value };

/** A button that appears once one of `inputs` is changed. */
function applyButton(inputs, change) {
  const button = saving("Use this", () => saveIfChanged(change()).then(redraw), "primary");
  button.hidden = true;
  for (const input of inputs) input.addEventListener("input", () => (button.hidden = false));
  return button;
}

export function soundStep() {
  const { microphone, speaker } = known.settings;
  const found = get("devices", 40);
  const input = deviceChoice(microphone.enabled, microphone.device, found.then((all) => all.microphones));
  const output = deviceChoice(speaker.enabled, speaker.device, found.then((all) => all.speakers));
  const change = () => ({ microphone: chosenIn(input, "device"), speaker: chosenIn(output, "device") });
  const meter = h("meter", { min: -80, max: 0, value: -80, ariaLabel: "Sound level" });
  glimpses(meter, ({ level }) => (meter.value = level ?? meter.min));
  const test = async () => {
    await saveIfChanged(change());
    await post("speaker/test", {}, 60);
    return "Played. It must be clear in every corner of the room. If you heard nothing, choose another speaker.";
  };
  return {
    content: [
      card(null,
        field("Microphone", input), applyButton([input], change),
        liveFact(hearing), meter, aside("Clap from the far corner. The bar should jump.")),
      card(null, field("Speaker", output), action("Play a test", test, { busy: "Playing…" })),
    ],
    change,
  };
}

function cameraName(source) {
  const names = { picamera: "Pi camera", [NETWORK]: "Network camera" };
  return names[source] ?? source.replace(/^.*\/(usb-)?|-video-index0$/g, "").replaceAll("_", " ");
}

export function cameraStep() {
  const { camera, zones } = known.settings;
  const found = get("devices", 40).then((all) => [...all.cameras, NETWORK]);
  const source = deviceChoice(camera.enabled, camera.source, found, cameraName);
  const address = h("input", { type: "url", placeholder: camera.source === NETWORK ? "(unchanged)" : "rtsp://" });
  const addressField = field("Its address", address);
  (source.onchange = () => (addressField.hidden = source.value !== NETWORK))();
  const rotation = select(TURNS, camera.rotation);
  const change = () => {
    const chosen = { ...chosenIn(source, "source"), rotation: Number(rotation.value) };
    if (chosen.source === NETWORK) {
      if (address.value.trim()) chosen.source = address.value.trim();
      else if (camera.source === NETWORK) delete chosen.source;
      else throw new Error("give the network camera’s address");
    }
    return { camera: chosen };
  };
  return {
    content: [
      p("Fix it high in a corner, tilted down, so that it sees all of the floor and a whole standing person."),
      cameraView(zones).element,
      card(null,
        liveFact(seeing), field("Camera", source), addressField,
        field("Turn the picture", rotation, "People must appear upright"),
        applyButton([source, address, rotation], change)),
    ],
    change,
  };
}

export function zonesStep() {
  const zones = structuredClone(known.settings.zones);
  const what = select(Object.keys(ZONE_KINDS).map((name) => [name, name]), "Bed");
  const drawn = h("div", {});
  const view = cameraView(zones, (box) => {
    zones.push({ kind: ZONE_KINDS[what.value], ...box, name: what.value });
    listZones();
  });
  function listZones() {
    fill(drawn, zones.map((zone, index) => action(`Remove: ${zone.name || zone.kind}`, () => {
      zones.splice(index, 1);
      view.paint();
      listZones();
    })));
  }
  listZones();
  return {
    content: [
      p("Lying on a bed or sofa is not a fall, and a television is not a person. Drag a box around each."),
      field("The next box is a", what),
      view.element,
      drawn,
      note("warn", "Keep the floor out of every box: a fall inside a box is missed."),
      known.settings.zones.length &&
        saving("The camera has moved: keep these boxes", () => save({ zones }).then(redraw)),
    ],
    change: () => ({ zones }),
  };
}
