// The zoomable timeline: which stretch of the trace is in view, and how the reader moves it.

import { legend, readout } from "./chart.js";
import { button, fill, h } from "./dom.js";
import { firstAbove } from "./events.js";
import { count, joined, plural, seconds, sourcePlace } from "./format.js";
import { AXIS_HEIGHT, REGION_HEIGHT, paint } from "./paint.js";

const HEIGHT_AT_MOST = 560;
const SHORTEST_SPAN_NS = 200;
const TONE_NAMES = {
  mpi: "Send, receive",
  wait: "Wait, poll",
  collective: "Collective",
  io: "I/O",
  other: "Set-up",
};

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const rowName = ({ rank, thread }) => (thread ? `${rank}.${thread}` : `${rank}`);

// Few rows are tall and show their regions; many are thin, and past that they scroll.
function rowLayout(rows) {
  const room = HEIGHT_AT_MOST / rows.length;
  const deepest = rows.reduce((most, row) => Math.max(most, row.regions.length), 0);
  const regionLanes = clamp(Math.floor((room - 16) / REGION_HEIGHT), 0, deepest);
  const rowHeight =
    regionLanes * REGION_HEIGHT + clamp(Math.floor(room) - regionLanes * REGION_HEIGHT, 8, 36);
  return {
    regionLanes,
    rowHeight,
    height: AXIS_HEIGHT + Math.min(HEIGHT_AT_MOST, rowHeight * rows.length),
  };
}

function describe({ names }, row, time) {
  const at = ({ start, end, name }) => {
    const i = firstAbove(end, time);
    if (!(start[i] <= time)) return null;
    const site = names[name[i]];
    const place = site.file
      ? ` at ${sourcePlace(site)}`
      : site.function
        ? ` in ${site.function}`
        : "";
    return `${site.name}${place}, ${seconds((end[i] - start[i]) / 1e9)}`;
  };
  const where = `Rank ${row.rank}${row.thread ? `, thread ${row.thread}` : ""}${row.host ? ` on ${row.host}` : ""}`;
  return `${where} at ${seconds(time / 1e9)}: ${joined(
    at(row.calls) || "useful work",
    ...row.regions
      .map(at)
      .filter(Boolean)
      .map((region) => `in region ${region}`),
  )}`;
}

function rowLabels(rows, { scroll, rowHeight, height }) {
  const every = [1, 2, 4].find((step) => step * rowHeight >= 20);
  const labels = [];
  for (
    let i = every * Math.ceil(scroll / rowHeight / every);
    i < rows.length && (i + 1) * rowHeight - scroll <= height - AXIS_HEIGHT;
    i += every
  ) {
    labels.push(
      h(
        "span",
        { style: { top: `${AXIS_HEIGHT + (i + 0.5) * rowHeight - scroll}px` } },
        rowName(rows[i]),
      ),
    );
  }
  return labels;
}

function steer(canvas, view, { zoom, move, point, readRow }) {
  const across = (event) => event.offsetX / view.width;
  let held;
  canvas.addEventListener(
    "wheel",
    (event) => {
      // Until the reader has chosen the timeline, the wheel scrolls the page.
      if (!event.ctrlKey && document.activeElement !== canvas) return;
      event.preventDefault();
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) move(event.deltaX / view.width, 0);
      else zoom(Math.exp(clamp(event.deltaY, -100, 100) / 250), across(event));
    },
    { passive: false },
  );
  canvas.addEventListener("dblclick", (event) => zoom(0.25, across(event)));
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    held = event;
    point(across(event), event.offsetY);
  });
  canvas.addEventListener("lostpointercapture", () => (held = null));
  canvas.addEventListener("pointermove", (event) => {
    if (!held) return point(across(event), event.offsetY);
    move((held.clientX - event.clientX) / view.width, held.clientY - event.clientY);
    held = event;
  });
  canvas.addEventListener("keydown", (event) => {
    const action = {
      "+": () => zoom(0.5),
      "=": () => zoom(0.5),
      "-": () => zoom(2),
      0: () => zoom(Infinity),
      ArrowLeft: () => move(-0.1, 0),
      ArrowRight: () => move(0.1, 0),
      ArrowUp: () => view.row--,
      ArrowDown: () => view.row++,
      PageUp: () => (view.row -= 16),
      PageDown: () => (view.row += 16),
      Home: () => (view.row = 0),
      End: () => (view.row = Infinity),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
    readRow();
  });
}

export function timeline(events) {
  const { rows, duration } = events;
  const view = { from: 0, span: duration, scroll: 0, row: 0, width: 0, ...rowLayout(rows) };
  const hiddenHeight = rows.length * view.rowHeight + AXIS_HEIGHT - view.height;
  const canvas = h("canvas", {
    tabindex: 0,
    role: "img",
    "aria-label": "Timeline of the ranks",
    style: { height: `${view.height}px` },
  });
  const [labels, shown] = [h("div.rows", { "aria-hidden": "true" }), h("span.shown")];
  const text = readout(
    "Drag to move; click and turn the wheel to zoom. Keys: + − 0, ← → for time, ↑ ↓ for ranks.",
  );
  const scrollbar =
    hiddenHeight > 0 &&
    h("input", {
      type: "range",
      max: hiddenHeight,
      value: 0,
      "aria-label": "Ranks in view",
      oninput: () => move(0, scrollbar.value - view.scroll),
    });
  let frame;

  function draw() {
    view.width = canvas.clientWidth;
    if (view.width === 0) return;
    const withMessages = paint(canvas, events, view);
    fill(labels, rowLabels(rows, view));
    if (scrollbar) scrollbar.value = view.scroll;
    shown.textContent = joined(
      `${seconds(view.span / 1e9)} of ${seconds(duration / 1e9)}`,
      !withMessages && "zoom in to see messages",
    );
  }
  function move(spans, pixels) {
    view.from = clamp(view.from + spans * view.span, 0, duration - view.span);
    view.scroll = clamp(Math.round(view.scroll + pixels), 0, hiddenHeight);
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw);
  }
  function zoom(factor, anchor = 0.5) {
    const span = Math.min(duration, Math.max(SHORTEST_SPAN_NS, view.span * factor));
    view.from += anchor * (view.span - span);
    view.span = span;
    move(0, 0);
  }
  function point(across, y) {
    const row =
      y >= AXIS_HEIGHT && rows[Math.floor((y - AXIS_HEIGHT + view.scroll) / view.rowHeight)];
    if (row) text.textContent = describe(events, row, view.from + across * view.span);
  }

  // The keyboard reads the middle of its row, which stays in view.
  function readRow() {
    view.row = clamp(view.row, 0, rows.length - 1);
    const top = view.row * view.rowHeight;
    const scroll = clamp(view.scroll, top + view.rowHeight + AXIS_HEIGHT - view.height, top);
    move(0, scroll - view.scroll);
    text.textContent = describe(events, rows[view.row], view.from + view.span / 2);
  }
  function reveal({ rank, max_at_s: start, max_s: length }) {
    const middle = 1e9 * (start + length / 2);
    view.span = Math.min(duration, Math.max(SHORTEST_SPAN_NS, 3e9 * length));
    view.from = middle - view.span / 2;
    view.row = rows.findIndex((row) => row.rank === rank);
    readRow();
    text.textContent = describe(events, rows[view.row], middle);
    canvas.focus({ preventScroll: true });
    canvas.scrollIntoView({ block: "center" });
  }
  // Paper is light, and the canvas must be painted for it before the print's styles apply.
  function paintFor(paper) {
    document.documentElement.classList.toggle("paper", paper);
    draw();
  }

  steer(canvas, view, { zoom, move, point, readRow });
  addEventListener("beforeprint", () => paintFor(true));
  addEventListener("afterprint", () => paintFor(false));
  new ResizeObserver(draw).observe(canvas);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  const tones = new Set(events.names.map(({ tone }) => tone));
  const figure = h(
    "figure.chart.timeline",
    {},
    events.cut &&
      h(
        "p.warning",
        {},
        "The timeline's file is cut short. What it lacks is drawn as useful work.",
      ),
    legend([
      { label: "Useful work", tone: "useful" },
      ...Object.entries(TONE_NAMES)
        .filter(([tone]) => tones.has(tone))
        .map(([tone, label]) => ({ label, tone })),
    ]),
    h(
      "div.toolbar",
      {},
      h(
        "div.switcher",
        {},
        button("Zoom in", () => zoom(0.5)),
        button("Zoom out", () => zoom(2)),
        button("Whole run", () => zoom(Infinity)),
      ),
      shown,
      scrollbar && h("label.option", {}, "Ranks", scrollbar),
    ),
    h("div.lanes", {}, labels, canvas),
    text,
    h(
      "p.note",
      {},
      `${plural(events.count, "call")} and regions, ${count(events.messages.sent.length)} messages. `,
      events.messages.sent.length > 0 && "A line is a message, with a dot where it arrived. ",
      "Where calls are narrower than a pixel, their height is their share of the time. ",
      events.truncated && "The timeline ends early.",
    ),
  );
  return Object.assign(figure, { reveal });
}
