/** The client and worker for delayq. `delayq/v1` and `delayq/v1/admin` have the generated code. */

export { status as Code } from "@grpc/grpc-js";
export type { PurgeFilter, ReplayFilter } from "./bulk.js";
export { Client, type ClientOptions } from "./client.js";
export { DelayqError, GiveUp, Postpone, Retry } from "./errors.js";
export type { CancelledByTag, CancelOutcome, Content, Digest, Due, IfUid, RescheduleOptions, NewMessage, RetryPolicy, Scheduled, Window } from "./messages.js";
export { Item, Job, Message } from "./messages.js";
export { Outbox, type OutboxOptions, type SqlConnection } from "./outbox.js";
export { type Handler, Worker, type WorkerOptions } from "./worker.js";
