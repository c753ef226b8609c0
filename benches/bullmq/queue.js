// Fills and drains BullMQ queues at their fastest: bulk adds, and nothing kept once done.

import { Queue, Worker } from "bullmq";
import { Redis } from "ioredis";

import { body, id, inBatches, now } from "../load.mjs";

const connection = { host: "127.0.0.1", port: Number(process.env.REDIS_PORT) };
export const redis = new Redis(connection);
export const options = (number, more) => ({ jobId: id(number), removeOnComplete: true, delay: 1000, ...more });

export function fill(queue, count, more = () => ({})) {
  const job = (number) => ({ name: "j", data: body(number), opts: options(number, more(number)) });
  return inBatches(count, job, (jobs) => queue.addBulk(jobs));
}

// Returns the seconds from when the worker is connected until `count` jobs are complete.
export async function work(name, count, concurrency, handler) {
  const worker = new Worker(name, handler, { connection, concurrency, autorun: false });
  await worker.waitUntilReady();
  const started = now();
  await new Promise((resolve, reject) => {
    worker.on("completed", () => --count === 0 && resolve());
    worker.on("failed", (_job, error) => reject(error));
    worker.run().catch(reject);
  });
  const took = (now() - started) / 1000;
  await worker.close();
  return took;
}

export async function onQueue(name, use) {
  const queue = new Queue(name, { connection });
  await queue.waitUntilReady();
  await use(queue);
  await queue.close();
  await redis.flushall();
}
