// Numbers as people read them. The build makes units.js from reporter/base/units.def.

import { UNITS } from "./units.js";

export const NOT_MEASURED = "not measured";
const LARGEST = 999999;

export const known = Number.isFinite;

const unitOf = (quantity, value) =>
  UNITS.find(([of, , from]) => of === quantity && !(Math.abs(value) < from));

// Unlike a job's log, a page can show "µ", and keep a unit on the line of its number.
const typeset = (unit) => unit.replace(" us", " µs").replace(" ", "\u00a0");

// A whole number with all its digits, as for a rank.
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
export const integer = (value) => (known(value) ? whole.format(value) : NOT_MEASURED);

// The same steps as pm_text_number in reporter/base/text.c.
const formatter = (quantity) => (value) => {
  if (!known(value)) return NOT_MEASURED;
  const [, places, , factor, unit] = unitOf(quantity, value);
  if (unit.startsWith("<")) return unit;
  const size = Math.abs(value) * factor;
  const decimals = places >= 0 ? places : (size < 99.95) + (size < 9.995);
  const sign = value < 0 ? "-" : size >= LARGEST + 0.5 ? ">" : "";
  const shown = Math.min(LARGEST, Math.round(size * 10 ** decimals) / 10 ** decimals);
  return sign + (!unit && shown >= 1000 ? integer(shown) : shown.toFixed(decimals)) + typeset(unit);
};

export const seconds = formatter("seconds");
export const bytes = formatter("bytes");
export const count = formatter("count");
export const percent = formatter("percent");
export const number = formatter("figure");
export const efficiency = formatter("efficiency");

// Core-hours or GPU-hours as a number and its unit. Under a hundredth, seconds read better.
const hoursOf = (what) => (value) =>
  value > 0 && value < 0.01
    ? [number(3600 * value), `${what}-seconds`]
    : [number(value), `${what}-hours`];
export const coreUnits = hoursOf("core");
export const gpuUnits = hoursOf("GPU");
export const coreTime = (value) => coreUnits(value).join(" ");
export const gpuTime = (value) => gpuUnits(value).join(" ");

// For a column of them.
const inColumn = (text) => text.replace(/ \w+-hours$/, "").replace("-seconds", "\u2011s");
export const hours = (value) => inColumn(coreTime(value));
export const gpuHours = (value) => inColumn(gpuTime(value));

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
  const [, , , factor, unit] = unitOf("seconds", to);
  return ticks(from * factor, to * factor, wanted).map((value) => [
    value / factor,
    value ? Number(value.toPrecision(13)) + typeset(unit) : "0",
  ]);
}

export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

const twoDigits = (value) => `${value}`.padStart(2, "0");

// In the reader's time zone.
export function moment(unixSeconds) {
  if (!known(unixSeconds)) return null;
  const at = new Date(1000 * unixSeconds);
  const day = `${at.getFullYear()}-${twoDigits(at.getMonth() + 1)}-${twoDigits(at.getDate())}`;
  return `${day} ${twoDigits(at.getHours())}:${twoDigits(at.getMinutes())}`;
}

export function rankRange(first, amount = 1) {
  return amount > 1 ? `${integer(first)}–${integer(first + amount - 1)}` : integer(first);
}

export const rankName = (row) =>
  `${row.count > 1 ? "Ranks" : "Rank"} ${rankRange(row.rank, row.count)}`;

// What stands under a rank's bar. A few bars have room to say that they are ranks.
export const rankTick = (rows) => (row) => `${rows.length <= 4 ? "rank " : ""}${integer(row.rank)}`;

// Where a call site or a sampled line is, as exactly as is known.
export function sourcePlace({ file, line, module, offset }) {
  if (file) return line ? `${file}:${line}` : file;
  if (module) return known(offset) ? `${module}+0x${offset.toString(16)}` : module;
  return "unknown";
}

export const joined = (...parts) => parts.filter(Boolean).join(" · ");

export const largest = (rows, value) =>
  rows.reduce((most, row) => Math.max(most, value(row) || 0), 0);
