// Numbers as people read them.

export const NOT_MEASURED = "not measured";

export const known = Number.isFinite;

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const twoFigures = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const measured = (format) => (value) => (known(value) ? format(value) : NOT_MEASURED);

export const count = measured(whole.format);

export const number = measured((value) =>
  (Math.abs(value) >= 1000 ? whole : threeDigits).format(value),
);

// Two digits, as in the box at the end of a job.
export const efficiency = measured((value) => (Math.round(100 * value) / 100).toFixed(2));

export const percent = measured((value) =>
  value > 0 && value < 0.0005 ? "<0.1%" : `${(100 * value).toFixed(1)}%`,
);

export const hours = measured((value) => (value < 0.1 ? twoFigures.format(value) : number(value)));

const scaled = (units, zero) =>
  measured((value) => {
    if (value === 0) return zero;
    const [, size, name] = units.find(([from]) => Math.abs(value) >= from) ?? units.at(-1);
    return `${number(value / size)}\u00a0${name}`;
  });

// Each unit is [used from, size, name].
const SHORT_TIMES = [
  [0.9995, 1, "s"],
  [0.9995e-3, 1e-3, "ms"],
  [0.9995e-6, 1e-6, "µs"],
  [0, 1e-9, "ns"],
];
const TIMES = [[7200, 3600, "h"], [999.5, 60, "min"], ...SHORT_TIMES];
const SIZES = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]
  .map((name, i) => [1024 ** i, 1024 ** i, name])
  .reverse();

export const seconds = scaled(TIMES, "0");
export const bytes = scaled(SIZES, "0\u00a0B");

// Round values from `from` to `to`, about `wanted` steps apart.
export function ticks(from, to, wanted = 4) {
  const rough = (to - from) / wanted;
  if (!(rough > 0 && known(rough))) return [];
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= 0.8 * rough) ?? 10);
  const first = Math.ceil(from / step);
  return Array.from(
    { length: Math.floor(to / step + 1e-9) - first + 1 },
    (_, i) => (first + i) * step,
  );
}

// The same for times, as [seconds, label], round in the unit that they are shown in.
export function timeTicks(from, to, wanted) {
  const [, size, name] = TIMES.find(([least]) => to >= least) ?? TIMES.at(-1);
  return ticks(from / size, to / size, wanted).map((value) => [
    value * size,
    value ? `${Number(value.toPrecision(13))}\u00a0${name}` : "0",
  ]);
}

export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

const twoDigits = (value) => `${value}`.padStart(2, "0");

// Dates are in the reader's time zone.
function day(unixSeconds) {
  const at = new Date(1000 * unixSeconds);
  return `${at.getFullYear()}-${twoDigits(at.getMonth() + 1)}-${twoDigits(at.getDate())}`;
}

export function moment(unixSeconds) {
  if (!known(unixSeconds)) return null;
  const at = new Date(1000 * unixSeconds);
  return `${day(unixSeconds)} ${twoDigits(at.getHours())}:${twoDigits(at.getMinutes())}`;
}

export function rankRange(first, amount = 1) {
  return amount > 1 ? `${count(first)}–${count(first + amount - 1)}` : count(first);
}

export const rankName = (row) =>
  `${row.count > 1 ? "Ranks" : "Rank"} ${rankRange(row.rank, row.count)}`;

// What stands under a rank's bar. A few bars have room to say that they are ranks.
export const rankTick = (rows) => (row) => `${rows.length <= 4 ? "rank " : ""}${count(row.rank)}`;

// Where a call site or a sampled line is, as exactly as is known.
export function sourcePlace({ file, line, module, offset }) {
  if (file) return line ? `${file}:${line}` : file;
  if (module) return known(offset) ? `${module}+0x${offset.toString(16)}` : module;
  return "unknown";
}

export const joined = (...parts) => parts.filter(Boolean).join(" · ");

export const largest = (rows, value) =>
  rows.reduce((most, row) => Math.max(most, value(row) || 0), 0);
