// Closes orders that are not paid in time.

import { setTimeout as sleep } from "node:timers/promises";
import * as grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import type { ProtoGrpcType } from "./generated/delay_queue.js";
import type { Delivery__Output as Delivery } from "./generated/delayq/v1/Delivery.js";
import type { CancelResponse__Output as CancelResponse } from "./generated/delayq/v1/CancelResponse.js";

const queue = "order-timeouts";
const mistakes = [grpc.status.INVALID_ARGUMENT, grpc.status.UNAUTHENTICATED, grpc.status.PERMISSION_DENIED];

const loading = { includeDirs: ["../../proto"], defaults: true, enums: String, longs: Number };
const proto = grpc.loadPackageDefinition(loadSync("delayq/v1/delay_queue.proto", loading)) as unknown as ProtoGrpcType;
const delayq = new proto.delayq.v1.DelayQueue(
  process.env.DELAYQ_SERVER ?? "127.0.0.1:50051",
  grpc.credentials.createInsecure(),
  // Pings find a dead connection.
  { "grpc.keepalive_time_ms": 20_000, "grpc.max_reconnect_backoff_ms": 5_000 },
);

/** Makes a promise of a call, and gives it a deadline. */
function call<T>(start: (options: grpc.CallOptions, done: grpc.requestCallback<T>) => void): Promise<T> {
  return new Promise((resolve, reject) => {
    start({ deadline: Date.now() + 10_000 }, (error, response) => (error ? reject(error) : resolve(response as T)));
  });
}

async function closeOrder(order: string): Promise<void> {
  // UPDATE orders SET status = 'closed' WHERE id = ? AND status = 'unpaid'
  console.log("closed", order);
}

/** If the answer is lost, the message comes again when its lease ends. */
async function handle({ message, receipt }: Delivery): Promise<unknown> {
  const receipts = [receipt];
  return closeOrder(message?.id ?? "").then(
    () => call((...rest) => delayq.Ack({ queue, receipts }, ...rest)),
    (error) => call((...rest) => delayq.Nack({ queue, receipts, error: String(error) }, ...rest)),
  );
}

/** Subscribes again whenever the stream ends. The server sends at most ten unanswered messages. */
async function work(): Promise<never> {
  for (;;) {
    try {
      for await (const response of delayq.Subscribe({ queue, consumer: "node" })) {
        for (const delivery of response.deliveries) handle(delivery).catch(console.error);
      }
    } catch (error) {
      if (mistakes.includes((error as grpc.ServiceError).code)) throw error;
      console.error("reconnecting:", String(error));
    }
    await sleep(1000);
  }
}

// The order's id makes a repeat harmless, and is what Cancel needs.
const delay = { seconds: Number(process.env.ORDER_TIMEOUT_SECONDS ?? 900) };
for (const id of ["order-1", "order-2", "order-3"]) {
  await call((...rest) => delayq.Schedule({ queue, id, delay }, ...rest));
}
const { outcome } = await call<CancelResponse>((...rest) => delayq.Cancel({ queue, id: "order-2" }, ...rest));
console.log("paid order-2:", outcome);
await work();
