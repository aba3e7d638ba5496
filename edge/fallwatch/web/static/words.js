// The API's terms in plain words.

export const PAGE = "the page";

export const TROUBLE = {
  absent: "Nothing comes from the device.",
  silent: "The microphone gives only silence.",
  swamped: "The sound is overloaded.",
  dark: "The room is too dark.",
  covered: "The lens is covered.",
  frozen: "The picture is frozen.",
};

export const KINDS = {
  fall: "Fall",
  long_lie: "Someone is on the floor",
  help: "Call for help",
  drill: "Test alarm",
};

export const STATES = {
  suspected: "Asking if all is well",
  alarm: "Calling for help",
  acknowledged: "Someone has answered",
  recovered: "Got up again",
  cancelled: "Said “I am fine”",
  resolved: "Resolved",
};

export function when(time) {
  const parts = { weekday: "short", day: "numeric", month: "short" };
  return new Date(time).toLocaleString([], { ...parts, hour: "2-digit", minute: "2-digit" });
}

export const days = (count) => `${count} more day${count === 1 ? "" : "s"}`;

// The sensor's messages name keys of its settings file. The page has its own names for them.
const PLAIN = [
  [/^(heartbeat|mqtt|contacts #\d+): `url`/, "the address"],
  [/^confirm_seconds: .*/, "the time to get up can be 0 to 600 seconds"],
  [/^escalate_seconds: .*/, "the time to answer can be 1 to 3600 seconds"],
  [/^name: .*/, "give the room a name"],
  ["a heartbeat URL", "an outside watcher"],
  ["`url`", "address"],
  [/`/g, ""],
];

export function sentence(clause) {
  const plain = PLAIN.reduce((text, [term, words]) => text.replace(term, words), clause);
  const text = plain.replace(/^[a-z](?=[a-z]*[ ,])/, (letter) => letter.toUpperCase());
  return /[.?]$/.test(text) ? text : `${text}.`;
}
