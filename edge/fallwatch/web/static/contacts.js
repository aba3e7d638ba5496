// The set-up's steps for the people who are called, and for the watcher outside the home.

import { known, post, save } from "./api.js";
import { action, aside, card, fact, field, fill, h, list, note, p, row, select } from "./dom.js";
import { redraw, saving } from "./live.js";

const SERVICES = [["ntfy", "The ntfy app (free)"], ["own", "My own ntfy server"], ["other", "Another service"]];

const saveContacts = (contacts) =>
  save({ contacts: contacts.map(({ name, url }) => ({ name, url })) }).then(redraw);

export function contactsStep() {
  const { contacts } = known.settings;
  const adding = h("div", {});
  let unsaved = () => null;
  const begin = () => (unsaved = addContact(adding, contacts));
  if (contacts.length) fill(adding, action("Add another contact", begin));
  else begin();
  return {
    content: [
      p("Their phones get the alarm in this order, round after round, until one answers. Two or more is safest."),
      contacts.map((contact, index) => contactCard(contact, index, contacts)),
      adding,
    ],
    change: () => {
      const contact = unsaved();
      return contact && { contacts: [...contacts.map(({ name }) => ({ name })), contact] };
    },
  };
}

function contactCard(contact, index, contacts) {
  const others = contacts.filter((each) => each !== contact);
  const earlier = [...others.slice(0, index - 1), contact, ...others.slice(index - 1)];
  const remove = () => confirm(`Stop calling ${contact.name}?`) && saveContacts(others);
  return card(`${index + 1}. ${contact.name}`,
    h("small", {}, contact.can_answer ? "Can answer from the notification." : "Is told, but cannot answer from there."),
    row(index > 0 && saving("Call earlier", () => saveContacts(earlier)), saving("Remove", remove)));
}

/** Returns a function that gives the contact in the form, or null if the form is empty. */
function addContact(place, contacts) {
  const name = h("input", { maxLength: 60 });
  const service = select(SERVICES, "ntfy");
  const server = h("input", { type: "url", placeholder: "https://" });
  const url = h("input", { type: "url" });
  const [details, subscribing] = [h("div", {}), h("div", {})];
  const makeTopic = async () => {
    const made = await post("ntfy-topics", service.value === "own" ? { server: server.value.trim() } : {});
    url.value = made.url;
    fill(subscribing, instructions(made), add);
  };
  const contact = () => {
    if (!name.value.trim() && !url.value.trim()) return null;
    if (!name.value.trim()) throw new Error("give the contact a name");
    if (!url.value.trim()) throw new Error("finish adding this contact, or clear the name");
    return { name: name.value.trim(), url: url.value.trim() };
  };
  const add = saving("Save this contact", () => contact() && saveContacts([...contacts, contact()]), "primary");
  service.onchange = () => {
    url.value = "";
    const other = service.value === "other";
    fill(details,
      service.value === "own" && field("Server", server),
      other && field("Apprise URL", url, "For Pushover, Telegram, SMS, e-mail and more"));
    fill(subscribing, other ? add : action("Make a code for their phone", makeTopic, { style: "primary" }));
  };
  service.onchange();
  fill(place, card("Add a contact", field("Name", name), field("Alert them through", service), details, subscribing));
  return contact;
}

function instructions({ topic, link, qr }) {
  return [
    list(
      "Install the ntfy app on their phone.",
      ["Android: scan this code, or ", h("a", { href: link }, "tap here"), " if it is this phone."],
      ["iPhone, or far away: tap + in the app and type the topic", !link.startsWith("ntfy://ntfy.sh/") && " and the server", "."]),
    h("img.qr", { src: qr, alt: "QR code that subscribes to the topic" }),
    p("Topic: ", h("br", {}), h("code", {}, topic)),
    note("warn", "The topic is a password, and is shown only now. Subscribe before you save."),
  ];
}

export function watcherStep() {
  const url = h("input", { type: "url", placeholder: "https://" });
  const { has_heartbeat: has } = known.settings;
  const remove = () => save({ heartbeat: { url: "" } }).then(redraw);
  return {
    content: [
      p("A sensor with no power or no internet cannot tell you. An outside watcher notices that it has gone quiet."),
      card(null,
        has ? fact("good", "A watcher is set") : fact("warn", "No watcher yet"),
        list(
          "Make a free check at healthchecks.io, or a similar service.",
          "Give it a period of 5 minutes and a grace time of 10.",
          "Paste its ping URL here."),
        field(has ? "A new ping URL" : "Ping URL", url),
        has && saving("Remove the watcher", remove),
        aside("The sensor only calls this address. It sends nothing about the room.")),
    ],
    change: () => url.value.trim() && { heartbeat: { url: url.value.trim() } },
  };
}
