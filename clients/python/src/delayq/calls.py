"""Builds each request and reads its response, for both the blocking and the asyncio client."""

import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar

import grpc

from .errors import Error
from .messages import CancelOutcome, Content, Message, NewMessage, Scheduled, When
from .requests import schedule_request, set_due, update_request
from .v1 import delay_queue_pb2 as pb
from .values import instant, text

T = TypeVar("T")
MAX_BATCH = 1_000
MAX_BATCH_BYTES = 4 << 20
MAX_RETRIES = 4
STATUS_CODES = {code.value[0]: code for code in grpc.StatusCode}
OUTCOMES: dict[int, Any] = {
    number: name.removeprefix("SCHEDULE_OUTCOME_").lower() for name, number in pb.ScheduleOutcome.items()
}


@dataclass
class Call(Generic[T]):
    """`is_repeatable` says that sending it twice has the same effect as sending it once."""

    method: str
    request: Any
    read: Callable[[Any], T]
    is_repeatable: bool = False
    is_admin: bool = False


def pause_before_retry(error: Error, retries: int, seconds_left: float) -> float | None:
    """Returns how long a repeatable call waits before it is tried again, or None if it should fail now."""
    pause: float = random.uniform(0.05, 0.1) * 2**retries
    may_pass = error.code == grpc.StatusCode.UNAVAILABLE
    return pause if may_pass and retries < MAX_RETRIES and pause < seconds_left else None


def scheduled(request: pb.ScheduleRequest, response: pb.ScheduleResponse, has_own_id: bool) -> Scheduled:
    # An id that was chosen here can only have been taken by an earlier try of the same call.
    outcome = OUTCOMES[response.outcome]
    if outcome == "kept" and not has_own_id:
        outcome = "appended" if request.HasField("digest") else "created"
    return Scheduled(response.id, instant(response.due_time), outcome, response.uid)


def is_repeatable(request: pb.ScheduleRequest) -> bool:
    return request.on_conflict in (pb.ON_CONFLICT_KEEP, pb.ON_CONFLICT_UNSPECIFIED)


def schedule(request: pb.ScheduleRequest, has_own_id: bool) -> Call[Scheduled]:
    return Call("Schedule", request, lambda response: scheduled(request, response, has_own_id), is_repeatable(request))


def schedule_all(queue: str, messages: Iterable[NewMessage]) -> Iterator[tuple[int, Call[list[Scheduled | Error]]]]:
    """Yields each batch with its size. It checks every message before it yields the first."""
    batches: list[list[tuple[pb.ScheduleRequest, bool]]] = []
    size = 0
    for message in messages:
        if not batches or len(batches[-1]) == MAX_BATCH or size >= MAX_BATCH_BYTES:
            batches.append([])
            size = 0
        if "when" not in message:
            raise TypeError("each message needs the key 'when'")
        request = schedule_request(queue, message["when"], message)
        batches[-1].append((request, message.get("id") is not None))
        size += request.ByteSize()
    return ((len(batch), schedule_batch(batch, all(is_repeatable(it) for it, _ in batch))) for batch in batches)


def schedule_batch(batch: list[tuple[pb.ScheduleRequest, bool]], may_repeat: bool) -> Call[list[Scheduled | Error]]:
    """Each item has a request, and whether its caller chose the id."""

    def read(response: pb.ScheduleBatchResponse) -> list[Scheduled | Error]:
        return [
            Error(STATUS_CODES[result.error.code], result.error.message)
            if result.HasField("error")
            else scheduled(request, result.response, has_own_id)
            for result, (request, has_own_id) in zip(response.results, batch, strict=True)
        ]

    return Call("ScheduleBatch", pb.ScheduleBatchRequest(requests=[it for it, _ in batch]), read, may_repeat)


def cancel(queue: str, message_id: str, if_uid: str) -> Call[CancelOutcome]:
    return Call(
        "Cancel",
        pb.CancelRequest(queue=queue, id=text("id", message_id), if_uid=if_uid),
        lambda response: CancelOutcome(response.outcome),
    )


def cancel_all(queue: str, ids: Iterable[str]) -> Iterator[tuple[int, Call[list[CancelOutcome | Error]]]]:
    """Yields each batch with its size."""
    if isinstance(ids, str):
        raise TypeError("ids must be a collection of ids, not one string")
    listed = list(ids)
    for start in range(0, len(listed), MAX_BATCH):
        request = pb.CancelBatchRequest(queue=queue, ids=listed[start : start + MAX_BATCH])
        yield (
            len(request.ids),
            Call("CancelBatch", request, lambda response: [CancelOutcome(it) for it in response.outcomes]),
        )


def reschedule(queue: str, message_id: str, when: When, if_uid: str, give_up_place: bool) -> Call[datetime]:
    request = pb.RescheduleRequest(queue=queue, id=text("id", message_id), if_uid=if_uid, give_up_place=give_up_place)
    set_due(request, when)
    return Call("Reschedule", request, lambda response: instant(response.due_time))


def update(queue: str, message_id: str, if_uid: str, content: Content) -> Call[None]:
    return Call("Update", update_request(queue, message_id, if_uid, content), lambda _: None)


def hold(queue: str, message_id: str, if_uid: str) -> Call[timedelta]:
    request = pb.HoldRequest(queue=queue, id=text("id", message_id), if_uid=if_uid)
    return Call("Hold", request, lambda response: response.remaining.ToTimedelta(), True)


def resume(queue: str, message_id: str, if_uid: str) -> Call[datetime]:
    request = pb.ResumeRequest(queue=queue, id=text("id", message_id), if_uid=if_uid)
    return Call("Resume", request, lambda response: instant(response.due_time), True)


def get(queue: str, message_id: str) -> Call[Message]:
    return Call(
        "Get", pb.GetRequest(queue=queue, id=text("id", message_id)), lambda response: Message(response.message), True
    )


def history(queue: str, message_id: str) -> Call[list[pb.Event]]:
    request = pb.GetHistoryRequest(queue=queue, id=text("id", message_id))
    return Call("GetHistory", request, lambda response: list(response.events), True)
