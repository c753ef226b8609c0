/** Checks a request against the server's limits, for a call whose caller would not hear the server's answer. */

import type * as pb from "./generated/delayq/v1/delay_queue.js";

function need(condition: boolean, rule: string): void {
  if (!condition) throw new RangeError(rule);
}

export function checkQueue(queue: string): void {
  need(typeof queue === "string" && /^[\w.:-]{1,128}$/.test(queue), "a queue's name must be 1 to 128 of A-Z a-z 0-9 . _ : -");
}

export function checkId(id: string): void {
  need(Buffer.byteLength(id) <= 256, "an id must be at most 256 bytes");
}

export function checkTag(tag: string): void {
  need(tag !== "" && Buffer.byteLength(tag) <= 128, "a tag must be 1 to 128 bytes");
}

export function checkDue({ delay }: Pick<pb.ScheduleRequest, "delay">): void {
  need(!delay || (delay.seconds >= 0 && delay.nanos >= 0), "a delay must not be negative");
}

export function checkContent(request: pb.ScheduleRequest | pb.UpdateRequest): void {
  const { data, text } = request;
  const headers = Object.entries(request.headers);
  need(Buffer.byteLength(data ?? text ?? "") <= 1 << 20, "a body must be at most 1 MiB");
  need(headers.length <= 64 && Buffer.byteLength(headers.flat().join("")) <= 16 << 10, "there can be 64 headers, with 16 KiB in all");
}

export function checkMessage(request: pb.ScheduleRequest): void {
  const { digest, group, priority, tags } = request;
  checkDue(request);
  checkContent(request);
  need(!digest || (digest.key !== "" && Buffer.byteLength(digest.key) <= 200), "a digest's key must be 1 to 200 bytes");
  need(!digest || digest.maxItems <= 1_000, "a digest can have 1,000 items");
  need(!group.includes("/") && Buffer.byteLength(group) <= 128, "a group is up to 128 bytes, with no /");
  need(Math.abs(priority) <= 2, "a priority must be from -2 to 2");
  need(new Set(tags).size <= 8, "there can be 8 tags");
  tags.forEach(checkTag);
}
