/** Messages in JavaScript's own types. Durations are in milliseconds. */

import * as pb from "./generated/delayq/v1/delay_queue.js";
import type { Duration } from "./generated/google/protobuf/duration.js";

export function milliseconds({ seconds, nanos }: Duration): number {
  return seconds * 1_000 + nanos / 1e6;
}

/** A delay in milliseconds, an instant, or text such as "15m". */
export type Due = { delay: number } | { at: Date } | { when: string };

/** The waits between attempts. By default there is one attempt more than there are waits. */
export interface RetryPolicy {
  delays?: number[];
  maxAttempts?: number;
  jitter?: number;
}

/** The hours in which a message may be delivered, such as `{ timeZone: "UTC", open: ["Mon-Fri 09:00-17:00"] }`. */
export interface Window {
  timeZone: string;
  open: string | string[];
  /** Local dates such as "2027-01-01". */
  closedDates?: string[];
}

/** Makes a message an item of the key's digest, which falls due at once when it has `maxItems`. The default is 100. */
export interface Digest {
  key: string;
  maxItems?: number;
}

/** A message's body and headers. Give at most one of `body`, `text`, `data` and `json`. */
export interface Content {
  body?: string | Uint8Array;
  text?: string;
  data?: Uint8Array;
  json?: unknown;
  headers?: Record<string, string>;
}

export type NewMessage = Due & Content & {
  id?: string;
  /** Text is the digest's key. */
  digest?: Digest | string;
  onConflict?: "keep" | "replace" | "earliest" | "fail";
  retry?: RetryPolicy;
  expireAfter?: number;
  jitter?: number;
  group?: string;
  priority?: number;
  tags?: string[];
  window?: Window;
  countOpenTime?: boolean;
  maxDelay?: number;
};

/** With the outcome "kept", the id was taken and nothing was stored. `dueTime` is then the older message's.
 * For an item, the other fields are those of its digest. */
export interface Scheduled {
  id: string;
  dueTime: Date;
  outcome: "created" | "kept" | "replaced" | "appended";
  uid: string;
}

/** With `ifUid`, a call acts only on the message with that uid, and not on a later one with the same id. */
export interface IfUid {
  ifUid?: string;
}

/** Only "cancelled" means that no worker has seen the message. */
export type CancelOutcome = "cancelled" | "interrupted" | "already_done" | "not_found";

/** `interrupted` counts those that a worker may have seen. Up to 1,000 of them are listed. */
export interface CancelledByTag {
  cancelled: number;
  interrupted: number;
  interruptedMessages: { queue: string; id: string }[];
}

abstract class WithContent<Proto extends pb.Item> {
  constructor(readonly proto: Proto) {}

  get id(): string {
    return this.proto.id;
  }

  /** The body as bytes, however it was sent. */
  get data(): Uint8Array {
    return this.proto.data ?? Buffer.from(this.proto.text ?? "");
  }

  /** The body as text, however it was sent. */
  get text(): string {
    return this.proto.text ?? new TextDecoder().decode(this.proto.data);
  }

  json<T = unknown>(): T {
    return JSON.parse(this.text);
  }

  get headers(): Record<string, string> {
    return this.proto.headers;
  }

  get createTime(): Date {
    return this.proto.createTime!;
  }
}

/** One of the things that a digest has collected. */
export class Item extends WithContent<pb.Item> {}

/** A stored message. `proto` has all its fields. */
export class Message extends WithContent<pb.Message> {
  get queue(): string {
    return this.proto.queue;
  }

  /** It differs for each use of the id, and stays the same through retries. */
  get uid(): string {
    return this.proto.uid;
  }

  get digestKey(): string {
    return this.proto.digestKey;
  }

  /** If it is a digest, what it has collected, in order. */
  get items(): Item[] {
    return this.proto.items.map((item) => new Item(item));
  }

  get group(): string {
    return this.proto.group;
  }

  get priority(): number {
    return this.proto.priority;
  }

  get tags(): string[] {
    return this.proto.tags;
  }

  get dueTime(): Date {
    return this.proto.dueTime!;
  }

  /** While it is held, how long after `resume` it will be due. */
  get remaining(): number | undefined {
    return this.proto.remaining && milliseconds(this.proto.remaining);
  }

  get attempt(): number {
    return this.proto.attempt;
  }

  get lastError(): string {
    return this.proto.lastError;
  }

  /** One of "scheduled", "leased", "dead", "held", "done" and "cancelled". */
  get state(): string {
    return pb.State[this.proto.state]?.replace("STATE_", "").toLowerCase() ?? "unknown";
  }
}

/** A message that a handler is working on. */
export class Job extends Message {
  readonly #controller: AbortController;

  constructor(proto: pb.Message, controller: AbortController) {
    super(proto);
    this.#controller = controller;
  }

  /** It aborts when the message is cancelled, replaced or purged, or its lease is lost. */
  get signal(): AbortSignal {
    return this.#controller.signal;
  }
}

export interface RescheduleOptions extends IfUid {
  /** If the message is first in an ordered group, lets those that are due before its new time pass it. */
  giveUpPlace?: boolean;
}
