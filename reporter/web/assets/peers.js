// Who talks to whom.

import { h, note, section } from "./dom.js";
import { bytes, count } from "./format.js";
import { matrix } from "./matrix.js";
import { barColumn, numberColumn, sortableTable } from "./table.js";

export function peers({ peers: traffic, ranks }) {
  if (!traffic?.links?.length) return null;
  const { links } = traffic;
  return section(
    "peers",
    "Who talks to whom",
    h(
      "div.pair",
      {},
      matrix(links, ranks),
      sortableTable(
        "Pairs of ranks",
        [
          numberColumn("From", 0, count),
          numberColumn("To", 1, count),
          barColumn("Data", 2, bytes, links),
          numberColumn("Messages", 3, count),
        ],
        links,
        { by: "Data" },
      ),
    ),
    note(`Each rank's heaviest peers, out of ${bytes(traffic.bytes)} sent point-to-point.`),
  );
}
