// Tables. A column is {label, value(row), show(value, row)} and its flags: `numeric`; `wide` to leave
// it out on a phone; `name` for users' text, which may break anywhere; `wraps` for a figure that may
// break; `fixed` if it does not sort.

import { button, code, fill, h, share } from "./dom.js";
import { count, known, largest } from "./format.js";

const collator = new Intl.Collator("en", { numeric: true });
const getter = (key) => (typeof key === "function" ? key : (row) => row[key]);
const cellClass = (column) =>
  ["numeric", "wide", "name", "wraps"].filter((flag) => column[flag]).join(" ") || null;

export const textColumn = (label, key, more) => ({
  label,
  value: getter(key),
  show: (value) => value,
  ...more,
});

export const codeColumn = (label, key, more) =>
  textColumn(label, key, { show: (value) => code(value), ...more });

export const numberColumn = (label, key, format, more) => ({
  label,
  value: getter(key),
  show: (value) => format(value),
  numeric: true,
  ...more,
});

// A number with a bar that compares it with the largest of `rows`.
export function barColumn(label, key, format, rows, more) {
  const most = largest(rows, getter(key));
  return numberColumn(
    label,
    key,
    (value) =>
      h(
        "span.with-bar",
        {},
        format(value),
        h("span.bar", {}, h("span", { style: { width: share(value / most) } })),
      ),
    more,
  );
}

// For a value that does not apply to every row.
export const orDash = (format) => (value) => (known(value) ? format(value) : "–");

function heading(column, order, sort) {
  const direction = order?.column === column && (order.descending ? "descending" : "ascending");
  return h(
    "th",
    { scope: "col", class: cellClass(column), "aria-sort": direction, title: column.title },
    // A browser repeats the headings on each sheet of paper, but not if they hold buttons.
    sort
      ? [
          button(column.label, () => sort(column)),
          h("span.printed", { "data-label": column.label }),
        ]
      : column.label,
  );
}

// A table that scrolls sideways if it is too wide, also by the keyboard.
export const tableFrame = (selector, label, headings, lines) =>
  h(
    "div.scroll",
    { role: "region", "aria-label": label, tabindex: 0 },
    h(selector, {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, lines)),
  );

// Rows in the order given. `sorter(column)` may return what to call when its heading is pressed.
export function table(label, columns, rows, { order, sorter, current } = {}) {
  const line = (row) =>
    h(
      "tr",
      { "aria-current": row === current?.() && "true" },
      columns.map((column) =>
        h("td", { class: cellClass(column) }, column.show(column.value(row), row)),
      ),
    );
  const headings = columns.map((column) => heading(column, order, sorter?.(column)));
  return tableFrame("table", label, headings, rows.map(line));
}

// The order after a press on a heading: numbers start with the largest.
export const nextOrder = (order, column) => ({
  column,
  descending: order?.column === column ? !order.descending : Boolean(column.numeric),
});

function sorted(rows, { column, descending }) {
  const compare = column.numeric ? (a, b) => a - b : collator.compare;
  return [...rows].sort((first, second) => {
    const [a = null, b = null] = [column.value(first), column.value(second)];
    if (a === null || b === null) return (a === null) - (b === null);
    return descending ? compare(b, a) : compare(a, b);
  });
}

// A table that sorts itself, and at first shows `limit` rows. `by` is the label of a column.
// `current()` gives the row to mark; call the table's redraw() when that changes.
export function sortableTable(label, allColumns, rows, { by, limit = 10, current } = {}) {
  const columns = allColumns.filter(Boolean);
  const holder = h("div.table");
  let order =
    by &&
    nextOrder(
      null,
      columns.find((column) => column.label === by),
    );
  let all = rows.length <= limit + 2;

  function sort(column) {
    order = nextOrder(order, column);
    draw();
    holder.querySelector("[aria-sort] button").focus({ preventScroll: true });
  }
  function expand() {
    all = true;
    draw();
    holder.firstChild.focus({ preventScroll: true });
  }
  function draw() {
    const ordered = order ? sorted(rows, order) : rows;
    return fill(
      holder,
      table(
        label,
        columns,
        all ? ordered : ordered.filter((row, i) => i < limit || row === current?.()),
        {
          order,
          sorter: ({ fixed }) => !fixed && sort,
          current,
        },
      ),
      !all &&
        h("p.more", {}, `${limit} of ${count(rows.length)} shown `, button("Show all", expand)),
    );
  }
  return Object.assign(draw(), { redraw: draw });
}
