import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { once } from "node:events";
import { createServer } from "node:net";
import { test } from "node:test";
import { promisify } from "node:util";
import * as grpc from "@grpc/grpc-js";
import { Client, Code, DelayqError, GiveUp, Postpone, Retry } from "delayq";
import { startSandbox } from "delayq/testing";
import { DelayQueueService, ScheduleOutcome, ScheduleResponse } from "delayq/v1";
import { CreateQueueRequest } from "delayq/v1/admin";

const HOUR = 3_600_000;

async function sandboxFor(t) {
  const sandbox = await startSandbox();
  t.after(() => sandbox.close());
  return sandbox;
}

test("a digest collects items", async (t) => {
  const { client } = await sandboxFor(t);
  const item = { delay: HOUR, digest: { key: "user-7", maxItems: 3 } };
  const { id } = await client.schedule("q", { ...item, id: "a", json: { n: 1 }, maxDelay: 2 * HOUR });
  const more = await Promise.all([client.schedule("q", { ...item, id: "a" }), client.schedule("q", { ...item, digest: "user-7" })]);
  assert.deepEqual(more.map((it) => [it.id, it.outcome]), [[id, "kept"], [id, "appended"]]);
  const message = await client.get("q", id);
  assert.deepEqual([message.digestKey, message.items.length, message.items[0].json()], ["user-7", 2, { n: 1 }]);
  await assert.rejects(client.schedule("q", { ...item, onConflict: "keep" }), /onConflict cannot be given with digest/);
});

test("an update changes only what it is given", async (t) => {
  const { client } = await sandboxFor(t);
  await client.schedule("q", { delay: HOUR, id: "a", text: "old", headers: { k: "v" } });
  for (const [content, headers] of [[{ json: [1] }, { k: "v" }], [{ headers: {} }, {}]]) {
    await client.update("q", "a", content);
    const message = await client.get("q", "a");
    assert.deepEqual([message.json(), message.headers], [[1], headers]);
  }
  await assert.rejects(client.update("q", "a", {}), /give a body/);
});

test("done messages are replayed by group and time", async (t) => {
  const { client } = await sandboxFor(t);
  const call = (stub, name, request) => promisify(stub[name].bind(stub))(request);
  const settings = { keepDone: { seconds: 60 }, keepDoneBodies: true };
  await call(client.admin, "createQueue", CreateQueueRequest.fromPartial({ queue: "q", settings }));
  await client.scheduleAll("q", [..."aab"].map((group) => ({ delay: 0, group })));
  const { deliveries } = await call(client.stub, "pull", { queue: "q", maxMessages: 3, consumer: "" });
  await call(client.stub, "ack", { queue: "q", receipts: deliveries.map((it) => it.receipt) });
  const later = new Date(Date.now() + HOUR);
  assert.deepEqual([await client.replay("q", { since: later }), await client.replay("q", { group: "a", until: later })], [0, 2]);
  await assert.rejects(client.replay("q", { group: undefined }), /none may be empty/);
});

test("native values make the round trip", async (t) => {
  const { client } = await sandboxFor(t);
  const [at, json, headers] = [new Date("2090-01-05T09:00:00.123Z"), { é: [1, null] }, { k: "v" }];
  await client.schedule("q", { at, id: "json", json, headers });
  const message = await client.get("q", "json");
  assert.deepEqual([message.json(), message.headers, message.dueTime, message.state], [json, headers, at, "scheduled"]);
  const { id } = await client.schedule("q", { when: "1h", body: Uint8Array.of(255) });
  assert.deepEqual([...(await client.get("q", id)).data], [255]);
  assert.equal((await client.schedule("q", { delay: HOUR, id })).outcome, "kept");
  assert.deepEqual(await client.reschedule("q", id, { at }), at);
  assert.equal(await client.cancel("q", id, { ifUid: "other" }), "not_found");
  assert.deepEqual(await client.history("q", id), []);
  assert.equal(await client.cancel("q", id), "cancelled");
  assert.equal(await client.get("q", id), undefined);
});

test("a mistake is named before anything is sent", async () => {
  for (const [message, cause] of [
    [{}, /exactly one/],
    [{ delay: "15m" }, /milliseconds/],
    [{ at: new Date("soon") }, /valid Date/],
    [{ delay: 0, body: {} }, /as json/],
    [{ delay: 0, id: 42 }, /must be a string/],
    [{ delay: 0, expires: 1 }, /unknown option "expires"/],
  ]) {
    await assert.rejects(new Client("127.0.0.1:0").schedule("q", message), cause);
  }
  assert.throws(() => new Client({ token: "t" }), /options come second/);
  assert.throws(() => new Client("127.0.0.1:0", { timeout: "5s" }), /milliseconds/);
  assert.throws(() => new Client("127.0.0.1:0").worker("q", {}), /must be a function/);
  await assert.rejects(new Client("127.0.0.1:0").cancel("q"), /id must be/);
});

test("batches keep each result", async (t) => {
  const { client } = await sandboxFor(t);
  const ids = Array.from({ length: 2_500 }, (_, n) => String(n));
  const message = (id, n) => ({ id, when: n === 1_500 ? "soon" : "1h", body: new Uint8Array(n < 20 ? 1 << 20 : 1) });
  const results = await client.scheduleAll("q", ids.map(message));
  assert.deepEqual(results.flatMap((it, n) => (it instanceof DelayqError ? [n, it.code] : [])), [1_500, Code.INVALID_ARGUMENT]);
  assert.equal((await client.cancelAll("q", ids)).filter((it) => it === "cancelled").length, 2_499);
});

test("only calls that are safe to repeat are retried, and each has a timeout", async (t) => {
  const [server, seen] = [new grpc.Server(), []];
  const failFirst = ({ request: { id }, metadata }, done) => {
    if (seen.push([id, ...metadata.get("authorization")]) === 1) return done({ code: Code.UNAVAILABLE });
    done(null, ScheduleResponse.fromPartial({ id, outcome: ScheduleOutcome.SCHEDULE_OUTCOME_KEPT }));
  };
  server.addService(DelayQueueService, { schedule: failFirst, cancel: failFirst, reschedule: failFirst, get() {} });
  const port = await promisify(server.bindAsync).call(server, "127.0.0.1:0", grpc.ServerCredentials.createInsecure());
  t.after(() => server.forceShutdown());
  const client = new Client(`127.0.0.1:${port}`, { token: "secret\n" });

  const { id, outcome } = await client.schedule("q", { delay: HOUR });
  assert.deepEqual([outcome, seen], ["created", Array(2).fill([id, "Bearer secret"])]);
  for (const call of [
    () => client.cancel("q", "a"),
    () => client.reschedule("q", "a", { delay: HOUR }),
    () => client.schedule("q", { delay: HOUR, id: "a", onConflict: "replace" }),
  ]) {
    seen.length = 0;
    await assert.rejects(call(), /UNAVAILABLE/);
    assert.equal(seen.length, 1);
  }
  await assert.rejects(new Client(`127.0.0.1:${port}`, { timeout: 100 }).get("q", "a"), /DEADLINE_EXCEEDED/);
});

test("each result of a handler becomes its answer", async (t) => {
  const sandbox = await sandboxFor(t);
  const thrown = { error: new RangeError("k"), later: new Postpone(HOUR), retry: new Retry(HOUR, "busy"), dead: new GiveUp("hopeless") };
  const ids = ["done", ...Object.keys(thrown)];
  await sandbox.client.scheduleAll("q", ids.map((id) => ({ id, delay: HOUR, retry: { delays: [HOUR] } })));
  const handler = (job) => {
    if (thrown[job.id]) throw thrown[job.id];
  };
  await sandbox.startWorker("q", handler, { warn() {} });
  await sandbox.advance(1.5 * HOUR);
  const messages = await Promise.all(ids.map((id) => sandbox.client.get("q", id)));
  assert.deepEqual(
    messages.map((it) => it && [it.state, it.attempt, it.lastError]),
    [undefined, ["scheduled", 1, "RangeError: k"], ["scheduled", 0, ""], ["scheduled", 1, "busy"], ["dead", 1, "hopeless"]],
  );
  await assert.rejects(sandbox.client.worker("not a name", handler).run(), /INVALID_ARGUMENT/);
});

test("stop resolves once the running job has been acknowledged", async (t) => {
  const { client } = await sandboxFor(t);
  await client.schedule("q", { delay: 0, id: "a" });
  await new Promise((resolve) => {
    const worker = client.worker("q", () => resolve(worker.stop()), { handleSignals: false });
    worker.run();
  });
  assert.equal(await client.get("q", "a"), undefined);
});

test("groups, priorities and tags", async (t) => {
  const { client } = await sandboxFor(t);
  const { id } = await client.schedule("q", { delay: HOUR, group: "acme", priority: -2, tags: ["user-1"] });
  const { group, priority, tags } = await client.get("q", id);
  assert.deepEqual([id.slice(0, 5), group, priority, tags], ["acme/", "acme", -2, ["user-1"]]);
  await client.scheduleAll("q", ["acme", "bolt"].map((group) => ({ delay: HOUR, group })));
  assert.deepEqual(await client.cancelByTag("*", "user-1"), { cancelled: 1, interrupted: 0, interruptedMessages: [] });
  assert.equal(await client.purge("q", { group: "acme" }), 1);
  await assert.rejects(client.schedule("q", { delay: HOUR, tags: "user-1" }), /array/);
  await assert.rejects(client.purge("q", { group: "bolt", tag: undefined }), /empty/);
});

test("windows, holds and maxDelay", async (t) => {
  const { client } = await sandboxFor(t);
  const [at, window] = [new Date("2085-01-06"), { timeZone: "UTC", open: "Mon-Fri 09:00-17:00", closedDates: ["2085-01-08"] }];
  assert.deepEqual((await client.schedule("q", { at, window })).dueTime, new Date("2085-01-09T09:00Z"));
  await client.schedule("q", { delay: 4 * HOUR, id: "sla", window, countOpenTime: true });
  const remaining = await client.hold("q", "sla");
  assert.ok(3 * HOUR < remaining && remaining <= 4 * HOUR);
  assert.equal((await client.get("q", "sla")).remaining, remaining);
  assert.deepEqual(await client.resume("q", "sla"), (await client.get("q", "sla")).dueTime);
  assert.ok((await client.schedule("q", { at, onConflict: "replace", maxDelay: HOUR })).dueTime < Date.now() + 2 * HOUR);
});

test("an error inside an AggregateError counts as itself", async (t) => {
  const sandbox = await sandboxFor(t);
  await sandbox.client.schedule("q", { delay: HOUR, id: "a", text: "hopeless" });
  await sandbox.startWorker("q", (job) => Promise.any([new Error("k"), new GiveUp(job.text)].map((it) => Promise.reject(it))));
  await sandbox.advance(2 * HOUR);
  const { state, lastError } = await sandbox.client.get("q", "a");
  assert.deepEqual([state, lastError], ["dead", "hopeless"]);
});

test("cancelByTag names a queue that does not exist", async (t) => {
  await assert.rejects((await sandboxFor(t)).client.cancelByTag("odrers", "user-1"), /NOT_FOUND: there is no queue odrers/);
});

test("loopback is not proxied, and an error names a proxy", async (t) => {
  const [{ address }, environment] = [await sandboxFor(t), process.env];
  const proxy = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  t.after(() => (proxy.close(), (process.env = environment)));
  process.env = { http_proxy: `http://me:secret@127.0.0.1:${proxy.address().port}` };
  assert.equal(await new Client(address).get("q", "a"), undefined);
  const proxied = new Client("delayq.invalid:50051");
  await assert.rejects(proxied.cancel("q", "a"), /the proxy 127.0.0.1:\d+ from http_proxy/);
  proxied.close();
});

test("a job does not inherit the context of the one before", async (t) => {
  const [sandbox, storage, inherited] = [await startSandbox(), new AsyncLocalStorage(), []];
  t.after(sandbox.close);
  await sandbox.client.scheduleAll("q", Array(300).fill({ when: "1m" }));
  await sandbox.startWorker("q", (job) => {
    inherited.push(storage.getStore());
    storage.enterWith(job.id);
  });
  await sandbox.advance(61_000);
  assert.deepEqual(inherited, Array(300).fill(undefined));
});
