// The flame graph: each box is a function, as wide as its time, above the functions that it calls.

import { legend, readout } from "./chart.js";
import { button, fill, h, share } from "./dom.js";
import { percent, seconds } from "./format.js";

const NARROWEST = 0.002;
const GRAPH_WIDTH_AT_MOST = 1040;
const TONES = { mpi: "mpi", openmp: "io" };

// Rows are [parent, function, own samples], parents first. A row out of order goes under the root.
function buildTree(rows, functions) {
  const root = { name: "All samples", kind: "root", own: 0, total: 0, depth: 0, children: [] };
  const nodes = [];
  for (const [above, index, own] of rows) {
    const parent = nodes[above] ?? root;
    const { name = "[unknown]", kind } = functions[index] ?? {};
    const node = { name, kind, own, total: own, parent, depth: parent.depth + 1, children: [] };
    parent.children.push(node);
    nodes.push(node);
  }
  for (const node of nodes.reverse()) node.parent.total += node.total;
  for (const node of [root, ...nodes]) node.children.sort((a, b) => b.total - a.total);
  return root;
}

// [node, left, width] for the callers of `focus`, itself, and all under it that is wide enough.
function layOut(focus) {
  const placed = [[focus, 0, 1]];
  for (const [node, start] of placed) {
    let left = start;
    for (const child of node.children) {
      const width = child.total / focus.total;
      if (!(width >= NARROWEST)) break;
      placed.push([child, left, width]);
      left += width;
    }
  }
  for (let node = focus.parent; node; node = node.parent) placed.push([node, 0, 1]);
  return placed;
}

// A narrow box has room only for the end of a name, which is what tells it from its neighbors.
function caption(name, width) {
  const letters = (width * Math.min(innerWidth, GRAPH_WIDTH_AT_MOST)) / 7.5;
  const parts = name.split("::");
  while (parts.length > 1 && parts.join("::").length > letters) parts.shift();
  return letters < 3 ? "" : parts.join("::");
}

function neighbor(node, key) {
  const siblings = node.parent?.children ?? [];
  const at = siblings.indexOf(node);
  return {
    ArrowUp: node.parent,
    ArrowDown: node.children[0],
    ArrowLeft: siblings[at - 1],
    ArrowRight: siblings[at + 1],
  }[key];
}

export function flameGraph({ tree, functions, sample_s: sample }) {
  const root = buildTree(tree, functions);
  const graph = h("div.flame", { role: "group", "aria-label": "Flame graph" });
  const text = readout(
    "Callers stand above what they call. Choose a box to zoom in, and one above it to zoom out.",
  );
  const search = h("input", {
    type: "search",
    placeholder: "Mark functions",
    "aria-label": "Mark functions by name",
    oninput: mark,
  });
  let boxes;

  function mark() {
    const wanted = search.value.toLowerCase();
    for (const [node, element] of boxes)
      element.classList.toggle("marked", wanted !== "" && node.name.toLowerCase().includes(wanted));
  }
  function box(node, left, width, focus) {
    const describe = () => {
      text.textContent = `${node.name}: ${seconds(node.total * sample)}, ${percent(node.total / root.total)} of all; ${seconds(node.own * sample)} in itself`;
    };
    const zoom = () => {
      draw(node);
      boxes.get(node).focus();
    };
    return button(caption(node.name, width), zoom, {
      "aria-label": node.name,
      class: `${TONES[node.kind] ?? "useful"}${node.depth < focus.depth ? " caller" : ""}`,
      tabindex: node === focus ? 0 : -1,
      style: { left: share(left), width: share(width), "--depth": node.depth },
      onpointerenter: describe,
      onfocus: describe,
      onkeydown: (event) => {
        if (!event.key.startsWith("Arrow")) return;
        event.preventDefault();
        boxes.get(neighbor(node, event.key))?.focus();
      },
    });
  }
  function draw(focus) {
    const placed = layOut(focus);
    boxes = new Map(placed.map(([node, left, width]) => [node, box(node, left, width, focus)]));
    graph.style.setProperty("--rows", 1 + Math.max(...placed.map(([node]) => node.depth)));
    fill(graph, [...boxes.values()]);
    mark();
  }

  draw(root);
  const kinds = [
    { label: "Useful work", tone: "useful" },
    { label: "MPI", tone: "mpi", striped: true },
  ];
  if (functions.some(({ kind }) => kind === "openmp"))
    kinds.push({ label: "OpenMP runtime", tone: "io" });
  return h("figure.chart", {}, h("div.toolbar", {}, legend(kinds), search), graph, text);
}
