// @ts-check
// Posts the forms and buttons that are marked data-post to the API. Text from the server is never set as HTML.
import { refresh, root } from "./live.js";

/** @typedef {{message?: string, url?: string, error?: string, state?: string, conflict?: {repository: string, files: string[]}, sensitive?: {commit: string, details: string[]}}} Answer */

const toast = /** @type {HTMLElement} */ (document.getElementById("toast"));
let hideTimer = 0;

/** An error or a link stays until it is clicked. @param {Answer} answer */
function showToast({ message, url, error }) {
  toast.textContent = error ?? message ?? "";
  toast.className = error ? "problem" : "";
  toast.hidden = false;
  if (url?.startsWith("https://")) toast.append(" ", Object.assign(document.createElement("a"), { href: url, textContent: url, target: "_blank" }));
  clearTimeout(hideTimer);
  if (!error && !url) hideTimer = setTimeout(() => { toast.hidden = true; }, 5000);
}

/** @param {string} route @param {RequestInit} request @returns {Promise<Answer>} */
async function call(route, request) {
  try {
    const response = await fetch(root + "/api/v1" + (route.startsWith("/") ? "" : "/boxes/") + route, request);
    return response.headers.get("Content-Type") === "application/json" ? await response.json() : { error: await response.text() };
  } catch {
    return { error: "agentbox web does not answer." };
  }
}

/** @param {string} route @param {object} body */
const post = (route, body) => call(route, { method: "POST", body: JSON.stringify(body) });

/** Asks before a push takes secrets or CI definitions along. @param {string} route @param {object} body @returns {Promise<Answer>} */
async function postConfirming(route, body) {
  const allow = [];
  let answer = await post(route, body);
  while (answer.sensitive) {
    if (!confirm(`${answer.sensitive.details.join("\n")}\nPush anyway?`)) return { error: "The branch was not pushed." };
    allow.push(answer.sensitive.commit);
    answer = await post(route, { ...body, allow });
  }
  return answer;
}

/** The state of the changes that the page shows for the box of a route, if it shows any. @param {string} route */
function shownState(route) {
  const mark = document.querySelector(`[data-shown="${CSS.escape(route.split("/")[0])}"]`);
  return mark instanceof HTMLElement && mark.parentElement?.checkVisibility() ? mark.dataset.state : undefined;
}

/** @param {HTMLElement} element a form, a button or a select @param {object} body */
async function act(element, body) {
  const { post: route = "", confirm: question, reason: why, then } = element.dataset;
  if (element.ariaBusy || (question && !confirm(question))) return;
  const reason = why && prompt(why);
  if (reason === null) return;
  if (reason) body = { ...body, reason };
  // A dialog covers the changes, so its form acts on the changes that were shown when it opened.
  const reviewed = element.hasAttribute("data-reviewed");
  const state = element.dataset.state ?? shownState(route);
  if (reviewed && !state && !document.getElementById("diff")) return location.assign(`${root}/boxes/${route.split("/")[0]}/changes`);
  element.ariaBusy = "true";
  const next = location.pathname.startsWith(`${root}/boxes/`) ? then : undefined;
  if (next) document.body.toggleAttribute("data-leaving", true);
  let answer = await postConfirming(route, reviewed ? { ...body, state: state ?? "unseen" } : body);
  // The box may have changed or committed meanwhile. Refresh, so that the next click acts on its new state.
  if (reviewed && answer.error) dispatchEvent(new Event("stale"));
  if (reviewed) await refresh();
  if (answer.state) element.closest("dialog")?.close();
  if (answer.conflict && confirm(`The merge would conflict in ${answer.conflict.files.slice(0, 5).join(", ")}, so nothing was changed.\nSend it back to the agent to resolve?`)) {
    answer = await post(route.replace(/merge$/, "send-back"), answer.conflict);
  }
  element.ariaBusy = null;
  const problem = element.querySelector(".problem");
  if (problem) problem.textContent = answer.error ?? "";
  if (!problem || !answer.error || answer.state) showToast(answer);
  if (next && answer.error) {
    document.body.removeAttribute("data-leaving");
    refresh();
  }
  if (answer.error) return;
  if (element instanceof HTMLFormElement) {
    element.querySelectorAll("textarea").forEach((field) => { field.value = ""; field.blur(); });
    element.closest("dialog")?.close();
  }
  if (next) location.assign(next);
  else refresh();
}

/** @param {HTMLInputElement} input */
async function upload(input) {
  for (const file of input.files ?? []) {
    showToast({ message: `Uploading ${file.name}…` });
    const answer = await call(`${input.dataset.upload}/file?path=${encodeURIComponent(`${input.dataset.folder}/${file.name}`)}`, { method: "PUT", body: file });
    showToast(answer);
    if (answer.error) break;
  }
  input.value = "";
  refresh();
}

/** @param {HTMLDialogElement} dialog */
function open(dialog) {
  const form = dialog.querySelector("form[data-reviewed]");
  if (form instanceof HTMLElement) form.dataset.state = shownState(form.dataset.post ?? "") ?? "unseen";
  dialog.showModal();
}

addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const ticks = [...form.querySelectorAll("input")].filter((input) => input.type === "checkbox").map((box) => [box.name, box.checked]);
  event.preventDefault();
  act(form, Object.fromEntries([...new FormData(form), ...ticks]));
});

addEventListener("click", ({ target }) => {
  if (target === toast) toast.hidden = true;
  if (!(target instanceof HTMLButtonElement)) return;
  if (target.dataset.post) act(target, target.name ? { [target.name]: target.value } : {});
  if (target.dataset.opens) open(/** @type {HTMLDialogElement} */ (document.getElementById(target.dataset.opens)));
  if (target.hasAttribute("data-closes")) target.closest("dialog")?.close();
});

addEventListener("change", ({ target }) => {
  if (target instanceof HTMLSelectElement && target.dataset.post) act(target, { [target.name]: target.value });
  if (target instanceof HTMLInputElement && target.dataset.upload) upload(target);
});

// Enter sends a reply, and Shift+Enter starts a line.
addEventListener("keydown", (event) => {
  const field = event.target;
  if (!(field instanceof HTMLTextAreaElement) || !field.form?.classList.contains("inline") || event.isComposing) return;
  if (event.key === "Escape") field.blur();
  if (event.key !== "Enter" || event.shiftKey) return;
  event.preventDefault();
  field.form.requestSubmit();
});
