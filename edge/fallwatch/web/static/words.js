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

/** The latest drill in `history` that was acknowledged from somewhere other than this page. */
export function answeredDrill(history) {
  const drills = history.filter(({ kind }) => kind === "drill");
  return drills.find(({ state, by }) => state === "acknowledged" && by !== PAGE);
}
