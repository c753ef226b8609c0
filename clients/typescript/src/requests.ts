/** Turns JavaScript's values into requests, and reads the responses. */

import { randomUUID } from "node:crypto";
import { isDate, isUint8Array } from "node:util/types";
import * as pb from "./generated/delayq/v1/delay_queue.js";
import type { Duration } from "./generated/google/protobuf/duration.js";
import type { CancelOutcome, Content, Digest, Due, IfUid, NewMessage, Scheduled, Window } from "./messages.js";
import { withTraceContext } from "./traces.js";

export const MAX_BATCH = 1_000;
export const MAX_BATCH_BYTES = 4 << 20;
const CONTENT = ["body", "text", "data", "json", "headers"];
const OPTIONS = [
  ...["delay", "at", "when", "id", "digest", ...CONTENT],
  ...["onConflict", "retry", "expireAfter", "jitter", "group", "priority", "tags"],
  ...["window", "countOpenTime", "maxDelay"],
];

export function duration(name: string, milliseconds: number): Duration {
  if (!Number.isFinite(milliseconds)) throw new TypeError(`${name} must be a number of milliseconds`);
  const seconds = Math.trunc(milliseconds / 1_000);
  return { seconds, nanos: Math.trunc((milliseconds - seconds * 1_000) * 1e6) };
}

export function refuseUnknown(options: object, known: string[]): void {
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) throw new TypeError(`unknown option "${unknown}"`);
}

export function checkedId(id: string): string {
  if (typeof id !== "string" || id === "") throw new TypeError("id must be a string that is not empty");
  return id;
}

export function target(queue: string, id: string, options: IfUid): pb.CancelRequest {
  refuseUnknown(options, ["ifUid"]);
  return { queue, id: checkedId(id), ifUid: options.ifUid ?? "" };
}

export function due(given: Due): Pick<pb.ScheduleRequest, "delay" | "dueTime" | "when"> {
  const { delay, at, when } = given as { delay?: number; at?: Date; when?: string };
  if ([delay, at, when].filter((value) => value !== undefined).length !== 1) {
    throw new TypeError("give exactly one of delay, at and when");
  }
  if (at !== undefined && !(isDate(at) && Number.isFinite(at.getTime()))) {
    throw new TypeError("at must be a valid Date");
  }
  return { delay: delay === undefined ? undefined : duration("delay", delay), dueTime: at, when };
}

function window(given: Window): pb.Window {
  if (typeof given !== "object") throw new TypeError("window must be an object with timeZone and open");
  refuseUnknown(given, ["timeZone", "open", "closedDates"]);
  const { timeZone = "", open = [], closedDates = [] } = given;
  if (!Array.isArray(closedDates) || closedDates.some((date) => typeof date !== "string")) {
    throw new TypeError('closedDates must be an array of strings such as "2027-01-01"');
  }
  return { timeZone, open: [open].flat(), closedDates };
}

function digest(given: Digest | string): pb.Digest {
  if (typeof given === "string") return { key: given, maxItems: 0 };
  refuseUnknown(given, ["key", "maxItems"]);
  const { key, maxItems = 0 } = given;
  if (typeof key !== "string" || !Number.isInteger(maxItems) || maxItems < 0) {
    throw new TypeError("digest must be a key, or an object with key and a whole number as maxItems");
  }
  return { key, maxItems };
}

function body(content: Content): Pick<pb.Item, "text" | "data"> | undefined {
  const bodies = [content.body, content.text, content.data, JSON.stringify(content.json)].filter((it) => it !== undefined);
  if (bodies.length > 1) throw new TypeError("give only one of body, text, data and json");
  const [given] = bodies;
  if (given === undefined) return undefined;
  if (typeof given === "string") return { text: given };
  if (!isUint8Array(given)) throw new TypeError("body must be a string or a Uint8Array; give other values as json");
  return { data: given };
}

export function updateRequest(queue: string, id: string, content: Content, options: IfUid): pb.UpdateRequest {
  refuseUnknown(content, CONTENT);
  const given = body(content);
  const updateMask = [...(given ? ["body"] : []), ...(content.headers ? ["headers"] : [])];
  if (updateMask.length === 0) throw new TypeError("give a body, headers or both");
  return pb.UpdateRequest.fromPartial({ ...target(queue, id, options), ...given, headers: content.headers, updateMask });
}

export function scheduleRequest(queue: string, message: NewMessage): pb.ScheduleRequest {
  refuseUnknown(message, OPTIONS);
  const { group, priority, tags } = message;
  if (group !== undefined && (typeof group !== "string" || group === "")) {
    throw new TypeError("group must be a string that is not empty");
  }
  if (priority !== undefined && !Number.isInteger(priority)) throw new TypeError("priority must be a whole number");
  if (tags !== undefined && !Array.isArray(tags)) throw new TypeError("tags must be an array");
  // A queue that is partitioned by group needs the group at the start of the id.
  const { id = (group ? `${group}/` : "") + randomUUID(), retry, expireAfter, jitter, onConflict = "keep" } = message;
  const isItem = message.digest !== undefined;
  if (isItem && message.onConflict !== undefined) throw new TypeError("onConflict cannot be given with digest");
  const conflict = pb.OnConflict[`ON_CONFLICT_${onConflict.toUpperCase()}` as keyof typeof pb.OnConflict];
  if (!conflict) throw new TypeError("onConflict must be keep, replace, earliest or fail");
  if (retry) refuseUnknown(retry, ["delays", "maxAttempts", "jitter"]);
  return pb.ScheduleRequest.fromPartial({
    queue,
    id: checkedId(id),
    ...due(message),
    ...body(message),
    digest: isItem ? digest(message.digest!) : undefined,
    headers: withTraceContext(message.headers),
    group,
    priority,
    tags,
    window: message.window && window(message.window),
    countOpenTime: message.countOpenTime,
    maxDelay: message.maxDelay === undefined ? undefined : duration("maxDelay", message.maxDelay),
    onConflict: isItem ? undefined : conflict,
    retry: retry && { ...retry, delays: retry.delays?.map((delay) => duration("a retry delay", delay)) },
    expireAfter: expireAfter === undefined ? undefined : duration("expireAfter", expireAfter),
    jitter: jitter === undefined ? undefined : duration("jitter", jitter),
  });
}

/** Whether sending the request twice has the same effect as sending it once. */
export function isRepeatable(request: pb.ScheduleRequest): boolean {
  return request.onConflict === pb.OnConflict.ON_CONFLICT_KEEP || request.digest !== undefined;
}

export function scheduled(response: pb.ScheduleResponse, message: NewMessage): Scheduled {
  const name = pb.ScheduleOutcome[response.outcome].replace("SCHEDULE_OUTCOME_", "").toLowerCase();
  // An id that was chosen here can only have been taken by an earlier try of the same call.
  const stored = message.digest === undefined ? "created" : "appended";
  const outcome = message.id === undefined && name === "kept" ? stored : (name as Scheduled["outcome"]);
  return { id: response.id, dueTime: response.dueTime!, outcome, uid: response.uid };
}

export function cancelOutcome(outcome: pb.CancelOutcome): CancelOutcome {
  return pb.CancelOutcome[outcome].replace("CANCEL_OUTCOME_", "").toLowerCase() as CancelOutcome;
}

/** Cuts `items` into batches of at most MAX_BATCH items, and about 4 MiB by `size`. */
export function batches<T>(items: Iterable<T>, size: (item: T) => number = () => 0): T[][] {
  const all: T[][] = [];
  let bytes = 0;
  for (const item of items) {
    if (all.length === 0 || all.at(-1)!.length === MAX_BATCH || bytes >= MAX_BATCH_BYTES) {
      all.push([]);
      bytes = 0;
    }
    all.at(-1)!.push(item);
    bytes += size(item);
  }
  return all;
}
