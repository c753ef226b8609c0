// Starts the server under test, which DELAYQ_BINARY names.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { after } from "node:test";

// Returns the URL of its API port. It is stopped when the file's tests have ended.
export async function serve(...flags) {
  const ports = ["--listen", "127.0.0.1:0", "--http-listen", "127.0.0.1:0"];
  const server = spawn(process.env.DELAYQ_BINARY, ["serve", "--sandbox", ...ports, ...flags], {
    env: { PATH: process.env.PATH, RUST_LOG: "warn" },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(server, "exit");
  after(() => server.kill() && exited);
  for await (const line of createInterface(server.stdout)) {
    const address = /^\s*gRPC\s+(\S+)/.exec(line)?.[1];
    if (address) return `http://${address}`;
  }
  throw new Error("the server did not start");
}

export async function call(server, rpc, request) {
  const reply = await fetch(`${server}/delayq.v1.${rpc}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(request),
  });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}
