// The camera's view: an outline of what moves, the zones, and on request a picture.

import { post } from "./api.js";
import { action, aside, h } from "./dom.js";
import { glimpses } from "./live.js";

const WIDTH = 640;
const SMALLEST_ZONE = 0.04;
const ZONE_COLOURS = { rest: "#ffd24d", ignore: "#ff9ed8" };

/** With `onBox`, a drag draws a box, and what has moved leaves a trail to draw by. */
export function cameraView(zones = [], onBox = null) {
  const canvas = h("canvas", { width: WIDTH, height: 480, role: "img", ariaLabel: "The camera's view" });
  const caption = aside();
  const ask = action("Show a real picture", () => post("live/picture", {}, 60), {
    busy: "Telling the room first…",
  });
  const element = h(onBox ? "div.camera.drawing" : "div.camera", {}, canvas, caption, ask);
  const trail = new Set();
  let glimpse = { outline: [] };
  let dragged = null;

  function paint() {
    canvas.height = glimpse.width ? Math.round((WIDTH * glimpse.height) / glimpse.width) : canvas.height;
    const pen = canvas.getContext("2d");
    if (glimpse.picture) paintPicture(pen, glimpse);
    else paintOutline(pen, glimpse.outline, onBox && trail);
    for (const zone of zones) paintZone(pen, zone, ZONE_COLOURS[zone.kind]);
    if (dragged) paintZone(pen, dragged, "#fff");
  }

  glimpses(element, (latest) => {
    glimpse = latest;
    ask.hidden = Boolean(glimpse.picture);
    caption.textContent = describe(glimpse);
    paint();
  });
  if (onBox) {
    followDrags(canvas, (box, finished) => {
      dragged = finished ? null : box;
      if (finished && Math.min(box.right - box.left, box.bottom - box.top) >= SMALLEST_ZONE) onBox(box);
      paint();
    });
  }
  return { element, paint };
}

function describe({ width, picture, picture_seconds: seconds }) {
  if (picture) return `A real picture, for ${seconds} more seconds. It is not stored.`;
  return width ? "Only movement is shown. Walk about to see yourself." : "No picture comes from the camera.";
}

function paintPicture(pen, { picture, width, height }) {
  const image = new ImageData(width, height);
  [...atob(picture)].forEach((byte, index) => {
    const grey = byte.charCodeAt(0);
    image.data.set([grey, grey, grey, 255], 4 * index);
  });
  const small = h("canvas", { width, height });
  small.getContext("2d").putImageData(image, 0, 0);
  pen.drawImage(small, 0, 0, pen.canvas.width, pen.canvas.height);
}

function paintOutline(pen, rows, trail) {
  const [across, down] = [pen.canvas.width / rows[0]?.length, pen.canvas.height / rows.length];
  rows.forEach((cells, y) => [...cells].forEach((cell, x) => {
    const [moving, key] = [cell === "1", `${x},${y}`];
    if (moving && trail) trail.add(key);
    if (moving || trail?.has(key)) {
      pen.fillStyle = moving ? "#7df0b0" : "#2c4a52";
      pen.fillRect(x * across, y * down, across - 1, down - 1);
    }
  }));
}

function paintZone(pen, { left, top, right, bottom, name = "" }, colour) {
  const { width, height } = pen.canvas;
  const box = [left * width, top * height, (right - left) * width, (bottom - top) * height];
  Object.assign(pen, { strokeStyle: colour, fillStyle: colour, lineWidth: 5 });
  pen.strokeRect(...box);
  if (!name) return;
  pen.font = "bold 30px sans-serif";
  pen.fillRect(box[0], box[1], pen.measureText(name).width + 16, 42);
  pen.fillStyle = "#000";
  pen.fillText(name, box[0] + 8, box[1] + 31);
}

function followDrags(canvas, onDrag) {
  const at = ({ clientX, clientY }) => {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    const fraction = (value) => Number(Math.min(Math.max(value, 0), 1).toFixed(3));
    return [fraction((clientX - left) / width), fraction((clientY - top) / height)];
  };
  canvas.onpointerdown = (down) => {
    const [x0, y0] = at(down);
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = canvas.onpointerup = (event) => {
      const [x, y] = at(event);
      const [left, right, top, bottom] = [Math.min(x0, x), Math.max(x0, x), Math.min(y0, y), Math.max(y0, y)];
      const finished = event.type === "pointerup";
      if (finished) canvas.onpointermove = canvas.onpointerup = null;
      onDrag({ left, top, right, bottom }, finished);
    };
  };
}
