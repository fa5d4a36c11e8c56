// A dev server in small: node access-server.js ADDRESS PORT. Like Vite, it refuses a foreign Host.
const [address, port] = process.argv.slice(2);
let waiting;
const server = require("http").createServer((request, response) => {
  if (!/^([a-z0-9-]+\.)?localhost:\d+$/.test(request.headers.host)) return response.writeHead(403).end("Blocked host");
  if (request.url === "/events") return (waiting = response).write("first\n");
  if (request.url === "/finish") waiting.end("last\n");
  response.end(`${require("fs").readFileSync("mark", "utf8").trim()} ${port} ${request.url}`);
});
server.on("upgrade", (request, socket) => {
  const key = request.headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  const accept = require("crypto").createHash("sha1").update(key).digest("base64");
  socket.write(`HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`);
  socket.on("error", () => {}).on("data", (frame) => {
    const text = frame.subarray(6).map((byte, i) => byte ^ frame[2 + (i % 4)]);
    socket.write(Buffer.concat([Buffer.from([frame[0], text.length]), text]));
  });
});
server.listen(port, address);
