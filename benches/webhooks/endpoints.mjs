// Endpoints on loopback. They work on bare sockets, to leave the cores to the system that is measured.

import { once } from "node:events";
import { createServer } from "node:net";

const now = () => performance.timeOrigin + performance.now();

async function listen(options, onConnection) {
  const server = createServer(options, (socket) => onConnection(socket.on("error", () => {})));
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  return { server, url: `http://127.0.0.1:${server.address().port}/` };
}

// Answers 200 to each request. `heads` resolves to the arrival time and the head of the first `count`.
export async function working(count) {
  const requests = [];
  let finish;
  const heads = new Promise((resolve) => (finish = resolve));
  const { url } = await listen({ noDelay: true }, (socket) => {
    let text = "";
    socket.on("data", (chunk) => {
      const arrived = now();
      text += chunk.toString("latin1");
      const end = text.indexOf("\r\n\r\n");
      if (end < 0 || text.length < end + 4 + Number(/content-length: (\d+)/i.exec(text)[1])) return;
      socket.write("HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n");
      if (requests.push([arrived, text]) === count) finish(requests);
      text = "";
    });
  });
  return { url, heads };
}

// Accepts connections, and never reads from them.
export async function hanging() {
  const sockets = [];
  const { url } = await listen({ pauseOnConnect: true }, (socket) => sockets.push(socket));
  return { url, sockets };
}

export async function refusing() {
  const { server, url } = await listen({}, () => {});
  await once(server.close(), "close");
  return { url };
}
