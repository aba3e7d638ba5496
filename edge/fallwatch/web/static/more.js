// The settings that few people need.

import { passwordInput, reveal } from "./access.js";
import { get, known, post, save } from "./api.js";
import { action, aside, card, field, fill, h, note, p } from "./dom.js";
import { command, following, redraw, saveIfChanged, saving } from "./live.js";
import { days, when } from "./words.js";

const PIECE_BYTES = 48 * 1024;
const CHECK_SECONDS = 200;
const SENSITIVITIES = [
  ["low", "Low", "Fewer needless questions. Misses more falls."],
  ["normal", "Normal", "Right for most rooms."],
  ["high", "High", "Finds more falls. Asks needlessly more often."],
];

export async function moreView() {
  const signOut = async () => {
    await post("access/sign-out");
    sessionStorage.clear();
    location.reload();
  };
  const [sounds, present] = await Promise.all([get("learnt"), get("model")]);
  return [
    h("h1", {}, "More"),
    sensitivity(), learnt(sounds), timing(), away(), homeAssistant(), model(present), password(),
    action("Sign out", signOut),
  ];
}

const saveButton = (label, change) => saving(label, () => saveIfChanged(change()).then(() => "Saved."));

function sensitivity() {
  const form = h("form", {}, SENSITIVITIES.map(([value, label, meaning]) =>
    h("label.choice", {},
      h("input", { type: "radio", name: "level", value, checked: value === known.settings.sensitivity }),
      h("span", {}, label, h("small", {}, meaning)))));
  return card("Sensitivity", form, saveButton("Save sensitivity", () => ({ sensitivity: form.level.value })));
}

function learnt(sounds) {
  const listed = h("div", {});
  const forget = (label, path) => action(label, () => post(path).then(show));
  function show(kept) {
    fill(listed,
      !kept.length && p("None yet."),
      kept.map(({ id, started, in_use: used }) => [
        p(when(started), !used && h("small", {}, " (heard by an earlier model; not used)")),
        forget("Forget this one", `learnt/${id}/forget`),
      ]),
      kept.length > 1 && forget("Forget all", "learnt/forget"));
  }
  show(sounds);
  return card("Sounds marked as not a fall",
    aside("Once two marked sounds are alike, a repeat that is only heard becomes a quiet notice. ",
      "It never overrides the camera. The latest 30 are kept, as numbers: no sound."),
    listed);
}

function timing() {
  const [confirm, escalate] = ["confirm_seconds", "escalate_seconds"].map((key) =>
    h("input", { type: "number", inputMode: "numeric", value: known.settings[key] }));
  const change = () => {
    if (!confirm.value || !escalate.value) throw new Error("give both times, in seconds");
    return { confirm_seconds: confirm.valueAsNumber, escalate_seconds: escalate.valueAsNumber };
  };
  return card("Waiting times",
    field("Seconds to get up", confirm, "Before anyone is called"),
    field("Seconds for a contact to answer", escalate, "Before the next is called"),
    saveButton("Save times", change));
}

function away() {
  const until = h("input", { type: "date" });
  const leave = () => {
    if (!until.value) throw new Error("choose the last day");
    return command("away", { until: until.value });
  };
  return card("Away from home",
    aside("Contacts are not warned about a lack of activity. Falls are still noticed."),
    following((status) => status.away_days, (left) => left
      ? [note("plain", `Away for ${days(left)}.`), action("Back home", () => command("away"))]
      : [field("Last day away", until), action("Set away", leave)]));
}

function homeAssistant() {
  const url = h("input", { type: "url", placeholder: "mqtt://user:password@host" });
  const connect = (to) => save({ mqtt: { url: to } }).then(redraw);
  const { has_mqtt: has } = known.settings;
  return card("Home Assistant",
    has && note("good", "A broker is set."),
    field("MQTT broker", url, "Home Assistant then finds the sensor by itself"),
    saving("Save broker", () => Boolean(url.value.trim()) && connect(url.value.trim())),
    has && saving("Remove broker", () => connect("")));
}

function model({ shipped, largest_upload: largest }) {
  const file = h("input", { type: "file", accept: ".zip" });
  const progress = h("progress", { hidden: true });
  const present = h("div", {});
  const show = (isShipped, limits = []) => fill(present,
    note("plain", isShipped ? "It runs the model that it came with." : "It runs an uploaded model."),
    limits.map((limit) => note("warn", limit)));
  const change = async (verb) => {
    const { limits } = await post(`model/${verb}`, {}, CHECK_SECONDS);
    show((await get("model")).shipped, limits);
    return "Switched. Lie on the floor again to try it.";
  };
  const upload = async () => {
    const [zip] = file.files;
    if (!zip) throw new Error("choose a zip file of the model’s folder");
    if (zip.size > largest) throw new Error(`the limit is ${largest >> 20} MiB`);
    try {
      for (let at = 0; at === 0 || at < zip.size; at += PIECE_BYTES) {
        Object.assign(progress, { hidden: false, value: at / (zip.size || 1) });
        await post(`model/upload/${at}`, zip.slice(at, at + PIECE_BYTES));
      }
    } finally {
      progress.hidden = true;
    }
    return change("install");
  };
  show(shipped);
  return card("Model",
    present,
    field("A model of your own", file, "A zip file of the folder that fallwatch train wrote"),
    progress,
    action("Upload and switch", upload, { busy: "Uploading and checking…" }),
    action("Go back to the model before", () => change("rollback"), { busy: "Checking…" }));
}

function password() {
  const [present, next] = [passwordInput("current-password"), passwordInput("new-password")];
  const change = async () => {
    await post("access/password", { password: present.value, new_password: next.value });
    present.value = next.value = "";
    return "Changed. Every other phone is signed out.";
  };
  return h("form.card", {},
    h("h2", {}, "Password"),
    field("Present password", present),
    field("New password", next, "At least 8 characters"),
    reveal(next),
    action("Change password", change));
}
