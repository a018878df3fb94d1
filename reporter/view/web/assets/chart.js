// Bar and line charts. Positions are percentages, so a chart fits a phone or a sheet of paper
// without being drawn again.

import { h, share, svg } from "./dom.js";
import { efficiency, known } from "./format.js";

const EFFICIENCY_TICKS = [0, 0.2, 0.4, 0.6, 0.8, 1];

let patterns = 0;

// Stripes tell a series from its neighbors without color.
function stripes() {
  const id = `stripes-${++patterns}`;
  const size = {
    width: 6,
    height: 6,
    patternUnits: "userSpaceOnUse",
    patternTransform: "rotate(45)",
  };
  return [
    svg("pattern", { id, ...size }, svg("rect", { class: "stripe", width: 1.5, height: 6 })),
    `url(#${id})`,
  ];
}

export function legend(series) {
  return h(
    "ul.legend",
    {},
    series.map(({ label, tone, striped, dash }) =>
      h(
        "li",
        {},
        dash === undefined
          ? h("span", { class: `swatch ${tone}${striped ? " striped" : ""}` })
          : svg(
              "svg",
              { width: 26, height: 8 },
              svg("path", { class: `line ${tone}`, d: "M0 4h26", "stroke-dasharray": dash }),
            ),
        h("span", {}, label),
      ),
    ),
  );
}

// Lets the pointer and the arrow keys pick one of `amount` items. `find(x, y)` takes fractions,
// and gives -1 where there is none.
export function pickable(element, amount, find, pick) {
  let at = -1;
  const go = (index) => pick((at = Math.max(0, Math.min(amount - 1, index))));
  const point = ({ clientX, clientY }) => {
    const box = element.getBoundingClientRect();
    const found = find((clientX - box.left) / box.width, (clientY - box.top) / box.height);
    if (found >= 0) go(found);
  };
  element.tabIndex = 0;
  element.addEventListener("pointermove", point);
  element.addEventListener("pointerdown", point);
  element.addEventListener("keydown", (event) => {
    const [back, on] = [at - 1, at + 1];
    const to = {
      ArrowLeft: back,
      ArrowUp: back,
      ArrowRight: on,
      ArrowDown: on,
      Home: 0,
      End: amount - 1,
    }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    go(to);
  });
}

export const readout = (hint) =>
  h("p.readout", { "aria-live": "polite" }, h("span.hint", {}, hint));

// A plot with labels to its left and below it. A tick is [position, label], with the position as
// a fraction from the lower left corner.
export function axes(plot, xTicks, yTicks, below) {
  const yLabel = ([at, name]) => h("span", { style: { bottom: share(at) } }, name);
  const xLabel = ([at, name]) =>
    h("span", { style: { left: share(at), "--shift": at > 0.97 ? "-100%" : "-50%" } }, name);
  const hidden = { "aria-hidden": "true" };
  return h(
    "div.axes",
    {},
    h("div.y-axis", hidden, yTicks.map(yLabel)),
    plot,
    h(xTicks.length > 6 ? "div.x-axis.crowded" : "div.x-axis", hidden, xTicks.map(xLabel)),
    below,
  );
}

// A tick in the middle of every few items, so that there are eight at most.
export const itemTicks = (names) =>
  names
    .map((name, i) => [(i + 0.5) / names.length, name])
    .filter((_, i) => i % Math.ceil(names.length / 8) === 0);

// `spans` are the items' [left, width], as fractions.
function frame({ label, series, xTicks, yTicks, describe }, spans, marks, below) {
  const cursor = svg("rect", { class: "cursor", height: "100%", width: 0 });
  const text = readout("Point at the chart, or use the arrow keys, to read its values.");
  const rule = ([at]) =>
    svg("line", { class: "grid", x2: "100%", y1: share(1 - at), y2: share(1 - at) });
  const plot = svg(
    "svg",
    { class: "plot", role: "img", "aria-label": label },
    yTicks.map(rule),
    marks,
    cursor,
  );
  pickable(
    plot,
    spans.length,
    (x) => spans.findLastIndex(([left]) => left <= x),
    (index) => {
      cursor.setAttribute("x", share(spans[index][0]));
      cursor.setAttribute("width", share(spans[index][1]));
      text.textContent = describe(index);
    },
  );
  return h("figure.chart", {}, legend(series), axes(plot, xTicks, yTicks, below), text);
}

// The left edge and the width of each bar, with a gap between groups. Few bars stay slim.
function layOut(items, group) {
  const opens = items.map((item, i) => i > 0 && group(item) !== group(items[i - 1]));
  const gaps = opens.filter(Boolean).length;
  const gap = gaps && gaps <= 64 && gaps < items.length - 1 ? Math.min(0.012, 0.15 / gaps) : 0;
  const width = Math.min(0.2, (1 - gaps * gap) / items.length);
  let left = (1 - gaps * gap - width * items.length) / 2 - width;
  return opens.map((open) => [(left += width + (open ? gap : 0)), width]);
}

// A bracket with its name under each group that has room for one.
function groupLabels(items, spans, group) {
  const groups = [];
  items.forEach((item, i) => {
    if (i === 0 || group(item) !== groups.at(-1).name)
      groups.push({ name: group(item), left: spans[i][0] });
    groups.at(-1).right = spans[i][0] + spans[i][1];
  });
  if (groups.length > 16 || !groups.some(({ name }) => name)) return null;
  return h(
    "div.groups",
    {},
    groups.map(({ name, left, right }) =>
      h("span", { title: name, style: { left: share(left), width: share(right - left) } }, name),
    ),
  );
}

// Stacked bars. A series is {label, tone, striped, value(item)}; `range(item)` may give [low, high].
export function barChart({
  items,
  series,
  top,
  yTicks,
  name,
  group = () => null,
  range,
  describe,
  label,
}) {
  const spans = layOut(items, group);
  const inset = items.length > 128 ? 0 : 0.08;
  const [pattern, striping] = stripes();
  const bars = items.map((item, i) => {
    const [left, width] = spans[i];
    const across = { x: share(left + inset * width), width: share((1 - 2 * inset) * width) };
    let base = 0;
    const boxes = series.map(({ tone, striped, value }) => {
      const height = value(item) / top;
      if (!(height > 0)) return null;
      const box = { ...across, y: share(1 - (base += height)), height: share(height) };
      return [
        svg("rect", { class: tone, ...box }),
        striped && svg("rect", { fill: striping, ...box }),
      ];
    });
    const ends = (range?.(item) ?? []).filter(known).map((end) => share(1 - end / top));
    return [boxes, ends.map((y) => svg("rect", { class: "extreme", ...across, y, height: 1 }))];
  });
  const every = Math.ceil(
    items.length / (items.length <= 16 && `${name(items.at(-1))}`.length < 4 ? 16 : 8),
  );
  const xTicks = items
    .map((item, i) => [spans[i][0] + spans[i][1] / 2, name(item)])
    .filter((_, i) => i % every === 0);
  return frame(
    {
      label,
      series,
      xTicks,
      yTicks: yTicks.map(([value, text]) => [value / top, text]),
      describe: (i) => describe(items[i]),
    },
    spans,
    [pattern, svg("g", { class: "bars" }, bars)],
    groupLabels(items, spans, group),
  );
}

// Efficiencies over equal steps. A series is {label, tone, dash, value(item)}. `mark` is a tick
// that gets a line across the plot.
export function lineChart({ items, series, xTicks, describe, label, mark }) {
  const spans = items.map((_, i) => [i / items.length, 1 / items.length]);
  const top = Math.max(1, ...series.flatMap(({ value }) => items.map(value).filter(known)));
  const lines = series.map(({ tone, dash, value }) => {
    const points = items.flatMap((item, i) =>
      known(value(item)) ? [[(i + 0.5) / items.length, 1 - value(item) / top]] : [],
    );
    const d = points.map((point, i) => `${i > 0 ? "L" : "M"}${point}`).join("");
    // Where steps are missing, dots show which ones were measured.
    const dotted = points.length <= 40 || points.length < 0.9 * items.length;
    return [
      svg(
        "svg",
        { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
        svg("path", { class: `line ${tone}`, d, "stroke-dasharray": dash }),
      ),
      dotted &&
        points.map(([x, y]) =>
          svg("circle", { class: tone, cx: share(x), cy: share(y), r: dash ? 2.5 : 3.5 }),
        ),
    ];
  });
  return frame(
    {
      label,
      series,
      xTicks,
      yTicks: EFFICIENCY_TICKS.map((value) => [value / top, value.toFixed(1)]),
      describe: (i) =>
        `${describe(items[i], i)}: ${series
          .map((each) => `${each.label.toLowerCase()} ${efficiency(each.value(items[i]))}`)
          .join(", ")}`,
    },
    spans,
    [
      lines.reverse(),
      mark && [
        svg("line", { class: "mark", x1: share(mark[0]), x2: share(mark[0]), y2: "100%" }),
        svg("text", { class: "mark", x: share(mark[0]), y: "100%", dx: 4, dy: -5 }, mark[1]),
      ],
    ],
  );
}

// The three lines of every chart of efficiency over time.
export const EFFICIENCY_SERIES = [
  ["parallel", "Parallel efficiency", "useful", ""],
  ["load_balance", "Load balance", "mpi", "7 4"],
  ["communication", "Communication", "io", "2 3"],
].map(([key, label, tone, dash]) => ({ label, tone, dash, value: (item) => item?.[key] }));
