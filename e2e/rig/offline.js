// Usage: PORT SOCKET COMMAND...  Runs COMMAND while a loopback port leads to a unix socket.
const net = require("node:net");
const { spawn } = require("node:child_process");
const [port, socket, program, ...args] = process.argv.slice(1);

net.createServer((inner) => {
  const outer = net.connect(socket);
  inner.on("error", () => outer.destroy()).pipe(outer);
  outer.on("error", () => inner.destroy()).pipe(inner);
}).listen(Number(port), "127.0.0.1", () => {
  spawn(program, args, { stdio: "inherit" }).on("exit", (code) => process.exit(code ?? 1));
});
