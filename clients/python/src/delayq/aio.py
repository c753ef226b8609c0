"""The asyncio client and worker."""

import asyncio
import time
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import count
from typing import Self, TypeVar, Unpack, cast

import grpc

from . import bulk, calls, traces
from .connection import Connection, ConnectionOptions
from .errors import Error
from .merging import AsyncMerger
from .messages import CancelledByTag, CancelOutcome, Content, Message, NewMessage, Options, Scheduled, When
from .outbox import AsyncOutbox as Outbox
from .requests import schedule_request
from .runner import WorkerOptions
from .task_worker import Handler, Worker
from .v1.admin_pb2_grpc import AdminStub
from .v1.delay_queue_pb2 import Event
from .v1.delay_queue_pb2_grpc import DelayQueueStub
from .values import duration

__all__ = ["Client", "Outbox", "Worker"]

T = TypeVar("T")


class Client:
    """A connection to a server, which it opens when first used. Create it inside the event loop.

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
        self._merger = AsyncMerger(self._call)
        self._channel = self._connection.aio_channel()
        self.stub = DelayQueueStub(self._channel)
        self.admin = AdminStub(self._channel)

    async def schedule(self, queue: str, when: When, **options: Unpack[Options]) -> Scheduled:
        """Stores a message until it is due. Concurrent calls on one queue share a request."""
        with traces.scheduling(queue) as results:
            request, deadline = schedule_request(queue, when, options), time.monotonic() + self._timeout
            results.append(result := await self._merger.schedule(request, options.get("id") is not None, deadline))
        return result

    async def schedule_all(self, queue: str, messages: Iterable[NewMessage]) -> list[Scheduled | Error]:
        """Schedules any number of messages, and returns a result or an error for each, in order."""
        with traces.scheduling(queue) as results:
            results += await self._call_all(calls.schedule_all(queue, messages))
        return results

    async def cancel(self, queue: str, id: str, *, if_uid: str = "") -> CancelOutcome:
        """Removes a message, and says whether a worker may have seen it. `if_uid` spares a later use of the id."""
        return await self._call(calls.cancel(queue, id, if_uid))

    async def cancel_all(self, queue: str, ids: Iterable[str]) -> list[CancelOutcome | Error]:
        """Cancels any number of messages, and returns an outcome or an error for each, in order."""
        return await self._call_all(calls.cancel_all(queue, ids))

    async def cancel_by_tag(self, queues: str | Iterable[str], tag: str) -> CancelledByTag:
        """Cancels every message with the tag. `queues` are names, or patterns such as "mail.*"."""
        return await self._run(bulk.cancel_by_tag(queues, tag))

    async def purge(self, queue: str, *, group: str | None = None, tag: str | None = None) -> int:
        """Removes the messages of a group or with a tag, and returns how many. It needs the right admin."""
        return await self._run(bulk.purge(queue, group, tag))

    async def replay(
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
        return await self._run(bulk.replay(queue, group, tag, since, until))

    async def update(self, queue: str, id: str, *, if_uid: str = "", **content: Unpack[Content]) -> None:
        """Changes the body, the headers or both, of a message that is scheduled, held or dead."""
        await self._call(calls.update(queue, id, if_uid, content))

    async def reschedule(
        self, queue: str, id: str, when: When, *, if_uid: str = "", give_up_place: bool = False
    ) -> datetime:
        """Moves a scheduled message, and returns its new due time.

        The first message of an ordered group stays first, unless it is to `give_up_place`.
        """
        return await self._call(calls.reschedule(queue, id, when, if_uid, give_up_place))

    async def hold(self, queue: str, id: str, *, if_uid: str = "") -> timedelta:
        """Stops a scheduled message's countdown, and returns the time that remains."""
        return await self._call(calls.hold(queue, id, if_uid))

    async def resume(self, queue: str, id: str, *, if_uid: str = "") -> datetime:
        """Restarts a held message's countdown, and returns its due time."""
        return await self._call(calls.resume(queue, id, if_uid))

    async def get(self, queue: str, id: str) -> Message | None:
        """Looks at a message without consuming it."""
        try:
            return await self._call(calls.get(queue, id))
        except Error as error:
            if error.code == grpc.StatusCode.NOT_FOUND:
                return None
            raise

    async def history(self, queue: str, id: str) -> list[Event]:
        """Returns the last 50 events under an id, oldest first. The queue must have keep_history."""
        return await self._call(calls.history(queue, id))

    def worker(self, queue: str, handler: Handler, **options: Unpack[WorkerOptions]) -> Worker:
        """Returns a worker, which does nothing until it is run."""
        return Worker(self._connection, queue, handler, **options)

    async def close(self) -> None:
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _call(self, call: calls.Call[T], deadline: float | None = None) -> T:
        method = getattr(self.admin if call.is_admin else self.stub, call.method)
        deadline, retries = deadline or time.monotonic() + self._timeout, count()
        while True:
            try:
                return call.read(await method(call.request, timeout=deadline - time.monotonic()))
            except grpc.RpcError as failure:
                error = self._connection.error(failure)
            pause = calls.pause_before_retry(error, next(retries), deadline - time.monotonic())
            if pause is None or not call.is_repeatable:
                raise error
            await asyncio.sleep(pause)

    async def _run(self, steps: bulk.Steps[T]) -> T:
        response = None
        while True:
            try:
                call = steps.send(response)
            except StopIteration as finished:
                return cast(T, finished.value)
            response = await self._call(call)

    async def _call_all(self, batches: Iterable[tuple[int, calls.Call[list[T | Error]]]]) -> list[T | Error]:
        results: list[T | Error] = []
        for size, call in batches:
            try:
                results += await self._call(call)
            except Error as error:
                results += [error] * size
        return results
