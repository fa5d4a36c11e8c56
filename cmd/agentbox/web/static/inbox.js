// @ts-check
// Selects a row of the inbox, handles its keys, and shows its changes beside it.
import { fetchPage, root } from "./live.js";

/** How long the rows ignore keys and clicks after they move, so that none acts on a row that has just moved up. */
const armDelay = 400;
const list = /** @type {HTMLElement} */ (document.getElementById("rows"));
const beside = /** @type {HTMLElement} */ (document.getElementById("beside"));
const rows = () => [...list.querySelectorAll("article")];
let box = "", selectedIndex = 0, subject = "", armTimer = 0;

/** @param {number} wanted */
function select(wanted) {
  const all = rows();
  selectedIndex = Math.max(0, Math.min(wanted, all.length - 1));
  all.forEach((row, i) => row.classList.toggle("selected", i === selectedIndex));
  box = all[selectedIndex]?.dataset.box ?? "";
  const now = box + (all[selectedIndex]?.dataset.since ?? "");
  if (now !== subject) showChanges(subject = now);
}

/** @param {string} wanted the row to load the changes of; another may be selected by the time that they arrive */
async function showChanges(wanted) {
  if (!box) return beside.replaceChildren();
  beside.replaceChildren(Object.assign(document.createElement("p"), { className: "loading", textContent: "Reading its changes" }));
  const page = await fetchPage(`${root}/boxes/${box}/changes`).catch(() => undefined);
  if (wanted === subject) beside.replaceChildren(...page?.querySelector("#diff, #page-error")?.children ?? ["Its changes could not be read."]);
}

function restoreSelection() {
  const kept = rows().findIndex((row) => row.dataset.box === box);
  select(kept < 0 ? selectedIndex : kept);
  document.title = (rows().length ? `(${rows().length}) ` : "") + "Inbox · agentbox";
  list.classList.remove("armed");
  clearTimeout(armTimer);
  armTimer = setTimeout(() => list.classList.add("armed"), armDelay);
}

addEventListener("keydown", (event) => {
  const row = rows()[selectedIndex], typing = event.target instanceof Element && event.target.closest("input, textarea, select, dialog[open]");
  if (!row || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const move = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 }[event.key], scroll = { " ": 1, b: -1 }[event.key];
  const control = row.querySelector(`[data-key="${CSS.escape(event.key)}"]`), priority = row.querySelector("select");
  if (move) {
    select(selectedIndex + move);
    rows()[selectedIndex].scrollIntoView({ block: "nearest" });
  } else if (scroll && event.target === document.body) {
    beside.scrollBy(0, scroll * beside.clientHeight / 2);
  } else if (!list.classList.contains("armed") || event.repeat) {
    return;
  } else if (control instanceof HTMLTextAreaElement) {
    control.focus();
  } else if (control instanceof HTMLElement) {
    control.click();
  } else if (priority && /^[1-4]$/.test(event.key)) {
    priority.selectedIndex = Number(event.key) - 1;
    priority.dispatchEvent(new Event("change", { bubbles: true }));
  } else {
    return;
  }
  event.preventDefault();
});

for (const kind of ["click", "focusin"]) {
  list.addEventListener(kind, ({ target }) => {
    const i = rows().findIndex((row) => target instanceof Node && row.contains(target));
    if (i >= 0) select(i);
  });
}
addEventListener("stale", () => showChanges(subject));
list.addEventListener("live", restoreSelection);
restoreSelection();
