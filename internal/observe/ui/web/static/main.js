// Routes the address after "#" to a page, and draws it again while things are changing.
//
// A page is an async function from a view to elements. It keeps nothing but view.state.

import { h, hideTip, patch } from "./lib/dom.js";
import { badge, button, empty, notice } from "./lib/widgets.js";
import { count, when } from "./lib/format.js";
import { masterPage, workerPage } from "./pages/cluster.js";
import { executorPage, executorsPage } from "./pages/executors.js";
import { historyPage } from "./pages/history.js";
import { jobPage, jobsPage } from "./pages/jobs.js";
import { accumulatorsPage, poolsPage, settingsPage, storagePage } from "./pages/lists.js";
import { stagePage } from "./pages/stage.js";
import { stagesPage } from "./pages/stages.js";

// Each tab has a page, and may have another for one of its items.
const tabs = new Map([
  ["jobs", [jobsPage, jobPage]],
  ["stages", [stagesPage, stagePage]],
  ["executors", [executorsPage, executorPage]],
  ["storage", [storagePage]],
  ["pools", [poolsPage]],
  ["accumulators", [accumulatorsPage]],
  ["settings", [settingsPage]],
]);
const homes = { history: historyPage, master: masterPage, worker: workerPage };

const root = document.getElementById("root");
let role, state = {}, turn = 0, timer;

class Refusal extends Error {}

async function request(path, method = "GET") {
  const response = await fetch(`api/v1/${path}`, { method });
  if (response.ok) return response.json();
  const text = await response.text();
  throw new Refusal(text.startsWith("{") ? JSON.parse(text).error : text);
}

function newView(appID, id) {
  const app = encodeURIComponent(appID);
  const set = (changes) => { Object.assign(state, changes); return draw(); };
  return {
    id, state, set, request,
    get: (path) => request(`applications/${app}${path}`),
    url: (path) => `api/v1/applications/${app}${path}`,
    link: (...parts) => `#/app/${app}/${parts.map(encodeURIComponent).join("/")}`,
    post: (path) => request(`applications/${app}${path}`, "POST").then(() => set({ refused: "" }), (e) => set({ refused: e.message })),
  };
}

async function compose() {
  role ??= (await request("version")).role;
  let [, , appID, tab, id] = location.hash.split("/").map(decodeURIComponent);
  if (!appID && role === "driver") appID = (await request("applications"))[0].id;
  const view = newView(appID, id);
  if (!appID) return { title: role, body: await homes[role](view), again: 3000 };

  if (!tabs.has(tab)) tab = "jobs";
  const app = (view.app = await view.get(""));
  const [list, item] = tabs.get(tab);
  const body = await (id && item ? item : list)(view).catch((e) => {
    if (e instanceof Refusal) return empty("Nothing to show", e.message);
    throw e;
  });
  const again = app.live ? 1000 : app.attempts[0].completed ? 0 : 5000;
  return { title: `${app.name} · ${tab} ${id ?? ""}`, view, tab, body: [caveats(app), body], again };
}

const caveats = (app) => h("div.caveats",
  state.refused && notice("bad", state.refused),
  app.problem && notice("bad", `The event log is shown as far as it could be read: ${app.problem}`),
  !app.live && !app.attempts[0].completed && !app.problem && notice("warn",
    `The event log stops at ${when(app.attempts[0].lastUpdated)}, before the application's end. Its driver has crashed, or is still running.`),
  app.numDroppedEvents > 0 && notice("warn", `${count(app.numDroppedEvents)} events came too fast to be kept, so counts here may be low.`));

function masthead({ view, tab }) {
  const app = view?.app;
  const tabLink = (name) => h("a", { href: view.link(name), "aria-current": name === tab && "page" }, name);
  return h("header.masthead", h("div",
    h("a.brand", { href: "#/" }, h("img", { src: "icon.svg", alt: "" }), "iskra"),
    h("span.subject", app ? app.name : role),
    app && badge(app.live ? "live" : app.attempts[0].completed ? "finished" : "unfinished"),
    h("nav", app && [...tabs.keys()].map(tabLink)),
    button("", switchTheme, { class: "theme", title: "Switch between light and dark", "aria-label": "Switch between light and dark" })));
}

function switchTheme() {
  const html = document.documentElement;
  const dark = html.dataset.theme ? html.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = html.dataset.theme = dark ? "light" : "dark";
}

async function draw() {
  clearTimeout(timer);
  const mine = ++turn, address = location.hash, began = performance.now();
  const page = await compose().catch((error) => ({ error, again: 3000 }));
  if (mine !== turn) return;

  const gone = page.error && !(page.error instanceof Refusal);
  document.body.classList.toggle("gone", Boolean(gone));
  if (gone) console.warn(page.error);
  if (!gone || !root.firstChild) { // otherwise the last picture is still worth having
    if (root.dataset.address !== address) root.replaceChildren();
    patch(root, h("div", masthead(page), h("main", page.error ? empty("Nothing to show", page.error.message) : page.body)));
    root.dataset.address = address;
    document.title = `${page.title ?? ""} · iskra`;
  }
  // A page that is costly to make is made less often, so that watching a driver does not slow it.
  if (page.again && !document.hidden) timer = setTimeout(draw, Math.max(page.again, 5 * (performance.now() - began)));
}

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
addEventListener("hashchange", () => { state = {}; hideTip(); draw(); });
document.addEventListener("visibilitychange", () => document.hidden || draw());
draw();
