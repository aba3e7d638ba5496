// Loudness, movement and the chance of a fall, around the start of an incident.

import { aside } from "./dom.js";

const [WIDTH, BAND, TITLE, AXIS] = [320, 50, 28, 24];
const [FIRST_SECOND, LAST_SECOND] = [-20, 5];
const LONGEST_GAP_SECONDS = 1;

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const across = (time) => (WIDTH * (time - FIRST_SECOND)) / (LAST_SECOND - FIRST_SECOND);

/** `moments` are [time, level, motion, fall chance]. */
export function plot(moments) {
  const mostMotion = Math.max(0.1, ...moments.map((moment) => moment[2]));
  const curves = [["Loudness", -80, 0], ["Movement", 0, mostMotion], ["Looks like a fall", 0, 1]];
  const height = curves.length * (TITLE + BAND) + AXIS;
  const bands = curves.flatMap(([title, low, high], index) => {
    const top = index * (TITLE + BAND) + TITLE;
    const down = (value) => top + 2 + (BAND - 4) * (1 - Math.min(Math.max((value - low) / (high - low), 0), 1));
    const points = moments.map((moment) => [moment[0], moment[index + 1]]).filter(([, value]) => value !== null);
    return [
      svg("text", { y: top - 6 }, points.length ? title : `${title}: not sensed`),
      svg("rect", { class: "band", y: top, width: WIDTH, height: BAND }),
      svg("line", { class: "start", x1: across(0), x2: across(0), y1: top, y2: top + BAND }),
      svg("path", { class: "curve", d: path(points, down) }),
    ];
  });
  const ticks = [[-20, "−20 s", "start"], [-10, "−10 s", "middle"], [0, "noticed", "middle"]].map(
    ([time, label, anchor]) => svg("text", { x: across(time), y: height - 4, "text-anchor": anchor }, label));
  const label = "Loudness, movement and likeness to a fall around the incident";
  return [
    svg("svg", { class: "plot", viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": label }, ...bands, ...ticks),
    aside("Only these curves are kept: no sound and no picture."),
  ];
}

function path(points, down) {
  return points.map(([time, value], index) => {
    const joined = index > 0 && time - points[index - 1][0] <= LONGEST_GAP_SECONDS;
    return `${joined ? "L" : "M"}${across(time).toFixed(1)} ${down(value).toFixed(1)}`;
  }).join("");
}
