// Claiming the sensor, and signing in.

import { post } from "./api.js";
import { action, aside, card, field, h, p } from "./dom.js";

export const passwordInput = (autocomplete) =>
  h("input", { type: "password", autocomplete, autocapitalize: "off", spellcheck: false });

/** A slip in a new password would mean fetching the SD card. */
export function reveal(input) {
  const box = h("input", { type: "checkbox" });
  box.onchange = () => (input.type = box.checked ? "text" : "password");
  return h("label.choice.reveal", {}, box, "Show it");
}

export function accessView(claimed) {
  return claimed ? signIn() : claim();
}

function claim() {
  const code = h("input", { inputMode: "numeric", autocomplete: "one-time-code" });
  const password = passwordInput("new-password");
  const send = async () => {
    await post("access/claim", { code: code.value, password: password.value });
    location.hash = "#/setup";
    location.reload();
  };
  return [
    h("h1", {}, "Set up your fall sensor"),
    p("First, show that it is yours. Stand near it and listen for its code."),
    action("Say the code aloud", () => post("access/say-code", {}, 60), { busy: "Speaking…" }),
    h("form.card", {},
      field("One-time code", code, "8 digits"),
      field("Choose a password", password, "At least 8 characters"),
      reveal(password),
      action("Continue", send, { style: "primary" })),
    aside("No sound? The code is also on the SD card, in fallwatch-code.txt."),
  ];
}

function signIn() {
  const password = passwordInput("current-password");
  const send = async () => {
    await post("access/sign-in", { password: password.value });
    location.reload();
  };
  return [
    h("h1", {}, "Fall sensor"),
    h("form.card", {}, field("Password", password), action("Sign in", send, { style: "primary" })),
    card("Lost the password?",
      aside("Put the SD card in a laptop and add an empty file named fallwatch-reset. ",
        "Start the sensor again, and it gives a new code. Its settings stay.")),
  ];
}
