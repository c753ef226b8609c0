"""The blocking client."""

import os
import time
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import count
from typing import NamedTuple, Self, TypeVar, Unpack, cast

import grpc

from . import bulk, calls, traces
from .connection import Connection, ConnectionOptions, WithToken
from .errors import Error
from .forks import no_fork
from .merging import ThreadMerger
from .messages import CancelledByTag, CancelOutcome, Content, Message, NewMessage, Options, Scheduled, When
from .requests import schedule_request
from .runner import WorkerOptions
from .thread_worker import Handler, Worker
from .v1.admin_pb2_grpc import AdminStub
from .v1.delay_queue_pb2 import Event
from .v1.delay_queue_pb2_grpc import DelayQueueStub
from .values import duration

T = TypeVar("T")


class _Opened(NamedTuple):
    channel: WithToken
    stub: DelayQueueStub
    admin: AdminStub
    merger: ThreadMerger


class Client:
    """A connection to a server, which it opens when first used. Threads may share it.

    `server` and `token` default to the variables DELAYQ_SERVER and DELAYQ_TOKEN. `timeout` bounds each call, with its
    retries. `stub` and `admin` are the generated stubs, which send the token too.
    """

    def __init__(
        self,
        server: str | None = None,
        *,
        timeout: timedelta = timedelta(seconds=10),
        **options: Unpack[ConnectionOptions],
    ) -> None:
        self._connection = Connection(server, **options)
        self._timeout = duration("timeout", timeout).total_seconds()
        # A forked child cannot use its parent's channel or threads. It must not close them either, so they are kept.
        self._by_process = {os.getpid(): self._open()}

    def _open(self) -> _Opened:
        channel = self._connection.channel()
        return _Opened(channel, DelayQueueStub(channel), AdminStub(channel), ThreadMerger(self._call))

    @property
    def _opened(self) -> _Opened:
        return self._by_process.get(pid := os.getpid()) or self._by_process.setdefault(pid, self._open())

    @property
    def stub(self) -> DelayQueueStub:
        return self._opened.stub

    @property
    def admin(self) -> AdminStub:
        return self._opened.admin

    def schedule(self, queue: str, when: When, **options: Unpack[Options]) -> Scheduled:
        """Stores a message until it is due. Concurrent calls on one queue share a request."""
        with traces.scheduling(queue) as results:
            request, deadline = schedule_request(queue, when, options), time.monotonic() + self._timeout
            results.append(result := self._opened.merger.schedule(request, options.get("id") is not None, deadline))
        return result

    def schedule_all(self, queue: str, messages: Iterable[NewMessage]) -> list[Scheduled | Error]:
        """Schedules any number of messages, and returns a result or an error for each, in order."""
        with traces.scheduling(queue) as results:
            results += self._call_all(calls.schedule_all(queue, messages))
        return results

    def cancel(self, queue: str, id: str, *, if_uid: str = "") -> CancelOutcome:
        """Removes a message, and says whether a worker may have seen it. `if_uid` spares a later use of the id."""
        return self._call(calls.cancel(queue, id, if_uid))

    def cancel_all(self, queue: str, ids: Iterable[str]) -> list[CancelOutcome | Error]:
        """Cancels any number of messages, and returns an outcome or an error for each, in order."""
        return self._call_all(calls.cancel_all(queue, ids))

    def cancel_by_tag(self, queues: str | Iterable[str], tag: str) -> CancelledByTag:
        """Cancels every message with the tag. `queues` are names, or patterns such as "mail.*"."""
        return self._run(bulk.cancel_by_tag(queues, tag))

    def purge(self, queue: str, *, group: str | None = None, tag: str | None = None) -> int:
        """Removes the messages of a group or with a tag, and returns how many. It needs the right admin."""
        return self._run(bulk.purge(queue, group, tag))

    def replay(
        self,
        queue: str,
        *,
        group: str | None = None,
        tag: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> int:
        """Sends the done messages again that match, by their due time, and returns how many.

        It needs the right admin, and the queue must have keep_done_bodies.
        """
        return self._run(bulk.replay(queue, group, tag, since, until))

    def update(self, queue: str, id: str, *, if_uid: str = "", **content: Unpack[Content]) -> None:
        """Changes the body, the headers or both, of a message that is scheduled, held or dead."""
        self._call(calls.update(queue, id, if_uid, content))

    def reschedule(self, queue: str, id: str, when: When, *, if_uid: str = "", give_up_place: bool = False) -> datetime:
        """Moves a scheduled message, and returns its new due time.

        The first message of an ordered group stays first, unless it is to `give_up_place`.
        """
        return self._call(calls.reschedule(queue, id, when, if_uid, give_up_place))

    def hold(self, queue: str, id: str, *, if_uid: str = "") -> timedelta:
        """Stops a scheduled message's countdown, and returns the time that remains."""
        return self._call(calls.hold(queue, id, if_uid))

    def resume(self, queue: str, id: str, *, if_uid: str = "") -> datetime:
        """Restarts a held message's countdown, and returns its due time."""
        return self._call(calls.resume(queue, id, if_uid))

    def get(self, queue: str, id: str) -> Message | None:
        """Looks at a message without consuming it."""
        try:
            return self._call(calls.get(queue, id))
        except Error as error:
            if error.code == grpc.StatusCode.NOT_FOUND:
                return None
            raise

    def history(self, queue: str, id: str) -> list[Event]:
        """Returns the last 50 events under an id, oldest first. The queue must have keep_history."""
        return self._call(calls.history(queue, id))

    def worker(self, queue: str, handler: Handler, **options: Unpack[WorkerOptions]) -> Worker:
        """Returns a worker, which does nothing until it is run."""
        return Worker(self._connection, queue, handler, **options)

    def close(self) -> None:
        self._opened.channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, call: calls.Call[T], deadline: float | None = None) -> T:
        method = getattr(self.admin if call.is_admin else self.stub, call.method)
        deadline, retries = deadline or time.monotonic() + self._timeout, count()
        while True:
            try:
                with no_fork:
                    return call.read(method(call.request, timeout=deadline - time.monotonic()))
            except grpc.RpcError as failure:
                error = self._connection.error(failure)
            pause = calls.pause_before_retry(error, next(retries), deadline - time.monotonic())
            if pause is None or not call.is_repeatable:
                raise error
            time.sleep(pause)

    def _run(self, steps: bulk.Steps[T]) -> T:
        response = None
        while True:
            try:
                call = steps.send(response)
            except StopIteration as finished:
                return cast(T, finished.value)
            response = self._call(call)

    def _call_all(self, batches: Iterable[tuple[int, calls.Call[list[T | Error]]]]) -> list[T | Error]:
        results: list[T | Error] = []
        for size, call in batches:
            try:
                results += self._call(call)
            except Error as error:
                results += [error] * size
        return results
