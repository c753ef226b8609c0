"""The operations that take several calls. Each yields its calls, is sent their responses, and returns its result."""

from collections.abc import Generator, Iterable
from datetime import datetime, timedelta
from typing import Any, TypeVar

import grpc

from .calls import MAX_BATCH, Call
from .errors import Error
from .messages import CancelledByTag
from .v1 import admin_pb2
from .v1 import delay_queue_pb2 as pb
from .values import wire_time

T = TypeVar("T")
Steps = Generator[Call[Any], Any, T]


def unchanged(response: T) -> T:
    return response


def cancel_by_tag(queues: str | Iterable[str], tag: str) -> Steps[CancelledByTag]:
    request = pb.CancelByTagRequest(queues=[queues] if isinstance(queues, str) else queues, tag=tag)
    total = CancelledByTag()
    while True:
        step = yield Call("CancelByTag", request, unchanged)
        total.cancelled += step.cancelled
        total.interrupted += step.interrupted
        total.interrupted_messages += [(one.queue, one.id) for one in step.interrupted_messages]
        del total.interrupted_messages[MAX_BATCH:]
        request.resume_token = step.resume_token
        if not step.resume_token:
            break
    if step.missing_queues:
        counts = f"{total.cancelled} messages were cancelled and {total.interrupted} interrupted"
        raise Error(grpc.StatusCode.NOT_FOUND, f"there is no queue {step.missing_queues[0]}; in any others, {counts}")
    return total


def purge(queue: str, group: str | None, tag: str | None) -> Steps[int]:
    if not (group or tag) or "" in (group, tag):
        raise ValueError("give a group or a tag, and neither may be empty")
    matching = admin_pb2.MessageFilter(group=group, tag=tag)
    return _count("Purge", admin_pb2.PurgeRequest(queue=queue, filter=matching))


def replay(
    queue: str, group: str | None, tag: str | None, since: datetime | None, until: datetime | None
) -> Steps[int]:
    if not (group or tag or since or until) or "" in (group, tag):
        raise ValueError("give a group, a tag or a time, and none may be empty")
    after = wire_time("since", since) if since else None
    before = wire_time("until", until) if until else None
    matching = admin_pb2.MessageFilter(state=pb.STATE_DONE, group=group, tag=tag, due_after=after, due_before=before)
    return _count("Redrive", admin_pb2.RedriveRequest(queue=queue, filter=matching))


def _count(method: str, request: admin_pb2.PurgeRequest | admin_pb2.RedriveRequest) -> Steps[int]:
    request.time_limit.FromTimedelta(timedelta(seconds=1))
    total = 0
    while True:
        step = yield Call(method, request, unchanged, is_admin=True)
        total += int(step.count)
        request.resume_token = step.resume_token
        if not step.resume_token:
            return total
