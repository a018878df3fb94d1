// Where each rank may run: what is wrong with that, and a map of one node's cores.

import { axes, legend, pickable, readout } from "./chart.js";
import { disclosure, fill, h, note, section, share, svg } from "./dom.js";
import { count, joined, known, plural, ticks } from "./format.js";
import { numberColumn, sortableTable, textColumn } from "./table.js";

const MAP_HEIGHT_AT_MOST = 320;

// "0-3,8" as [[0, 3], [8, 8]].
const spans = (list) =>
  list
    ? list
        .split(",")
        .map((part) => part.split("-").map(Number))
        .map(([from, to = from]) => [from, to])
    : [];

function coreMap(rows, cores, problems) {
  const height = Math.min(MAP_HEIGHT_AT_MOST, 22 * rows.length);
  const strip = (i) => ({ y: share((i + 0.1) / rows.length), height: share(0.8 / rows.length) });
  const boxes = rows.map((row, i) =>
    spans(row.cores).map(([from, to]) =>
      svg("rect", {
        class: row.findings?.length > 0 ? "mpi" : "useful",
        x: share(from / cores),
        width: share((to + 1 - from) / cores),
        ...strip(i),
      }),
    ),
  );
  const rules = Array.from({ length: cores <= 128 ? cores + 1 : 0 }, (_, core) =>
    svg("line", { class: "grid", x1: share(core / cores), x2: share(core / cores), y2: "100%" }),
  );
  const cursor = svg("rect", { class: "cursor", width: "100%" });
  const plot = svg(
    "svg",
    {
      class: "plot",
      role: "img",
      "aria-label": "The cores that each rank may use",
      style: { height: `${height}px` },
    },
    svg("g", { class: "bars" }, boxes),
    rules,
    cursor,
  );

  const text = readout(
    "A row is a rank and a column is a core. Point at a row, or use the arrow keys.",
  );
  pickable(
    plot,
    rows.length,
    (_, y) => Math.floor(y * rows.length),
    (i) => {
      const row = rows[i];
      for (const pair of Object.entries(strip(i))) cursor.setAttribute(...pair);
      text.textContent = `Rank ${row.rank}: ${joined(row.cpus && `CPUs ${row.cpus}`, plural(row.threads ?? 1, "thread"), row.numa && `NUMA ${row.numa}`, problems(row))}`;
    },
  );

  const every = Math.ceil((16 * rows.length) / height);
  const rankTicks = rows
    .map((row, i) => [1 - (i + 0.5) / rows.length, `rank ${row.rank}`])
    .filter((_, i) => i % every === 0);
  const coreTicks = ticks(0, Math.max(1, cores - 1), 6)
    .filter((core) => Number.isInteger(core) && core < cores)
    .map((core) => [(core + 0.5) / cores, core === 0 ? "core 0" : core]);
  return h(
    "figure.chart.cores",
    { style: { "--cores": cores } },
    legend(
      [
        { label: "May run here", tone: "useful" },
        rows.some(problems) && { label: "May run here, with a problem", tone: "mpi" },
      ].filter(Boolean),
    ),
    axes(plot, coreTicks, rankTicks),
    text,
  );
}

// Opens on the first node that has a problem.
function nodeMaps(rows, cores, problems) {
  const hosts = [...new Set(rows.map((row) => row.host))];
  const first = hosts.indexOf((rows.find(problems) ?? rows[0]).host);
  const holder = h("div");
  const draw = (index) =>
    fill(
      holder,
      coreMap(
        rows.filter((row) => row.host === hosts[index]),
        cores,
        problems,
      ),
    );
  return [
    hosts.length > 1 &&
      h(
        "label.option",
        {},
        "Node",
        h(
          "select",
          { onchange: ({ target }) => draw(target.selectedIndex) },
          hosts.map((host, i) => h("option", { selected: i === first }, host ?? "unknown")),
        ),
      ),
    draw(first),
  ];
}

export function placement({ placement: found, ranks }) {
  if (!found) return null;
  const { rows, cores_per_node: cores, cpus_per_node: cpus, numa_domains: domains } = found;
  const findings = found.findings ?? [];
  const problems = (row) =>
    (row.findings ?? [])
      .map((kind) => findings.find((each) => each.kind === kind)?.label ?? kind)
      .join("; ");
  return section(
    "placement",
    "Placement",
    findings.length > 0
      ? h(
          "ul.findings",
          {},
          findings.map(({ label, text }) => h("li", {}, h("strong", {}, label, ". "), text)),
        )
      : h("p", {}, "Nothing is wrong with where the ranks may run."),
    rows?.length > 0 && [
      cores > 0 && nodeMaps(rows, cores, problems),
      disclosure("As a table", () =>
        sortableTable(
          "Placement",
          [
            textColumn("Rank", "rank"),
            textColumn("Node", "host"),
            textColumn("CPUs", "cpus"),
            numberColumn("Threads", "threads", count, { wide: true }),
            textColumn("NUMA", "numa", { wide: true }),
            textColumn("Problems", problems),
          ],
          rows,
          { limit: 32 },
        ),
      ),
    ],
    note(
      known(cores) &&
        `A node has ${[plural(cores, "core"), plural(cpus, "CPU"), known(domains) && plural(domains, "NUMA domain")].filter(Boolean).join(", ")}. `,
      found.ranks < ranks && `${count(found.ranks)} of the ${count(ranks)} ranks were examined. `,
      found.reason,
    ),
  );
}
