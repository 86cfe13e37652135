import { h } from "../lib/dom.js";
import { duration, plural, when } from "../lib/format.js";
import { badge, card, empty, heading, longTable } from "../lib/widgets.js";

export async function historyPage(view) {
  const all = await view.request("applications");
  const wanted = (view.state.filter ?? "").toLowerCase();
  const apps = all.filter((a) => `${a.name} ${a.id} ${a.attempts[0].user}`.toLowerCase().includes(wanted));
  return [
    heading("History", "Applications with an event log. An unfinished one has crashed, or is still running.",
      h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter applications", oninput: (e) => view.set({ filter: e.target.value }) })),
    card("applications", "Applications", plural(apps.length, "log"),
      apps.length === 0 ? empty("No event logs", "Run a program with ", h("code", "ISKRA_EVENT_LOG_DIR"), " set to this server's directory.")
        : longTable(view, "applications", [
          { head: "Name", kind: "wide", cell: (a) => [
            h("a", { href: `#/app/${encodeURIComponent(a.id)}/jobs` }, a.name), " ", h("code.site", a.id), a.problem && h("div.reason", a.problem)] },
          { head: "Status", cell: (a) => badge(a.problem ? "unreadable" : a.attempts[0].completed ? "finished" : "unfinished") },
          { head: "Master", cell: (a) => h("code", a.master) },
          apps.some((a) => a.attempts[0].user) && { head: "User", cell: (a) => a.attempts[0].user },
          { head: "Started", cell: (a) => when(a.attempts[0].startTime) },
          { head: "Duration", kind: "num", cell: (a) => duration(a.attempts[0].duration) },
        ], apps)),
  ];
}
