// Reads a trace's timeline.jsonl into sorted typed arrays, in which any moment is found by bisection.
// Times are nanoseconds. docs/trace.md describes the file.

const REGION_LANES = 3;
const REGION_TONES = 4;
const KIND_TONES = new Map(
  Object.entries({
    wait: "wait",
    poll: "wait",
    collective: "collective",
    io: "io",
    setup: "other",
  }),
);

// The first index at which the ascending `values` exceed `limit`.
export function firstAbove(values, limit, from = 0) {
  let to = values.length;
  while (from < to) {
    const middle = (from + to) >>> 1;
    if (values[middle] > limit) to = middle;
    else from = middle + 1;
  }
  return from;
}

// Where each record of `size` numbers starts in `flat`, in the order that `compare` gives.
function inOrder(flat, size, compare) {
  return Array.from({ length: flat.length / size }, (_, i) => i * size).sort(compare);
}

// Events that do not overlap. For each tone in use, `before[i]` is the length of all its events that
// precede event i, so that its share of any stretch is one subtraction.
function lane(flat, records, names) {
  const [start, end] = [new Float64Array(records.length), new Float64Array(records.length)];
  const name = new Uint32Array(records.length);
  const used = new Set();
  records.forEach((at, i) => {
    start[i] = Math.max(flat[at], i > 0 ? end[i - 1] : 0);
    end[i] = Math.max(start[i], flat[at] + flat[at + 1]);
    name[i] = flat[at + 2];
    used.add(names[name[i]].tone);
  });
  const tones = [...used].sort().map((tone) => {
    const before = new Float64Array(records.length + 1);
    name.forEach(
      (index, i) =>
        (before[i + 1] = before[i] + (names[index].tone === tone ? end[i] - start[i] : 0)),
    );
    return { tone, before };
  });
  return { start, end, name, tones };
}

// A thread's calls make one lane. Each region goes into the first lane that is free at its start.
function lanes(flat, names) {
  const calls = [];
  const nested = [];
  for (const at of inOrder(flat, 3, (a, b) => flat[a] - flat[b] || flat[b + 1] - flat[a + 1])) {
    if (!names[flat[at + 2]]) throw new Error("an event has no name");
    if (names[flat[at + 2]].kind !== "region") {
      calls.push(at);
      continue;
    }
    const free = nested.find(
      (records) => flat[records.at(-1)] + flat[records.at(-1) + 1] <= flat[at],
    );
    if (free) free.push(at);
    else if (nested.length < REGION_LANES) nested.push([at]);
  }
  return {
    calls: lane(flat, calls, names),
    regions: nested.map((records) => lane(flat, records, names)),
  };
}

// `latest[i]` is the last arrival among the messages up to i. It ascends, so it can be bisected.
function messageList(flat) {
  const records = inOrder(flat, 5, (a, b) => flat[a + 2] - flat[b + 2]);
  const [from, to, sent, received, bytes, latest] = Array.from(
    { length: 6 },
    () => new Float64Array(records.length),
  );
  records.forEach((at, i) => {
    from[i] = flat[at];
    to[i] = flat[at + 1];
    sent[i] = flat[at + 2];
    received[i] = sent[i] + flat[at + 3];
    bytes[i] = flat[at + 4];
    latest[i] = Math.max(received[i], i > 0 ? latest[i - 1] : 0);
  });
  return { from, to, sent, received, bytes, latest };
}

// Appends records of `size` numbers, turning the differences in their field `timed` into times.
function append(flat, chunk, size, timed) {
  if (!flat || chunk.length % size !== 0) throw new Error("a list of events is damaged");
  let time = 0;
  for (let i = 0; i < chunk.length; i++)
    flat.push(i % size === timed ? (time += chunk[i]) : chunk[i]);
}

// Null if the line is not whole.
function parsed(line) {
  try {
    return JSON.parse(line);
  } catch {
    return null;
  }
}

export function readEvents(text, runId) {
  const lines = text.split("\n").filter((line) => line.trim());
  const head = parsed(lines.shift());
  if (!head) throw new Error("the file is empty, cut short or of another kind");
  if (head.version !== 1) throw new Error("this is not a timeline of version 1");
  if (head.run_id !== runId) throw new Error("it belongs to another run");
  if (!head.rows?.length) throw new Error("it holds no rank");

  const names = head.names ?? [];
  const events = head.rows.map(() => []);
  const messages = [];
  let { truncated } = head;
  // A released file has no last line of its own, so only a cut within a line shows there.
  const last = parsed(lines.at(-1));
  const cut = !last || (head.has_end && !last.end);
  for (const line of last ? lines : lines.slice(0, -1)) {
    const chunk = JSON.parse(line);
    names.push(...(chunk.names ?? []));
    truncated ||= chunk.truncated;
    if (chunk.calls) append(events[chunk.row], chunk.calls, 3, 0);
    if (chunk.messages) append(messages, chunk.messages, 5, 2);
  }
  names.forEach((each, i) => {
    each.tone =
      each.kind === "region" ? `tint${i % REGION_TONES}` : (KIND_TONES.get(each.kind) ?? "mpi");
  });
  return {
    names,
    truncated,
    cut,
    duration: Math.max(1, head.duration_ns),
    count: events.reduce((total, flat) => total + flat.length / 3, 0),
    rows: head.rows.map((row, i) => ({ ...row, ...lanes(events[i], names) })),
    messages: messageList(messages),
  };
}
