// The GPUs of a job, and the figures of their hours that the lists share.

import { figure, fill, h, note, section, svg, switcher } from "./dom.js";
import { hoursLost, withBand } from "./efficiency.js";
import {
  NOT_MEASURED,
  bytes,
  gpuHours,
  gpuUnits,
  known,
  largest,
  number,
  percent,
  plural,
  seconds,
} from "./format.js";
import { barColumn, numberColumn, orDash, sortableTable, table, textColumn } from "./table.js";

export const hasGpuHours = (row) => known(row.gpu_efficiency);

export const gpuFigures = (row) =>
  hasGpuHours(row) && [
    figure(withBand(row.gpu_efficiency, row.gpu_band), "of the GPU-hours were used"),
    hoursLost(row.gpu_hours_lost, row.gpu_hours_used + row.gpu_hours_lost, gpuUnits),
  ];

// The hours, and below them the share that was used.
export const gpuLostColumn = (more) =>
  numberColumn("GPU lost", "gpu_hours_lost", null, {
    title: "GPU-hours lost, and the share that was used",
    show: (lost, row) =>
      hasGpuHours(row)
        ? [gpuHours(lost), h("small.path", {}, withBand(row.gpu_efficiency, row.gpu_band))]
        : "–",
    ...more,
  });

export const gpuClasses = (account) =>
  account.view.gpu_classes.length > 0 &&
  table(
    "GPU-hours by class",
    [
      textColumn("Where the GPU-hours went", "label"),
      barColumn("GPU-hours", "gpu_hours", gpuHours, [account]),
      numberColumn("Share", "share", percent),
    ],
    account.view.gpu_classes,
  );

const watts = (value) => `${number(value)} W`;

const SERIES = [
  ["Busy", { key: "busy", format: percent, top: () => 1 }],
  ["Memory", { key: "memory_bytes", format: bytes, top: (gpu) => gpu.memory_total_bytes }],
  ["Power", { key: "power_w", format: watts }],
];

// A bar for each stretch of the job. One that was measured as nothing still shows as a line.
function course({ timeline, not_measured: reason }, { key, format }, top) {
  if (!timeline) return h("span.muted", { title: reason }, NOT_MEASURED);
  const bar = (value, i) => {
    const height = Math.max(0.04, Math.min(1, value / top) || 0);
    return svg(
      "rect",
      { x: i, y: 1 - height, width: 0.9, height },
      svg("title", {}, `From ${seconds(i * timeline.bin_s)}: ${format(value)}`),
    );
  };
  return svg(
    "svg",
    {
      class: "course",
      viewBox: `0 0 ${timeline[key].length} 1`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": `At most ${format(largest(timeline[key], Number))}`,
    },
    timeline[key].map((value, i) => known(value) && bar(value, i)),
  );
}

function gpuTable(rows, series) {
  const most = largest(rows, (gpu) => largest(gpu.timeline?.[series.key] ?? [], Number));
  return sortableTable(
    "The job's GPUs",
    [
      textColumn("GPU", (gpu) => `${gpu.host}:${gpu.index}`, {
        name: true,
        show: (place, gpu) => [place, h("small.path.wide", {}, gpu.name)],
      }),
      numberColumn("Busy", "busy_share", orDash(percent)),
      textColumn("From the start to the end", "timeline", {
        fixed: true,
        show: (timeline, gpu) => course(gpu, series, series.top?.(gpu) || most),
      }),
      numberColumn("Processes", "processes", orDash(String), { wide: true }),
      numberColumn("Peak memory", "peak_memory_bytes", orDash(bytes), { wide: true }),
      numberColumn(
        "Energy",
        "energy_j",
        orDash((joules) => `${number(joules / 3600)} Wh`),
        { wide: true },
      ),
    ],
    rows,
    { limit: 8 },
  );
}

export function gpuSection({ per_gpu: rows, gpus: all }) {
  if (!rows?.length) return null;
  const holder = h("div");
  return section(
    "gpus",
    "GPUs",
    switcher("Over time", SERIES, (series) => fill(holder, gpuTable(rows, series))),
    holder,
    rows.length < all &&
      note(`${plural(all - rows.length, "GPU")} not listed lost less, or had no step on the node.`),
  );
}
