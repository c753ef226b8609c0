/** The operations that take several calls, and add up their results. */

import { isDate } from "node:util/types";

import { status } from "@grpc/grpc-js";
import { DelayqError } from "./errors.js";
import * as admin from "./generated/delayq/v1/admin.js";
import * as pb from "./generated/delayq/v1/delay_queue.js";
import type { CancelledByTag } from "./messages.js";
import { duration, MAX_BATCH, refuseUnknown } from "./requests.js";

/** Give at least one. A message must match both if both are given. */
export interface PurgeFilter {
  group?: string;
  tag?: string;
}

/** Give at least one. `since` and `until` are about a message's due time, and `until` is not included. */
export interface ReplayFilter extends PurgeFilter {
  since?: Date;
  until?: Date;
}

export async function cancelByTag(
  queues: string | readonly string[],
  tag: string,
  send: (request: pb.CancelByTagRequest) => Promise<pb.CancelByTagResponse>,
): Promise<CancelledByTag> {
  const total: CancelledByTag = { cancelled: 0, interrupted: 0, interruptedMessages: [] };
  let resumeToken = "";
  let missing: string | undefined;
  do {
    const step = await send({ queues: [queues].flat(), tag, resumeToken });
    total.cancelled += step.cancelled;
    total.interrupted += step.interrupted;
    total.interruptedMessages = [...total.interruptedMessages, ...step.interruptedMessages].slice(0, MAX_BATCH);
    [resumeToken, missing] = [step.resumeToken, step.missingQueues[0]];
  } while (resumeToken);
  if (missing) {
    const counts = `${total.cancelled} messages were cancelled and ${total.interrupted} interrupted`;
    throw new DelayqError(status.NOT_FOUND, `there is no queue ${missing}; in any others, ${counts}`);
  }
  return total;
}

export async function purge(
  queue: string,
  filter: PurgeFilter,
  send: (request: admin.PurgeRequest) => Promise<admin.PurgeResponse>,
): Promise<number> {
  refuseUnknown(filter, ["group", "tag"]);
  const given = Object.values(filter);
  if (given.length === 0 || !given.every(Boolean)) throw new TypeError("give a group or a tag, and neither may be empty");
  return count(admin.PurgeRequest.fromPartial({ queue, filter }), send);
}

export async function replay(
  queue: string,
  filter: ReplayFilter,
  send: (request: admin.RedriveRequest) => Promise<admin.RedriveResponse>,
): Promise<number> {
  refuseUnknown(filter, ["group", "tag", "since", "until"]);
  const given = Object.values(filter);
  if (given.length === 0 || !given.every(Boolean)) throw new TypeError("give a group, a tag or a time, and none may be empty");
  const { group, tag, since, until } = filter;
  if (![since, until].every((time) => !time || (isDate(time) && Number.isFinite(time.getTime())))) {
    throw new TypeError("since and until must be valid Dates");
  }
  const done = { state: pb.State.STATE_DONE, group, tag, dueAfter: since, dueBefore: until };
  return count(admin.RedriveRequest.fromPartial({ queue, filter: done }), send);
}

async function count<Request extends admin.PurgeRequest>(
  request: Request,
  send: (request: Request) => Promise<admin.PurgeResponse>,
): Promise<number> {
  request.timeLimit = duration("timeLimit", 1_000);
  let total = 0;
  do {
    const step = await send(request);
    total += step.count;
    request.resumeToken = step.resumeToken;
  } while (request.resumeToken);
  return total;
}
