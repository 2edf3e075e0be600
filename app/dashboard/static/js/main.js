// The dashboard: signing in, and opening the page that the address names.

import { address, link } from "./core/address.js";
import { guardDoubleClicks } from "./core/clicks.js";
import { fill, h, settle } from "./core/dom.js";
import { leavePlace, returnToPlace } from "./core/places.js";
import { session, signIn, signOut } from "./core/session.js";
import { capital } from "./core/text.js";
import { batchPage } from "./pages/batch.js";
import { batchesPage } from "./pages/batches.js";
import { filesPage } from "./pages/files.js";
import { jobPage } from "./pages/job.js";
import { jobsPage } from "./pages/jobs.js";
import { newBatchPage, newJobPage } from "./pages/new.js";
import { poolPage } from "./pages/pool.js";
import { referencePage, referencesPage } from "./pages/references.js";
import { signInPage } from "./pages/sign-in.js";
import { button, empty, iconButton, linkButton } from "./widgets/basics.js";
import { reporting } from "./widgets/dialog.js";
import { icon } from "./widgets/icons.js";
import { brand, shell, themeButton } from "./widgets/shell.js";

// A page takes `{ id, query, signal, setTitle, fail, reopen }` and resolves to its content. `item` is for `#/SECTION/ID`.
const SECTIONS = new Map([
  ["jobs", { title: "Jobs", symbol: "job", page: jobsPage, item: jobPage }],
  ["batches", { title: "Batches", symbol: "batch", page: batchesPage, item: batchPage }],
  ["files", { title: "Files", symbol: "file", page: filesPage }],
  ["references", { title: "References", symbol: "reference", page: referencesPage, item: referencePage }],
  ["pool", { title: "Pool", symbol: "pool", page: poolPage }],
  ["new", { title: "New job", page: newJobPage }],
  ["new-batch", { title: "New batch", page: newBatchPage }],
]);

const main = h("main", { tabindex: -1 });
const nav = h("nav", { "aria-label": "Sections" });
let visit = new AbortController();

function leave() {
  visit.abort();
  visit = new AbortController();
  document.body.classList.remove("offline");
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

function setTitle(title) {
  document.title = `${title} · seqwarp`;
}

/** On the first page, Tab starts from the top. After a `move`, it starts from the new content. */
async function open(move) {
  leave();
  const { signal } = visit;
  const {
    path: [name = "jobs", id],
    query,
  } = address();
  const show = (content) => signal.aborted || settle(main, content);
  const fail = (error) => show(errorPage(error));
  const section = SECTIONS.get(name);
  if (!section) return fail({ status: 404, message: "there is no such page" });
  setTitle(section.title);
  fill(nav, sectionLinks(name));
  main.ariaBusy = true;
  await ((id && section.item) || section.page)({ id, query, signal, setTitle, fail, reopen: open }).then(show, fail);
  if (signal.aborted) return;
  if (move) main.focus({ preventScroll: true });
  returnToPlace();
}

function errorPage(error) {
  const [title, way] = error.status === 404
    ? ["Not found", linkButton("All jobs", link("/jobs"))]
    : ["This page did not load", button("Try again", open)];
  return h("section.card", empty("alert", title, capital(error.message), way));
}

const sectionLinks = (current) => [
  [...SECTIONS].map(
    ([name, { title, symbol }]) =>
      symbol && h("a", { href: link(`/${name}`), "aria-current": name === current && "page" }, icon(symbol), title),
  ),
  h("a", { href: "/docs" }, icon("code"), "API"),
];

function enter() {
  const { project, role } = session.key;
  const sidebar = [
    brand(link("/jobs")),
    session.mayChange && linkButton("New job", link("/new"), { symbol: "plus", look: "primary" }),
    nav,
    h(
      "footer",
      h("div.who", h("strong", project), h("small", `${role} key`)),
      themeButton(),
      iconButton("leave", "Sign out", reporting(signOut)),
    ),
  ];
  fill(
    document.body,
    shell(fill(main), sidebar),
    h("div.outage", { role: "status" }, "The server is not answering. Trying again…"),
  );
  open();
}

function askToSignIn(error) {
  leave();
  session.key = null;
  setTitle("Sign in");
  fill(document.body, signInPage(enter, error));
  document.querySelector("input").focus();
}

async function start() {
  const token = location.hash.match(/^#sign-in=(.*)/)?.[1];
  if (token === undefined) return signIn().then(enter, (error) => askToSignIn(error.status === 401 ? null : error));
  history.replaceState(null, "", "/");
  // A used link does not matter to a browser that it has signed in already.
  await signIn({ link: token }).then(enter, (error) => signIn().then(enter, () => askToSignIn(error)));
}

/** Unless the page had yet to load, and was still showing the one before. */
const notePlace = (hash) => session.key && main.ariaBusy !== "true" && leavePlace(hash);

addEventListener("hashchange", (move) => {
  if (!session.key || location.hash.startsWith("#sign-in=")) return start();
  notePlace(new URL(move.oldURL).hash);
  open(move);
});
addEventListener("pagehide", () => notePlace(location.hash));
addEventListener("signedout", () => {
  notePlace(location.hash);
  if (session.key) askToSignIn();
});
guardDoubleClicks();
// A file that misses its drop zone would replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
start();
