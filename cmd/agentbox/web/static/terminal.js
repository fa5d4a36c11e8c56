// @ts-check
// Joins the box's tmux session, and joins it again if the connection is lost.
import { root } from "./live.js";

const { Terminal, FitAddon } = /** @type {any} */ (window);
const frame = /** @type {HTMLElement} */ (document.getElementById("terminal"));
const status = /** @type {HTMLElement} */ (document.getElementById("link"));
const terminal = new Terminal({ fontFamily: "ui-monospace, Menlo, Consolas, monospace", fontSize: 13, theme: { background: "#16181a" } });
const fit = new FitAddon.FitAddon();
/** @type {Record<string, string>} */
const special = { Esc: "\x1b", Tab: "\t", "↑": "\x1b[A", "↓": "\x1b[B", "Ctrl+C": "\x03" };
/** What each close code means that ends the session for good. @type {Record<number, string>} */
const endings = { 1000: "The session has ended. Reload to resume it.", 4410: "The box was destroyed." };
/** @type {WebSocket} */
let socket;

/** @param {string | Uint8Array} message */
const send = (message) => { if (socket.readyState === WebSocket.OPEN) socket.send(message); };
const sendSize = () => send(JSON.stringify({ columns: terminal.cols, rows: terminal.rows }));
/** @param {string} keys */
const type = (keys) => send(new TextEncoder().encode(keys));

function connect() {
  socket = new WebSocket(`${location.origin.replace("http", "ws")}${root}/api/v1/boxes/${frame.dataset.box}/terminal`);
  socket.binaryType = "arraybuffer";
  socket.onopen = () => { status.textContent = ""; sendSize(); };
  socket.onmessage = ({ data }) => terminal.write(new Uint8Array(data));
  socket.onclose = ({ code }) => {
    status.textContent = endings[code] ?? "The connection was lost. Trying again…";
    if (!endings[code]) setTimeout(connect, 2000);
  };
}

terminal.loadAddon(fit);
terminal.open(frame);
fit.fit();
connect();
terminal.onData(type);
terminal.onResize(sendSize);
terminal.focus();
new ResizeObserver(() => fit.fit()).observe(frame);
for (const button of document.querySelectorAll("#special button")) {
  button.addEventListener("click", () => { type(special[button.textContent ?? ""]); terminal.focus(); });
}
