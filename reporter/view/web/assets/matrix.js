// The communication matrix: a row for each sender and a column for each receiver.

import { axes, pickable, readout } from "./chart.js";
import { h, svg } from "./dom.js";
import { bytes, integer, largest, plural, rankRange, ticks } from "./format.js";

const SIDE_AT_MOST = 128;

// Links are [from, to, bytes, messages]. With many ranks, a cell holds `group` of them each way.
function gather(links, group, side) {
  const cells = new Map();
  for (const [from, to, size, messages] of links) {
    const [row, column] = [Math.floor(from / group), Math.floor(to / group)];
    const cell = cells.get(row * side + column) ?? { row, column, size: 0, messages: 0 };
    cell.size += size;
    cell.messages += messages;
    cells.set(row * side + column, cell);
  }
  return [...cells.values()].sort((a, b) => a.row - b.row || a.column - b.column);
}

export function matrix(links, ranks) {
  const group = Math.ceil(ranks / SIDE_AT_MOST);
  const side = Math.ceil(ranks / group);
  const cells = gather(links, group, side);
  const most = largest(cells, (cell) => cell.size);
  const box = ({ row, column }) => ({ x: column, y: row, width: 1, height: 1 });
  const cursor = svg("rect", { class: "picked" });
  const plot = svg(
    "svg",
    {
      viewBox: `0 0 ${side} ${side}`,
      role: "img",
      "aria-label": "Bytes sent between each pair of ranks",
    },
    cells.map((cell) =>
      svg("rect", { ...box(cell), opacity: 0.2 + 0.8 * (cell.size / most || 0) }),
    ),
    cursor,
  );

  const text = readout("Point at a cell, or use the arrow keys, to read it.");
  const name = (index) => rankRange(index * group, Math.min(group, ranks - index * group));
  function read(cell) {
    const sent = cell.messages
      ? `${bytes(cell.size)} in ${plural(cell.messages, "message")}`
      : "nothing recorded";
    for (const pair of Object.entries(box(cell))) cursor.setAttribute(...pair);
    text.textContent = `From rank ${name(cell.row)} to ${name(cell.column)}: ${sent}`;
  }
  function find(x, y) {
    const [row, column] = [y, x].map((at) =>
      Math.max(0, Math.min(side - 1, Math.floor(at * side))),
    );
    const index = cells.findIndex((cell) => cell.row === row && cell.column === column);
    if (index < 0) read({ row, column });
    return index;
  }
  pickable(plot, cells.length, find, (index) => read(cells[index]));

  const marks = ticks(0, ranks - 1, 6)
    .filter(Number.isInteger)
    .map((rank) => [(rank + 0.5) / (side * group), integer(rank)]);
  const fromTop = marks.map(([at, label]) => [1 - at, label]);
  return h(
    "figure.chart.matrix",
    { style: { "--side": side } },
    h(
      "ul.legend",
      {},
      h("li", {}, "Row sends to column"),
      h("li", {}, "little", h("span.ramp"), h("span", {}, bytes(most))),
    ),
    axes(plot, marks, fromTop),
    text,
  );
}
