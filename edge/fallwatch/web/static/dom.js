// Builds the page. Strings only ever become text nodes, so nothing that a user typed is markup.

import { sentence } from "./words.js";

export function h(name, properties, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  fill(element, ...children);
  return element;
}

/** Children may be nested in arrays; false, null and "" are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
}

export const p = (...children) => h("p", {}, ...children);
export const aside = (...children) => h("p.aside", {}, ...children);
export const note = (tone, ...children) => h(`p.note.${tone}`, { role: "status" }, ...children);
export const list = (...items) => h("ol", {}, items.map((item) => h("li", {}, item)));
export const row = (...children) => h("div.row", {}, children);

export function card(title, ...children) {
  return h("section.card", {}, title && h("h2", {}, title), children);
}

export function fact(tone, title, detail) {
  return h(`div.fact.${tone}`, {}, h("strong", {}, title), h("small", {}, detail));
}

export function field(label, input, hint) {
  return h("label", {}, label, hint && h("small", {}, hint), input);
}

/** `options` are [value, label] pairs. */
export function select(options, value) {
  const items = options.map(([each, label]) => h("option", { value: each }, label));
  return Object.assign(h("select", {}, items), { value });
}

/** A button that waits for `work`, and shows below itself what that returns or throws. */
export function action(label, work, { style, busy } = {}) {
  const outcome = h("div", {});
  const button = h(style ? `button.${style}` : "button", {}, label);
  button.onclick = async (event) => {
    event.preventDefault();
    button.disabled = true;
    fill(outcome, busy && note("plain", busy));
    try {
      const message = await work();
      fill(outcome, typeof message === "string" && note("good", message));
    } catch (error) {
      fill(outcome, note("bad", sentence(error.message)));
      outcome.scrollIntoView({ block: "center" });
    }
    button.disabled = false;
  };
  return h("div", {}, button, outcome);
}
