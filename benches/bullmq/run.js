// One round of BullMQ at its fastest: bulk adds, high concurrency, and nothing kept once done.
// Prints JSON for ../harness/compare.py.

import { setTimeout as sleep } from "node:timers/promises";
import { Queue, Worker } from "bullmq";
import { Redis } from "ioredis";

const [port, messages, bodyBytes, rate, seconds] = process.argv.slice(2).map(Number);
const connection = { host: "127.0.0.1", port };
const redis = new Redis(connection);
const body = "x".repeat(bodyBytes);
const now = () => performance.timeOrigin + performance.now();
const id = (number) => `order-${String(number).padStart(10, "0")}`;
const options = (number, more) => ({ jobId: id(number), removeOnComplete: true, delay: 1000, ...more });

async function memory() {
  const info = await redis.info("memory");
  const field = (name) => Number(info.split(`\n${name}:`)[1].split("\r")[0]);
  return field("used_memory") - field("mem_not_counted_for_evict");
}

// Runs `count` calls, `atOnce` at a time, and returns the seconds taken.
async function timed(count, atOnce, call) {
  let next = 0;
  const started = now();
  const lane = async () => {
    while (next < count) await call(next++);
  };
  await Promise.all(Array.from({ length: atOnce }, lane));
  return (now() - started) / 1000;
}

function fill(queue, count, more = () => ({})) {
  const job = (number) => ({ name: "j", data: body, opts: options(number, more(number)) });
  const batch = (index) => Array.from({ length: 1000 }, (_, offset) => job(index * 1000 + offset));
  return timed(count / 1000, 4, (index) => queue.addBulk(batch(index)));
}

// Returns the seconds from when the worker is connected until `count` jobs are complete.
async function work(name, count, concurrency, handler) {
  const worker = new Worker(name, handler, { connection, concurrency, autorun: false });
  await worker.waitUntilReady();
  const started = now();
  await new Promise((resolve, reject) => {
    worker.on("completed", () => --count === 0 && resolve());
    worker.run().catch(reject);
  });
  const took = (now() - started) / 1000;
  await worker.close();
  return took;
}

async function onQueue(name, use) {
  const queue = new Queue(name, { connection });
  await queue.waitUntilReady();
  await use(queue);
  await queue.close();
  await redis.flushall();
}

const numbers = {};
const lateness = [];

await onQueue("batch", async (queue) => {
  const before = await memory();
  numbers.batch = messages / (await fill(queue, messages));
  numbers.memory = ((await memory()) - before) / messages;
  await sleep(1100);
  numbers.drain = messages / (await work("batch", messages, 200, async () => {}));
});

await onQueue("single", async (queue) => {
  numbers.single = messages / (await timed(messages, 64, (number) => queue.add("j", body, options(number))));
});

await onQueue("lateness", async (queue) => {
  const timestamp = Date.now();
  await fill(queue, rate * seconds, (number) => ({ timestamp, delay: 3000 + Math.round((number * 1000) / rate) }));
  await work("lateness", rate * seconds, 20, async (job) => {
    lateness.push(now() - job.timestamp - job.opts.delay);
  });
});

redis.disconnect();
console.log(JSON.stringify({ numbers, lateness }));
