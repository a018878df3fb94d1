// Paints one view of a timeline. The work follows the number of pixels, never that of the events.

import { firstAbove } from "./events.js";
import { timeTicks } from "./format.js";

export const AXIS_HEIGHT = 22;
export const REGION_HEIGHT = 13;
export const KIND_TONES = {
  send: "mpi",
  receive: "mpi",
  one_sided: "mpi",
  wait: "wait",
  poll: "wait",
  collective: "collective",
  io: "io",
  setup: "other",
};

const MESSAGES_AT_MOST = 600;
const LABEL_WIDTH = 44;

// The page's colors, which follow its light or dark scheme. Each is #rrggbb.
export function palette(element, names) {
  const style = getComputedStyle(element);
  const color = (tone) => style.getPropertyValue(`--${tone}`).trim();
  const channels = (tone) => [1, 3, 5].map((at) => parseInt(color(tone).slice(at, at + 2), 16));
  const ofName = ({ kind }, i) =>
    channels(kind === "region" ? `tint${i % 4}` : (KIND_TONES[kind] ?? "mpi"));
  return {
    color,
    useful: channels("useful"),
    card: channels("card"),
    names: names.map(ofName),
    font: style.fontFamily,
  };
}

// One line of pixels. Each mixes the background with an event's color, by how much events cover it.
function shade(pixels, { start, end, name, before }, { from, span }, colors, background) {
  const width = pixels.length / 4;
  const step = span / width;
  const coveredUpTo = (time, i) =>
    before[i] + (i < start.length ? Math.max(0, time - start[i]) : 0);
  let i = firstAbove(end, from);
  let covered = coveredUpTo(from, i);
  for (let x = 0; x < width; x++) {
    const edge = from + (x + 1) * step;
    const next = end[i] > edge ? i : firstAbove(end, edge, i);
    const total = coveredUpTo(edge, next);
    // A short call must not vanish, so the least share is still a visible one.
    const part = total > covered ? Math.max(0.15, (total - covered) / step) : 0;
    const longer = start[next] < edge && end[next] - start[next] > end[i] - start[i] ? next : i;
    const color = colors[name[longer]] ?? background;
    for (let c = 0; c < 3; c++)
      pixels[4 * x + c] = background[c] + part * (color[c] - background[c]);
    pixels[4 * x + 3] = 255;
    i = next;
    covered = total;
  }
}

// An event wide enough for a label covers one of the probes, which are a label apart.
function label(context, { start, end, name }, names, view, y) {
  const scale = view.width / view.span;
  for (let x = 0; x < view.width; x += LABEL_WIDTH) {
    const i = firstAbove(end, view.from + x / scale);
    const left = Math.max(0, (start[i] - view.from) * scale);
    const right = Math.min(view.width, (end[i] - view.from) * scale);
    if (!(right - left >= LABEL_WIDTH)) continue;
    const text = names[name[i]].name;
    const fits = Math.floor((right - left - 6) / 6.5);
    context.fillText(text.length > fits ? `${text.slice(0, fits - 1)}…` : text, left + 3, y);
    x = right - LABEL_WIDTH + 1;
  }
}

function paintRows(context, events, view, colors) {
  const first = Math.floor(view.scroll / view.rowHeight);
  const rows = events.rows.slice(first, first + Math.ceil(view.height / view.rowHeight) + 1);
  const callHeight =
    view.rowHeight - view.regionLanes * REGION_HEIGHT - (view.rowHeight > 8 ? 3 : 1);
  const strips = rows.flatMap((row, i) => {
    const top = AXIS_HEIGHT + (first + i) * view.rowHeight - view.scroll;
    return [
      ...row.regions
        .slice(0, view.regionLanes)
        .map((lane, depth) => [lane, top + depth * REGION_HEIGHT, REGION_HEIGHT - 1, colors.card]),
      [row.calls, top + view.regionLanes * REGION_HEIGHT, callHeight, colors.useful],
    ];
  });
  const line = context.canvas.width;
  const image = new ImageData(line, strips.length);
  strips.forEach(([lane, , , background], i) =>
    shade(
      image.data.subarray(4 * line * i, 4 * line * (i + 1)),
      lane,
      view,
      colors.names,
      background,
    ),
  );
  const source = new OffscreenCanvas(line, strips.length);
  source.getContext("2d").putImageData(image, 0, 0);

  context.imageSmoothingEnabled = false;
  context.fillStyle = colors.color("on-tone");
  strips.forEach(([lane, top, height], i) => {
    context.drawImage(source, 0, i, line, 1, 0, top, view.width, height);
    if (height >= 11) label(context, lane, events.names, view, top + height / 2);
  });
}

// Returns false if there are too many to tell apart, and then paints none.
function paintMessages(context, { from, to, sent, received, latest }, view, colors) {
  const x = (time) => ((time - view.from) * view.width) / view.span;
  const y = (row) =>
    AXIS_HEIGHT +
    (row + 0.5) * view.rowHeight +
    (view.regionLanes * REGION_HEIGHT) / 2 -
    view.scroll -
    1;
  const seen = [];
  for (let i = firstAbove(latest, view.from); sent[i] < view.from + view.span; i++) {
    const hidden =
      Math.max(y(from[i]), y(to[i])) < 0 || Math.min(y(from[i]), y(to[i])) > view.height;
    if (received[i] >= view.from && !hidden && seen.push(i) > MESSAGES_AT_MOST) return false;
  }
  context.strokeStyle = context.fillStyle = colors.color("text");
  for (const i of seen) {
    context.beginPath();
    context.moveTo(x(sent[i]), y(from[i]));
    context.lineTo(x(received[i]), y(to[i]));
    context.stroke();
    context.fillRect(x(received[i]) - 2, y(to[i]) - 2, 4, 4);
  }
  return true;
}

function paintAxis(context, view, colors) {
  context.fillStyle = colors.color("card");
  context.fillRect(0, 0, view.width, AXIS_HEIGHT);
  context.fillStyle = colors.color("muted");
  for (const [time, text] of timeTicks(
    view.from / 1e9,
    (view.from + view.span) / 1e9,
    view.width / 130,
  )) {
    const x = Math.round(((time * 1e9 - view.from) * view.width) / view.span);
    context.fillRect(x, 4, 1, AXIS_HEIGHT - 6);
    if (x + context.measureText(text).width + 4 < view.width) context.fillText(text, x + 4, 10);
  }
}

// `view` is {from, span, scroll, width, height, rowHeight, regionLanes}, its lengths in CSS pixels.
// Returns whether the messages are shown.
export function paint(canvas, events, view, colors) {
  canvas.width = Math.round(view.width * devicePixelRatio);
  canvas.height = Math.round(view.height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11px ${colors.font}`;
  context.textBaseline = "middle";
  paintRows(context, events, view, colors);
  const withMessages = paintMessages(context, events.messages, view, colors);
  paintAxis(context, view, colors);
  return withMessages;
}
