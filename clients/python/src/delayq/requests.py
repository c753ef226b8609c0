"""Turns a message's options into a request. Each mistake is named before anything is sent."""

import json
import uuid
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from .messages import Content, Digest, Options, RetryPolicy, When, Window
from .traces import add_trace_context
from .v1 import delay_queue_pb2 as pb
from .values import duration, text, wire_duration

Request = pb.ScheduleRequest


def set_due(request: Request | pb.RescheduleRequest, when: When) -> None:
    if isinstance(when, timedelta):
        request.delay.FromTimedelta(when)
    elif isinstance(when, str):
        request.when = when
    elif not isinstance(when, datetime):
        raise TypeError(
            f'the due time must be a timedelta, a datetime or text such as "15m", not {type(when).__name__}'
        )
    elif when.utcoffset() is None:
        raise ValueError("the datetime has no time zone; give it a tzinfo, or call astimezone() for local time")
    else:
        request.due_time.FromDatetime(when)


def _set_id(request: Request, value: str | None) -> None:
    if value == "":
        raise ValueError("the id is empty; leave it out to have one chosen")
    if value is not None:
        request.id = text("id", value)


def _set_body(request: Request, value: str | bytes | None) -> None:
    if value is not None and request.WhichOneof("body"):
        raise TypeError("give only one of body, text, data and json")
    if isinstance(value, str):
        request.text = value
    elif isinstance(value, bytes):
        request.data = value
    elif value is not None:
        raise TypeError(f"the body must be str or bytes, not {type(value).__name__}; give other values as json")


def _set_headers(request: Request, headers: Mapping[str, str] | None) -> None:
    for name, value in (headers or {}).items():
        request.headers[name] = text(f"the header {name!r}", value)


def _set_on_conflict(request: Request, value: str) -> None:
    if value.lower() not in ("keep", "replace", "earliest", "fail"):
        raise ValueError("on_conflict must be keep, replace, earliest or fail")
    request.on_conflict = getattr(pb, f"ON_CONFLICT_{value.upper()}")


def _set_retry(request: Request, retry: RetryPolicy | None) -> None:
    if not retry:
        return
    if not isinstance(retry, RetryPolicy):
        raise TypeError(f"retry must be a RetryPolicy, not {type(retry).__name__}")
    delays = [wire_duration("a retry delay", delay) for delay in retry.delays]
    request.retry.CopyFrom(pb.RetryPolicy(delays=delays, max_attempts=retry.max_attempts, jitter=retry.jitter))


def _set_group(request: Request, value: str) -> None:
    if not text("group", value):
        raise ValueError("the group is empty; leave it out for a message without one")
    request.group = value


def _set_tags(request: Request, tags: Sequence[str] | None) -> None:
    if isinstance(tags, str):
        raise TypeError("tags must be a collection of tags, not one string")
    request.tags.extend(tags or ())


def _set_window(request: Request, given: Window) -> None:
    if not isinstance(given, Window):
        raise TypeError(f"window must be a Window, not {type(given).__name__}")
    if isinstance(given.closed_dates, str):
        raise TypeError("closed_dates must be a collection of dates, not one string")
    hours = [given.open] if isinstance(given.open, str) else given.open
    dates = map(str, given.closed_dates)
    request.window.CopyFrom(pb.Window(time_zone=str(given.time_zone), open=hours, closed_dates=dates))


def _set_digest(request: Request, given: Digest | str) -> None:
    if not isinstance(given, Digest | str):
        raise TypeError(f"digest must be a key or a Digest, not {type(given).__name__}")
    digest = Digest(given) if isinstance(given, str) else given
    request.digest.CopyFrom(pb.Digest(key=digest.key, max_items=digest.max_items))


def _duration_setter(name: str) -> Callable[[Request, timedelta], None]:
    return lambda request, value: getattr(request, name).FromTimedelta(duration(name, value))


SETTERS: dict[str, Callable[[Request, Any], None]] = {
    "when": set_due,
    "id": _set_id,
    "body": _set_body,
    "text": _set_body,
    "data": _set_body,
    "json": lambda request, value: _set_body(request, json.dumps(value, allow_nan=False)),
    "headers": _set_headers,
    "digest": _set_digest,
    "on_conflict": _set_on_conflict,
    "retry": _set_retry,
    "group": _set_group,
    "priority": lambda request, value: setattr(request, "priority", value or 0),
    "tags": _set_tags,
    "window": _set_window,
    "count_open_time": lambda request, value: setattr(request, "count_open_time", value or False),
    **{name: _duration_setter(name) for name in ("expire_after", "jitter", "max_delay")},
}


def schedule_request(queue: str, when: When, options: Options) -> Request:
    request = Request(queue=queue, on_conflict=pb.ON_CONFLICT_KEEP)
    set_due(request, when)
    for name, value in options.items():
        if name not in SETTERS:
            raise TypeError(f"unknown option {name!r}")
        SETTERS[name](request, value)
    if "digest" in options:
        if "on_conflict" in options:
            raise TypeError("on_conflict cannot be given with digest")
        request.ClearField("on_conflict")
    if not request.id:
        # A queue that is partitioned by group needs the group at the start of the id.
        request.id = f"{request.group}/{uuid.uuid4()}" if request.group else str(uuid.uuid4())
    add_trace_context(request)
    return request


def update_request(queue: str, message_id: str, if_uid: str, content: Content) -> pb.UpdateRequest:
    given = Request()
    for name, value in content.items():
        if name not in Content.__optional_keys__:
            raise TypeError(f"unknown option {name!r}; only the body and the headers can be updated")
        SETTERS[name](given, value)
    request = pb.UpdateRequest(queue=queue, id=text("id", message_id), if_uid=if_uid, headers=given.headers)
    if form := given.WhichOneof("body"):
        setattr(request, form, getattr(given, form))
        request.update_mask.paths.append("body")
    if content.get("headers") is not None:
        request.update_mask.paths.append("headers")
    if not request.update_mask.paths:
        raise TypeError("give a body, headers or both")
    return request
