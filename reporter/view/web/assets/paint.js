// Paints one view of a timeline. The work follows the number of pixels, never that of the events.

import { firstAbove } from "./events.js";
import { timeTicks } from "./format.js";

export const AXIS_HEIGHT = 22;
export const REGION_HEIGHT = 13;

const MESSAGES_AT_MOST = 600;
const LABEL_WIDTH = 44;

// The page's colors, which follow its light or dark scheme. Each is #rrggbb.
function palette(element) {
  const style = getComputedStyle(element);
  const color = (tone) => style.getPropertyValue(`--${tone}`).trim();
  const channels = (tone) => [1, 3, 5].map((at) => parseInt(color(tone).slice(at, at + 2), 16));
  const pixels = {};
  const pixel = (tone) =>
    (pixels[tone] ??= new Uint32Array(Uint8Array.of(...channels(tone), 255).buffer)[0]);
  return { color, pixel, font: style.fontFamily };
}

// Fills the `pixels` of one lane. A column that holds several events is a stacked bar of their tones.
function shade(pixels, width, { start, end, tones }, { from, span }, colors) {
  const height = pixels.length / width;
  const step = span / width;
  const inks = tones.map(({ tone }) => colors.pixel(tone));
  const covered = new Float64Array(tones.length);
  let i = 0;
  for (let x = -1; x < width; x++) {
    const edge = from + (x + 1) * step;
    if (end[i] <= edge) i = firstAbove(end, edge, i);
    const begun = i < start.length ? Math.max(0, edge - start[i]) : 0;
    let filled = 0;
    let y = 0;
    for (let t = 0; t < tones.length; t++) {
      const { before } = tones[t];
      const total = before[i] + (begun > 0 && before[i + 1] > before[i] ? begun : 0);
      if (x >= 0 && total > covered[t]) {
        filled += (total - covered[t]) / step;
        // However short a call is, it must not vanish.
        const bottom = Math.min(height, Math.max(1, Math.round(filled * height)));
        for (; y < bottom; y++) pixels[y * width + x] = inks[t];
      }
      covered[t] = total;
    }
  }
}

// Finds the events wide enough for a label by sampling the lane at steps of one label's width.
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
    const top = i * view.rowHeight;
    return [
      ...row.regions
        .slice(0, view.regionLanes)
        .map((lane, depth) => [lane, top + depth * REGION_HEIGHT, REGION_HEIGHT - 1, "card"]),
      [row.calls, top + view.regionLanes * REGION_HEIGHT, callHeight, "useful"],
    ];
  });
  const { width } = view;
  const image = new ImageData(width, rows.length * view.rowHeight);
  const pixels = new Uint32Array(image.data.buffer);
  for (const [lane, top, height, background] of strips) {
    const strip = pixels
      .subarray(top * width, (top + height) * width)
      .fill(colors.pixel(background));
    shade(strip, width, lane, view, colors);
  }
  const source = new OffscreenCanvas(image.width, image.height);
  source.getContext("2d").putImageData(image, 0, 0);

  const origin = AXIS_HEIGHT + first * view.rowHeight - view.scroll;
  context.imageSmoothingEnabled = false;
  context.drawImage(source, 0, origin);
  context.fillStyle = colors.color("on-tone");
  for (const [lane, top, height] of strips) {
    if (height >= 11) label(context, lane, events.names, view, origin + top + height / 2);
  }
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
export function paint(canvas, events, view) {
  const colors = palette(canvas);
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
