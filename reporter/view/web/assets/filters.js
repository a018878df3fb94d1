// The filters that the portal's lists share. They live in the page's address, so a view can be
// bookmarked and the Back button works.

import { address, pageLink } from "./api.js";
import { h } from "./dom.js";
import { periodHeading, periodOf } from "./period.js";

const SHARE = { type: "number", min: 0, max: 1, step: "any" };
const FIELDS = {
  user: ["User"],
  account: ["Account"],
  partition: ["Partition"],
  application: ["Application"],
  cluster: ["Cluster"],
  name: ["Job name"],
  node: ["Node"],
  state: ["State", { placeholder: "such as timeout" }],
  status: ["Report", { placeholder: "such as partial" }],
  finding: ["Finding", { placeholder: "such as idle_cores" }],
  loss: ["Main loss", { placeholder: "such as blocked" }],
  from: ["From", { type: "date" }],
  to: ["To", { type: "date" }],
  min_efficiency: ["Efficiency from", { ...SHARE, placeholder: "0.00" }],
  max_efficiency: ["Efficiency to", { ...SHARE, placeholder: "1.00" }],
};

const ownFields = (query) =>
  Object.fromEntries(
    Object.entries(query).filter(([name, value]) => Object.hasOwn(FIELDS, name) && value),
  );

// What a link to another view takes along.
export const chosenFilters = (query) => ({ ...ownFields(query), period: query.period });

export const isFiltered = (query) => Object.keys(ownFields(query)).length > 0;

export function apiFilters(query) {
  const { from, to } = periodOf(query);
  return { ...ownFields(query), from, to };
}

// `fixed` are the parameters that make the view what it is.
function filterForm(query, fixed, { staff }) {
  const names = Object.keys(FIELDS).filter(
    (name) => !(name in fixed) && (staff || name !== "user" || query.user),
  );
  const active = names.filter((name) => query[name]);
  const kept = () => ({ ...fixed, period: query.period, sort: query.sort, order: query.order });
  function apply(event) {
    event.preventDefault();
    const typed = [...new FormData(event.target)].map(([name, value]) => [name, value.trim()]);
    location.assign(address("./", { ...kept(), ...Object.fromEntries(typed) }));
  }
  const field = (name) =>
    h(
      "label",
      {},
      FIELDS[name][0],
      h("input", {
        name,
        value:
          FIELDS[name][1]?.type === "date"
            ? /^\d{4}-\d\d-\d\d$/.exec(query[name])?.[0]
            : query[name],
        autocapitalize: "none",
        spellcheck: "false",
        ...FIELDS[name][1],
      }),
    );
  const keepSort = ({ target }) => (target.href = address("./", kept()));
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
        active.length > 0 && pageLink("Clear", kept(), { onclick: keepSort }),
      ),
    ),
  );
}

// A view with a period and filters. `load()` gives what stands above the filters and what below.
// If the server refuses a filter, the form stays, so that the reader can correct it.
export async function filteredView({ title, query, fixed = {}, viewer }, load) {
  const [above, below] = await load().catch((error) => {
    if (error.status !== 400) throw error;
    return [h("p.notice", { role: "alert" }, `A filter is not valid: ${error.message}.`)];
  });
  return [periodHeading(title, query), above, filterForm(query, fixed, viewer), below];
}
