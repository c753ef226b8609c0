// The official Connect client works on each version of HTTP, in JSON and in protobuf.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { createFileRegistry, fromBinary } from "@bufbuild/protobuf";
import { FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import { Code, createClient } from "@connectrpc/connect";
import { compressionGzip, createConnectTransport } from "@connectrpc/connect-node";
import { serve } from "./server.js";

const descriptors = execFileSync("buf", ["build", "../../proto", "--as-file-descriptor-set", "--output", "-"]);
const registry = createFileRegistry(fromBinary(FileDescriptorSetSchema, descriptors));
const baseUrl = await serve();

for (const httpVersion of ["1.1", "2"]) {
  for (const useBinaryFormat of [false, true]) {
    const queue = `http-${httpVersion}-${useBinaryFormat ? "protobuf" : "json"}`;
    const options = { baseUrl, httpVersion, useBinaryFormat, sendCompression: compressionGzip };
    const transport = createConnectTransport({ ...options, idleConnectionTimeoutMs: 100 });
    const client = createClient(registry.getService("delayq.v1.DelayQueue"), transport);
    const admin = createClient(registry.getService("delayq.v1.Admin"), transport);
    const due = { case: "when", value: "0s" };

    test(`${queue}: calls and a stream carry messages`, { timeout: 60_000 }, async () => {
      const value = Uint8Array.from({ length: 100_000 }, (_, index) => index);
      const { uid } = await client.schedule({ queue, id: "a", due, body: { case: "data", value } });
      const seen = [];
      const stream = async () => {
        for await (const { deliveries } of client.subscribe({ queue })) {
          for (const { message, receipt } of deliveries) {
            seen.push(message);
            assert.deepEqual((await client.ack({ queue, receipts: [receipt] })).staleReceipts, []);
            if (message.id === "a") await client.schedule({ queue, id: "b", due });
            else await admin.deleteQueue({ queue });
          }
        }
      };
      await assert.rejects(stream, { code: Code.NotFound });
      assert.deepEqual(seen.map(({ id }) => id), ["a", "b"]);
      assert.deepEqual([seen[0].uid, Uint8Array.from(seen[0].body.value)], [uid, value]);
    });

    test(`${queue}: errors keep their code and details`, { timeout: 60_000 }, async () => {
      const error = await client.schedule({ queue: "a b", due }).catch((error) => error);
      assert.equal(error.code, Code.InvalidArgument);
      assert.deepEqual(error.details.map(({ type }) => type), ["google.rpc.BadRequest"]);
      await assert.rejects(client.subscribe({ queue: "a b" })[Symbol.asyncIterator]().next(), { code: Code.InvalidArgument });
      await assert.rejects(admin.getQueue({ queue: "absent" }), { code: Code.NotFound });
    });
  }
}
