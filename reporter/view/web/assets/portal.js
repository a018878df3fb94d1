// The start of the portal's one page: who is looking, and which view the address asks for.

import { pageLink, request } from "./api.js";
import { renderComparison } from "./compare.js";
import { button, fill, h, problem } from "./dom.js";
import { applicationPage } from "./history.js";
import { jobPage, runPage } from "./jobpage.js";
import { jobsPage } from "./list.js";
import { nodesPage } from "./nodes.js";
import { sitePage } from "./overview.js";
import { forgetPicks, showPicks, tray } from "./picks.js";

const LOGIN_TITLES = new Map([
  ["expired", "This login link has expired"],
  ["ended", "Your session has ended"],
]);

const query = Object.fromEntries(
  [...new URLSearchParams(location.search)]
    .map(([name, value]) => [name, value.trim()])
    .filter(([, value]) => value),
);
const main = document.querySelector("main");

async function comparePage({ runs, scaling }) {
  const comparison = await request("api/v1/compare", { runs, scaling });
  const keyOf = ({ position }) => runs.split(",")[position].split(":")[1];
  return renderComparison(comparison, {
    runLink: (label, run) => pageLink(label, { run: run.run_id, key: keyOf(run) }),
    scalingLink: (label, kind) => pageLink(label, { ...query, scaling: kind }),
  });
}

function chooseView() {
  if (query.run) return runPage;
  if (query.job) return jobPage;
  return (
    new Map([
      ["application", applicationPage],
      ["site", sitePage],
      ["nodes", nodesPage],
      ["compare", comparePage],
    ]).get(query.view) ?? jobsPage
  );
}

async function logOut() {
  try {
    await request("api/v1/session", {}, "DELETE");
  } catch (error) {
    if (error.status !== 401) {
      const text = `Logging out failed, so you are still logged in: ${error.message}`;
      document.getElementById("logout")?.remove();
      return main.prepend(h("p.notice", { id: "logout", role: "alert" }, text));
    }
  }
  location.assign("./");
}

// The browser may keep the page whole, for its Back button. It shows again only to the same viewer.
function guardCachedPage(viewer) {
  addEventListener("pagehide", () => (document.body.hidden = true));
  addEventListener("pageshow", async ({ persisted }) => {
    if (!persisted) return;
    const now = await request("api/v1/session").catch(() => null);
    if (now?.user !== viewer.user || now?.staff !== viewer.staff) return location.reload();
    document.body.hidden = false;
    showPicks();
  });
}

function skipToJobs() {
  const target = main.querySelector(".pick") ?? main;
  if (target === main) main.tabIndex = -1;
  target.focus();
}

function navigation({ user, staff, via }, view) {
  const item = (label, parameters, current) =>
    pageLink(label, { ...parameters, period: query.period }, { "aria-current": current && "page" });
  const own = !staff || query.user === user;
  return [
    h(
      "nav",
      { "aria-label": "Portal" },
      user && item("My jobs", staff ? { user } : {}, view === jobsPage && own),
      staff && [
        item("All jobs", {}, view === jobsPage && !own),
        item("Site overview", { view: "site" }, view === sitePage),
        item("Slow nodes", { view: "nodes" }, view === nodesPage),
      ],
    ),
    h(
      "form",
      { action: "./", role: "search" },
      h("input", {
        name: "job",
        type: "search",
        placeholder: "Job id",
        "aria-label": "Go to a job by its id",
        required: true,
      }),
    ),
    h(
      "span.viewer",
      {},
      user ?? "admin",
      " ",
      via === "session" && button("Log out", logOut, { class: "link" }),
    ),
  ];
}

function loginHelp() {
  forgetPicks();
  return problem(
    LOGIN_TITLES.get(query.login) ?? "Log in",
    h(
      "p",
      {},
      "On the cluster, ask for a link to one of your jobs. It needs no password, works once and expires soon.",
    ),
    h("pre", {}, `popmeter report ${/^[\d_]+$/.test(query.job) ? query.job : "JOBID"} --login`),
    h(
      "p.note",
      {},
      "If you started this portal yourself, open the link that ",
      h("code", {}, "popmeter portal"),
      " printed.",
    ),
  );
}

function failure(error) {
  const back = h("p", {}, pageLink("Back to the jobs", {}));
  if (error.status === 401) return loginHelp();
  if (error.status === 403) return problem("Not allowed", h("p", {}, error.message), back);
  if (error.status === 404) {
    return problem(
      "No such job",
      h(
        "p",
        {},
        "It is not yours, or its report has not arrived. A job is shown only to its owner and to staff.",
      ),
      back,
    );
  }
  if (error.status === 400) return problem("This cannot be shown", h("p", {}, error.message), back);
  return problem(
    "The portal did not answer",
    h("p", {}, error.message),
    h(
      "p",
      {},
      button("Try again", () => location.reload()),
    ),
  );
}

async function content() {
  const viewer = await request("api/v1/session");
  const view = chooseView();
  guardCachedPage(viewer);
  const header = document.querySelector("header");
  header.prepend(button("Skip to the content", skipToJobs, { class: "skip" }));
  header.append(...navigation(viewer, view));
  if (view !== comparePage) main.after(tray);
  showPicks();
  return view(query, viewer);
}

fill(main, await content().catch(failure));
main.removeAttribute("aria-busy");
document.title = `${main.querySelector("h1").textContent.trim()} · popmeter`;
