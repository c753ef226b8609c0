"""Writes calls to the outbox table, in the application's own transaction."""

import inspect
import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Iterable
from contextlib import closing
from importlib import import_module
from typing import Any, Generic, TypeVar, Unpack, cast

from google.protobuf.json_format import MessageToJson

from . import calls, limits, traces
from .messages import Content, Options, When
from .requests import schedule_request, update_request
from .v1 import delay_queue_pb2 as pb

R = TypeVar("R")
OnMessage = (
    pb.ScheduleRequest | pb.CancelRequest | pb.RescheduleRequest | pb.UpdateRequest | pb.HoldRequest | pb.ResumeRequest
)


class _Calls(ABC, Generic[R]):
    """The methods take the same arguments as the client's. They return nothing, since the row takes effect later."""

    def __init__(self, connection: object, *, table: str = "delayq_outbox") -> None:
        if not re.fullmatch(r"\w+(\.\w+)?", table, re.ASCII):
            raise ValueError("the table must be NAME or SCHEMA.NAME, of letters, digits and underscores")
        if type(connection).__name__.endswith(("Pool", "Engine")):
            raise TypeError("give the connection or the session of your transaction, not a pool or an engine")
        # An insert through the caller's own cursor would change its `rowcount`.
        self._connection: Any = cast(Any, connection).connection if hasattr(connection, "fetchone") else connection
        self._packages = {kind.__module__.partition(".")[0] for kind in type(self._connection).__mro__}
        self._table = table

    def schedule(self, queue: str, when: When, **options: Unpack[Options]) -> R:
        with traces.scheduling(queue):
            request = schedule_request(queue, when, options)
            limits.check_message(request)
            return self._on_message("Schedule", request)

    def cancel(self, queue: str, id: str, *, if_uid: str = "") -> R:
        return self._on_message("Cancel", calls.cancel(queue, id, if_uid).request)

    def cancel_by_tag(self, queues: str | Iterable[str], tag: str) -> R:
        request = pb.CancelByTagRequest(queues=[queues] if isinstance(queues, str) else queues, tag=tag)
        for pattern in request.queues or [""]:
            limits.check_queue(pattern.replace("*", "x"))
        limits.check_tag(tag)
        return self._insert("CancelByTag", MessageToJson(request, indent=None))

    def reschedule(self, queue: str, id: str, when: When, *, if_uid: str = "", give_up_place: bool = False) -> R:
        request = calls.reschedule(queue, id, when, if_uid, give_up_place).request
        limits.check_due(request)
        return self._on_message("Reschedule", request)

    def update(self, queue: str, id: str, *, if_uid: str = "", **content: Unpack[Content]) -> R:
        request = update_request(queue, id, if_uid, content)
        limits.check_content(request)
        return self._on_message("Update", request)

    def hold(self, queue: str, id: str, *, if_uid: str = "") -> R:
        return self._on_message("Hold", calls.hold(queue, id, if_uid).request)

    def resume(self, queue: str, id: str, *, if_uid: str = "") -> R:
        return self._on_message("Resume", calls.resume(queue, id, if_uid).request)

    def _on_message(self, method: str, request: OnMessage) -> R:
        limits.check_queue(request.queue)
        limits.check_id(request.id)
        return self._insert(method, MessageToJson(request, indent=None))

    def _execute(self, method: str, request: str) -> object:
        """Returns an awaitable if the connection is asynchronous."""
        insert = f"INSERT INTO {self._table} (method, request) VALUES "
        if "sqlalchemy" in self._packages:
            statement = import_module("sqlalchemy").text(insert + "(:method, :request)")
            return self._connection.execute(statement, {"method": method, "request": request})
        if "asyncpg" in self._packages:
            return self._connection.execute(insert + "($1, $2)", method, request)
        if hasattr(self._connection, "execute"):
            return self._connection.execute(insert + "(%s, %s)", (method, request))
        with closing(self._connection.cursor()) as cursor:
            return cursor.execute(insert + "(%s, %s)", (method, request))

    @abstractmethod
    def _insert(self, method: str, request: str) -> R: ...


class Outbox(_Calls[None]):
    """Takes a DB-API connection or cursor, SQLAlchemy's Session or Connection, or Django's `connection`."""

    def _insert(self, method: str, request: str) -> None:
        if inspect.iscoroutine(result := self._execute(method, request)):
            result.close()
            raise TypeError("this connection is asynchronous; use delayq.aio.Outbox")


class AsyncOutbox(_Calls[Awaitable[None]]):
    """Takes a connection of asyncpg's or psycopg's, or SQLAlchemy's AsyncSession or AsyncConnection."""

    async def _insert(self, method: str, request: str) -> None:
        if "asyncpg" not in self._packages and not inspect.iscoroutinefunction(getattr(self._connection, "execute", 0)):
            raise TypeError("this connection is not asynchronous; use delayq.Outbox")
        await cast(Awaitable[object], self._execute(method, request))
