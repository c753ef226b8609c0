import { status } from "@grpc/grpc-js";
import * as bulk from "./bulk.js";
import { backOff, call, connect, type ConnectionOptions, mayRetry, type Method } from "./connection.js";
import { DelayqError } from "./errors.js";
import type { AdminClient } from "./generated/delayq/v1/admin.js";
import * as pb from "./generated/delayq/v1/delay_queue.js";
import { type CancelledByTag, type CancelOutcome, type Content, type Due, type IfUid, Message, milliseconds, type NewMessage, type RescheduleOptions, type Scheduled } from "./messages.js";
import { Merger } from "./merging.js";
import * as requests from "./requests.js";
import { scheduling } from "./traces.js";
import { type Handler, Worker, type WorkerOptions } from "./worker.js";

export interface ClientOptions extends ConnectionOptions {
  /** The bound on each call with its retries, in milliseconds. The default is 10,000. */
  timeout?: number;
}

/** A connection to a server, which it opens when first used. */
export class Client {
  /** The generated clients of both services, which send the token too. */
  readonly stub: pb.DelayQueueClient;
  readonly admin: AdminClient;
  readonly #timeout: number;
  readonly #merger: Merger;

  /** `server` defaults to the variable DELAYQ_SERVER, or else 127.0.0.1:50051. */
  constructor(server?: string, options: ClientOptions = {}) {
    requests.refuseUnknown(options, ["token", "ca", "certificate", "key", "timeout"]);
    this.#timeout = options.timeout ?? 10_000;
    requests.duration("timeout", this.#timeout);
    [this.stub, this.admin] = connect(server, options);
    const sendAlone = (request: pb.ScheduleRequest): Promise<pb.ScheduleResponse> =>
      this.#call(this.stub.schedule, request, requests.isRepeatable(request));
    this.#merger = new Merger(this.stub, this.#timeout, sendAlone);
  }

  /** Stores a message until it is due. Concurrent calls on one queue share a request. */
  schedule(queue: string, message: NewMessage): Promise<Scheduled> {
    return scheduling(queue, async () => requests.scheduled(await this.#merger.schedule(requests.scheduleRequest(queue, message)), message));
  }

  /** Schedules any number of messages, and returns a result or an error for each, in order. */
  scheduleAll(queue: string, messages: Iterable<NewMessage>): Promise<(Scheduled | DelayqError)[]> {
    return scheduling(queue, () => this.#scheduleAll(queue, messages));
  }

  async #scheduleAll(queue: string, messages: Iterable<NewMessage>): Promise<(Scheduled | DelayqError)[]> {
    const all = Array.from(messages, (message) => ({ message, request: requests.scheduleRequest(queue, message) }));
    const batches = requests.batches(all, ({ request }) => pb.ScheduleRequest.encode(request).finish().length);
    return inBatches(batches, async (batch) => {
      const request = { requests: batch.map((one) => one.request) };
      const { results } = await this.#call(this.stub.scheduleBatch, request, request.requests.every(requests.isRepeatable));
      return results.map(({ response, error }, index) =>
        error ? new DelayqError(error.code, error.message) : requests.scheduled(response!, batch[index].message),
      );
    });
  }

  /** Removes a message, and says whether a worker may have seen it. */
  async cancel(queue: string, id: string, options: IfUid = {}): Promise<CancelOutcome> {
    return requests.cancelOutcome((await this.#call(this.stub.cancel, requests.target(queue, id, options))).outcome);
  }

  /** Cancels any number of messages, and returns an outcome or an error for each, in order. */
  async cancelAll(queue: string, ids: readonly string[]): Promise<(CancelOutcome | DelayqError)[]> {
    if (typeof ids === "string") throw new TypeError("ids must be an array of ids, not one string");
    return inBatches(requests.batches(ids.map(requests.checkedId)), async (ids) => {
      return (await this.#call(this.stub.cancelBatch, { queue, ids })).outcomes.map(requests.cancelOutcome);
    });
  }

  /** Cancels every message with the tag. `queues` are names, or patterns such as "mail.*". */
  async cancelByTag(queues: string | readonly string[], tag: string): Promise<CancelledByTag> {
    return bulk.cancelByTag(queues, tag, (request) => this.#call(this.stub.cancelByTag, request));
  }

  /** Removes the messages of a group or with a tag, and returns how many. It needs the right admin. */
  async purge(queue: string, filter: bulk.PurgeFilter): Promise<number> {
    return bulk.purge(queue, filter, (request) => call(this.admin, this.admin.purge, request, this.#timeout));
  }

  /** Sends the done messages again that match, and returns how many. It needs the right admin, and keep_done_bodies. */
  async replay(queue: string, filter: bulk.ReplayFilter): Promise<number> {
    return bulk.replay(queue, filter, (request) => call(this.admin, this.admin.redrive, request, this.#timeout));
  }

  /** Changes the body, the headers or both, of a message that is scheduled, held or dead. */
  async update(queue: string, id: string, content: Content, options: IfUid = {}): Promise<void> {
    await this.#call(this.stub.update, requests.updateRequest(queue, id, content, options));
  }

  /** Moves a scheduled message, and returns its new due time. */
  async reschedule(queue: string, id: string, due: Due, options: RescheduleOptions = {}): Promise<Date> {
    const { giveUpPlace = false, ...ifUid } = options;
    const request = { ...requests.target(queue, id, ifUid), ...requests.due(due), giveUpPlace };
    return (await this.#call(this.stub.reschedule, request)).dueTime!;
  }

  /** Stops a scheduled message's countdown, and returns the milliseconds that remain. */
  async hold(queue: string, id: string, options: IfUid = {}): Promise<number> {
    return milliseconds((await this.#call(this.stub.hold, requests.target(queue, id, options), true)).remaining!);
  }

  /** Restarts a held message's countdown, and returns its due time. */
  async resume(queue: string, id: string, options: IfUid = {}): Promise<Date> {
    return (await this.#call(this.stub.resume, requests.target(queue, id, options), true)).dueTime!;
  }

  /** Looks at a message without consuming it. */
  async get(queue: string, id: string): Promise<Message | undefined> {
    try {
      return new Message((await this.#call(this.stub.get, { queue, id: requests.checkedId(id) }, true)).message!);
    } catch (error) {
      if (error instanceof DelayqError && error.code === status.NOT_FOUND) return undefined;
      throw error;
    }
  }

  /** Returns the last 50 events under an id, oldest first. The queue must have keep_history. */
  async history(queue: string, id: string): Promise<pb.Event[]> {
    return (await this.#call(this.stub.getHistory, { queue, id: requests.checkedId(id) }, true)).events;
  }

  /** Returns a worker, which does nothing until it is run. */
  worker(queue: string, handler: Handler, options: WorkerOptions = {}): Worker {
    return new Worker(this.stub, queue, handler, options);
  }

  close(): void {
    this.stub.close();
  }

  async #call<Request, Response>(method: Method<Request, Response>, request: Request, repeatable = false): Promise<Response> {
    const deadline = performance.now() + this.#timeout;
    for (let retries = 0; ; retries++) {
      try {
        return await call(this.stub, method, request, deadline - performance.now());
      } catch (error) {
        if (!repeatable || !mayRetry(error, retries, deadline)) throw error;
        await backOff(retries);
      }
    }
  }
}

/** A batch that fails as a whole gives its error to each of its items, and the later batches are still sent. */
async function inBatches<Item, Result>(
  batches: Item[][],
  send: (batch: Item[]) => Promise<(Result | DelayqError)[]>,
): Promise<(Result | DelayqError)[]> {
  const results = [];
  for (const batch of batches) {
    results.push(...(await send(batch).catch((error: DelayqError) => batch.map(() => error))));
  }
  return results;
}
