// The filters that the portal's lists share. They live in the page's address, so a view can be
// bookmarked and the Back button works.

import { address, pageLink } from "./api.js";
import { h } from "./dom.js";

const FIELDS = {
  user: ["User"],
  account: ["Account"],
  partition: ["Partition"],
  application: ["Application"],
  cluster: ["Cluster"],
  from: ["From", { type: "date" }],
  to: ["To", { type: "date" }],
  min_efficiency: [
    "Efficiency from",
    { type: "number", min: 0, max: 1, step: "any", placeholder: "0.00" },
  ],
  max_efficiency: [
    "Efficiency to",
    { type: "number", min: 0, max: 1, step: "any", placeholder: "1.00" },
  ],
};

export const chosenFilters = (query) =>
  Object.fromEntries(
    Object.entries(query).filter(([name, value]) => Object.hasOwn(FIELDS, name) && value),
  );

// The API takes days in UTC, but the page shows the reader's. So it is sent seconds.
export function apiFilters(query) {
  const second = (day, time) => (day && Date.parse(`${day}T${time}`) / 1000) || day;
  return {
    ...chosenFilters(query),
    from: second(query.from, "00:00:00"),
    to: second(query.to, "23:59:59"),
  };
}

// `kept` are the parameters that a change of filters leaves alone.
export function filterForm(query, kept, { staff }) {
  const names = Object.keys(FIELDS).filter(
    (name) => !(name in kept) && (staff || name !== "user" || query.user),
  );
  const active = names.filter((name) => query[name]);
  function apply(event) {
    event.preventDefault();
    const typed = [...new FormData(event.target)].map(([name, value]) => [name, value.trim()]);
    location.assign(address("./", { ...kept, ...Object.fromEntries(typed) }));
  }
  const field = (name) =>
    h(
      "label",
      {},
      FIELDS[name][0],
      h("input", {
        name,
        value: query[name],
        autocapitalize: "none",
        spellcheck: "false",
        ...FIELDS[name][1],
      }),
    );
  return h(
    "details.card.filters",
    { open: matchMedia("(min-width: 720px)").matches },
    h(
      "summary",
      {},
      "Filter",
      active.length > 0 &&
        `: ${active.map((name) => `${FIELDS[name][0].toLowerCase()} ${query[name]}`).join(", ")}`,
    ),
    h(
      "form",
      { onsubmit: apply },
      names.map(field),
      h(
        "div.actions",
        {},
        h("button.primary", {}, "Apply"),
        active.length > 0 && pageLink("Clear", kept),
      ),
    ),
  );
}
