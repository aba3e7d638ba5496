// The settings that few people need.

import { passwordInput } from "./access.js";
import { get, known, post, save } from "./api.js";
import { action, aside, card, field, fill, h, note } from "./dom.js";
import { following, redraw, saveIfChanged, saving } from "./live.js";
import { command } from "./status.js";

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
  return [
    h("h1", {}, "More"),
    sensitivity(), timing(), away(), homeAssistant(), model(await get("model")), password(),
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
    following((status) => status.away_days, (days) => days
      ? [note("plain", `Away for ${days} more day(s).`), action("Back home", () => command("away"))]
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
    action("Change password", change));
}
