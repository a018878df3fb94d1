// What a run with --trace adds: its timeline, and where ranks waited for a late sender.

import { button, code, fill, h, note, section } from "./dom.js";
import { readEvents } from "./events.js";
import { count, joined, known, plural, seconds, sourcePlace } from "./format.js";
import { barColumn, codeColumn, numberColumn, orDash, sortableTable } from "./table.js";
import { timeline } from "./timeline.js";

// Without a source line, the name of the function says more than an address.
const place = (site) => (!site.file && site.function) || sourcePlace(site);

function lateSenders({ late_senders: rows, late_sender_s: total }, reveal) {
  const leadToWait = (text, row) =>
    known(row.max_at_s)
      ? button(code(text), () => reveal(row), {
          class: "link",
          title: "Show its longest wait in the timeline",
        })
      : code(text);
  const sentBy = ({ sender }) => (sender ? joined(place(sender), sender.call) : "–");
  return (
    rows?.length > 0 && [
      h("h3", {}, "Waiting for a late sender"),
      h(
        "p",
        {},
        `Summed over the ranks, receives waited ${seconds(total)} for messages that had not been sent yet.`,
      ),
      sortableTable(
        "Late senders",
        [
          codeColumn("Waiting at", place, { show: leadToWait }),
          codeColumn("In", "call"),
          codeColumn("Sent from", sentBy, { wide: true }),
          barColumn("Waited", "time_s", seconds, rows),
          numberColumn("Times", "count", count, { wide: true }),
          numberColumn("Longest", "max_s", orDash(seconds), { wide: true }),
          numberColumn("Ranks", "rank", null, {
            show: (rank, { sender }) => (known(rank) ? `${sender?.rank ?? "?"} → ${rank}` : "–"),
            wide: true,
            title: "The sender and the receiver in the longest wait",
          }),
        ],
        rows,
        { by: "Waited" },
      ),
    ]
  );
}

// The events are too many for a report. A page without them lets the reader open their file.
function timelineHolder(report, directory, embedded) {
  const holder = h("div");
  const picker = h("input", {
    type: "file",
    accept: ".jsonl",
    onchange: async () => show(await picker.files[0]?.text()),
  });
  const offer = h(
    "p",
    {},
    h(
      "label",
      {},
      "To see the timeline, open ",
      h("code", {}, `${directory}/timeline.jsonl`),
      ". It is not uploaded. ",
      picker,
    ),
  );
  function show(text) {
    // Choosing the same file again must count as a change.
    picker.value = "";
    try {
      return fill(holder, text === undefined ? offer : timeline(readEvents(text, report.run_id)));
    } catch (error) {
      return fill(
        holder,
        h("p.warning", { role: "alert" }, `The timeline cannot be read: ${error.message}.`),
        offer,
      );
    }
  }
  const reveal = (wait) =>
    holder.firstChild.reveal ? holder.firstChild.reveal(wait) : picker.focus();
  return Object.assign(show(embedded || undefined), { reveal });
}

export function trace(report, options) {
  if (!report.trace) return null;
  const { status, reason, files, clock, replay, unmatched } = report.trace;
  const directory = report.trace.directory ?? "DIR";
  const holder = timelineHolder(report, directory, options.timeline?.(report));
  return section(
    "trace",
    "Trace",
    status === "truncated" &&
      h("p.warning", {}, "The trace ends early", reason && `: ${reason}`, "."),
    status === "unconverted"
      ? h(
          "p",
          {},
          "The trace is not converted yet",
          reason && ` (${reason})`,
          ". Run ",
          h("code", {}, `popmeter trace ${directory}`),
          ".",
        )
      : holder,
    lateSenders(report.trace, holder.reveal),
    note(
      known(replay?.ideal_s) &&
        `On an instant network the run would take ${seconds(replay.ideal_s)}. `,
      replay?.reason && `That is an estimate: ${replay.reason}. `,
      unmatched > 0 && `${plural(unmatched, "message")} could not be matched. `,
      clock?.error_s > 0 && `The nodes' clocks agree within ${seconds(clock.error_s)}. `,
      files?.length > 0 && ["In ", h("code", {}, directory), `: ${files.join(", ")}.`],
    ),
  );
}
