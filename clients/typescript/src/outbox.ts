/** Writes calls to the outbox table, in the application's own transaction. */

import { isUint8Array } from "node:util/types";
import * as limits from "./limits.js";
import type { Content, Due, IfUid, NewMessage, RescheduleOptions } from "./messages.js";
import * as requests from "./requests.js";
import { scheduling } from "./traces.js";

/** A client of `pg`, or a connection of `mysql2` or `mysql2/promise`. */
export interface SqlConnection {
  query(sql: string, values: string[]): unknown;
}

export interface OutboxOptions {
  /** The default is "delayq_outbox". */
  table?: string;
}

/** The methods take the same arguments as the client's. They return nothing, since the row takes effect later. */
export class Outbox {
  readonly #connection: SqlConnection;
  readonly #statement: string;

  constructor(connection: SqlConnection, options: OutboxOptions = {}) {
    requests.refuseUnknown(options, ["table"]);
    const { table = "delayq_outbox" } = options;
    if (!/^\w+(\.\w+)?$/.test(table)) throw new TypeError("table must be NAME or SCHEMA.NAME, of letters, digits and underscores");
    if ("getConnection" in connection || "idleCount" in connection) {
      throw new TypeError("give the connection of your transaction, not a pool");
    }
    const values = "beginTransaction" in connection ? "(?, ?)" : "($1, $2)";
    this.#statement = `INSERT INTO ${table} (method, request) VALUES ${values}`;
    this.#connection = (connection as { promise?: () => SqlConnection }).promise?.() ?? connection;
  }

  async schedule(queue: string, message: NewMessage): Promise<void> {
    await scheduling(queue, async () => {
      const request = requests.scheduleRequest(queue, message);
      limits.checkMessage(request);
      await this.#onMessage("Schedule", request);
      return request;
    });
  }

  async cancel(queue: string, id: string, options: IfUid = {}): Promise<void> {
    await this.#onMessage("Cancel", requests.target(queue, id, options));
  }

  async cancelByTag(queues: string | readonly string[], tag: string): Promise<void> {
    const patterns = [queues].flat();
    (patterns.length > 0 ? patterns : [""]).forEach((pattern) => limits.checkQueue(pattern.replaceAll("*", "x")));
    limits.checkTag(tag);
    await this.#insert("CancelByTag", { queues: patterns, tag });
  }

  async reschedule(queue: string, id: string, due: Due, options: RescheduleOptions = {}): Promise<void> {
    const { giveUpPlace, ...ifUid } = options;
    const request = { ...requests.target(queue, id, ifUid), ...requests.due(due), giveUpPlace };
    limits.checkDue(request);
    await this.#onMessage("Reschedule", request);
  }

  async update(queue: string, id: string, content: Content, options: IfUid = {}): Promise<void> {
    const request = requests.updateRequest(queue, id, content, options);
    limits.checkContent(request);
    // In JSON, a mask is one string.
    const row = { ...request, updateMask: request.updateMask?.join() };
    await this.#onMessage("Update", row);
  }

  async hold(queue: string, id: string, options: IfUid = {}): Promise<void> {
    await this.#onMessage("Hold", requests.target(queue, id, options));
  }

  async resume(queue: string, id: string, options: IfUid = {}): Promise<void> {
    await this.#onMessage("Resume", requests.target(queue, id, options));
  }

  async #onMessage(method: string, request: { queue: string; id: string }): Promise<void> {
    limits.checkQueue(request.queue);
    limits.checkId(request.id);
    await this.#insert(method, request);
  }

  async #insert(method: string, request: object): Promise<void> {
    await this.#connection.query(this.#statement, [method, JSON.stringify(request, toProtobufJson)]);
  }
}

/** It looks at the original value, since a Buffer has been converted to an array by now. */
function toProtobufJson(this: Record<string, unknown>, name: string, value: unknown): unknown {
  const original = this[name];
  if (isUint8Array(original)) return Buffer.from(original).toString("base64");
  // Protobuf's own encoder does the same with half of a surrogate pair.
  if (typeof value === "string") return Buffer.from(value).toString();
  const { seconds, nanos } = (value ?? {}) as { seconds?: number; nanos?: unknown };
  return typeof nanos === "number" ? `${seconds}.${String(nanos).padStart(9, "0")}s` : value;
}
