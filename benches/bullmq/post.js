// Fills a queue, and drains it with a BullMQ worker that makes the same signed requests as push.
// It uses node:http with kept connections, which is faster than fetch.

import { createHmac, randomBytes } from "node:crypto";
import { Agent, request } from "node:http";
import { fill, onQueue, redis, work } from "./queue.js";

const url = new URL(process.argv[2]);
const [messages, concurrency] = process.argv.slice(3).map(Number);
const agent = new Agent({ keepAlive: true });
const secret = randomBytes(32);

function post(job) {
  const id = `msg_${job.id}`;
  const body = JSON.stringify(job.data);
  const timestamp = Math.floor(Date.now() / 1000);
  const headers = {
    "content-type": "text/plain; charset=utf-8",
    "delayq-queue": job.queueName,
    "delayq-id": job.id,
    "delayq-attempt": job.attemptsStarted,
    "delayq-due-time": new Date(job.timestamp).toISOString(),
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1,${createHmac("sha256", secret).update(`${id}.${timestamp}.${body}`).digest("base64")}`,
  };
  return new Promise((resolve, reject) => {
    request(url, { method: "POST", agent, headers }, (reply) => reply.resume().on("end", resolve))
      .on("error", reject)
      .end(body);
  });
}

await onQueue("post", async (queue) => {
  await fill(queue, messages, () => ({ delay: 0 }));
  await work("post", messages, concurrency, post);
});
redis.disconnect();
agent.destroy();
