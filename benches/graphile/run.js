// One round of graphile-worker at its fastest. Prints JSON for ../harness/compare.py.
import { setTimeout as sleep } from "node:timers/promises";

import { Logger, makeWorkerUtils, run } from "graphile-worker";

import { body, id, inBatches, now, timed } from "../load.mjs";

const [messages, rate, seconds] = process.argv.slice(2).map(Number);
const shared = { connectionString: process.env.DATABASE_URL, logger: new Logger(() => () => {}), maxPoolSize: 25 };
const utils = await makeWorkerUtils(shared);
await utils.migrate();
const ask = (sql) => utils.withPgClient(async (client) => (await client.query(sql)).rows?.[0]);
const JOBS = "graphile_worker._private_jobs";

// The key is what lets a job be found and cancelled, as an id does in the other systems.
const options = (number, due) => ({ jobKey: id(number), runAt: new Date(due) });
const fill = (count, due) =>
  inBatches(count, (n) => ({ identifier: "j", payload: body(n), ...options(n, due(n)) }), utils.addJobs);

// These are the settings of its own benchmark. Returns the seconds until `count` jobs are done and deleted.
async function work(count, pollInterval, handler) {
  const worker = { concurrentJobs: 24, localQueue: { size: 500 }, completeJobBatchDelay: 0, pollInterval };
  let started, finish;
  const finished = new Promise((resolve) => (finish = resolve));
  const j = (_, { job }) => {
    started ??= now();
    handler(job);
    if (--count === 0) finish();
  };
  const runner = await run({ ...shared, noHandleSignals: true, taskList: { j }, preset: { worker } });
  await finished;
  while (await ask(`select 1 from ${JOBS} limit 1`)) await sleep(5);
  const took = (now() - started) / 1000;
  await runner.stop();
  await ask(`truncate ${JOBS}`);
  return took;
}

const numbers = {};
numbers.batch = messages / (await fill(messages, () => Date.now() + 1000));
await ask(`vacuum analyze ${JOBS}`);
await sleep(1100);
numbers.drain = messages / (await work(messages, 1000, () => {}));

const addOne = (number) => utils.addJob("j", body(number), options(number, Date.now() + 1000));
numbers.single = messages / 5 / (await timed(messages / 5, 64, addOne));
await ask(`truncate ${JOBS}`);

// It finds jobs that have fallen due only by polling, so it gets the shortest interval.
const [lateness, start] = [[], Date.now() + 3000];
await fill(rate * seconds, (number) => start + Math.round((number * 1000) / rate));
await ask(`vacuum analyze ${JOBS}`);
await work(rate * seconds, 1, (job) => lateness.push(now() - job.run_at.getTime()));

await utils.release();
console.log(JSON.stringify({ numbers, lateness }));
