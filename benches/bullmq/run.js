// One round of BullMQ at its fastest: bulk adds, high concurrency, and nothing kept once done.
// Prints JSON for ../harness/compare.py.

import { setTimeout as sleep } from "node:timers/promises";
import { body, now, timed } from "../load.mjs";
import { fill, onQueue, options, redis, work } from "./queue.js";

const [messages, rate, seconds] = process.argv.slice(2).map(Number);

async function memory() {
  const info = await redis.info("memory");
  const field = (name) => Number(info.split(`\n${name}:`)[1].split("\r")[0]);
  return field("used_memory") - field("mem_not_counted_for_evict");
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
  numbers.single = messages / (await timed(messages, 64, (number) => queue.add("j", body(number), options(number))));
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
