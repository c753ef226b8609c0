// The official Standard Webhooks package accepts what push sends.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import { Webhook } from "standardwebhooks";
import { call, serve } from "./server.js";

const server = await serve("--push-allow", "127.0.0.1");
const [older, newer, other] = [24, 32, 64].map((bytes) => `whsec_${randomBytes(bytes).toString("base64")}`);

test("either secret of a rotation verifies a request, whatever the sandbox's clock says", { timeout: 60_000 }, async (t) => {
  const endpoint = createServer().listen(0, "127.0.0.1");
  t.after(() => endpoint.close().closeAllConnections());
  await once(endpoint, "listening");
  const push = { url: `http://127.0.0.1:${endpoint.address().port}`, secrets: [older, newer] };
  await call(server, "Admin/CreateQueue", { queue: "q", settings: { push } });
  const payload = { order: 42, note: "café ☕\r\n" };
  await call(server, "DelayQueue/Schedule", { queue: "q", when: "15d", text: JSON.stringify(payload) });

  const [[request, reply]] = await Promise.all([once(endpoint, "request"), call(server, "Admin/AdvanceClock", { by: "1296000s" })]);
  const body = await buffer(request);
  reply.end();
  for (const secret of [older, newer]) assert.deepEqual(new Webhook(secret).verify(body, request.headers), payload);
  assert.throws(() => new Webhook(other).verify(body, request.headers), /No matching signature/);
  assert.throws(() => new Webhook(newer).verify(`${body} `, request.headers), /No matching signature/);
});
