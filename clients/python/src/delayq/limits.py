"""Checks a request against the server's limits, for a call whose caller would not hear the server's answer."""

import re

from .v1 import delay_queue_pb2 as pb


def _require(condition: object, rule: str) -> None:
    if not condition:
        raise ValueError(rule)


def check_queue(queue: str) -> None:
    _require(re.fullmatch(r"[A-Za-z0-9._:-]{1,128}", queue), "a queue's name must be 1 to 128 of A-Z a-z 0-9 . _ : -")


def check_id(message_id: str) -> None:
    _require(1 <= len(message_id.encode()) <= 256, "an id must be 1 to 256 bytes")


def check_tag(tag: str) -> None:
    _require(1 <= len(tag.encode()) <= 128, "a tag must be 1 to 128 bytes")


def check_due(request: pb.ScheduleRequest | pb.RescheduleRequest) -> None:
    _require(request.delay.ToNanoseconds() >= 0, "a delay must not be negative")


def check_content(request: pb.ScheduleRequest | pb.UpdateRequest) -> None:
    _require(len(request.data or request.text.encode()) <= 1 << 20, "a body must be at most 1 MiB")
    size = sum(len((name + value).encode()) for name, value in request.headers.items())
    _require(len(request.headers) <= 64 and size <= 16 << 10, "there can be 64 headers, with 16 KiB in all")


def check_message(request: pb.ScheduleRequest) -> None:
    check_due(request)
    check_content(request)
    if request.HasField("digest"):
        _require(1 <= len(request.digest.key.encode()) <= 200, "a digest's key must be 1 to 200 bytes")
        _require(request.digest.max_items <= 1_000, "a digest can have 1,000 items")
    _require("/" not in request.group and len(request.group.encode()) <= 128, "a group is up to 128 bytes, with no /")
    _require(-2 <= request.priority <= 2, "a priority must be from -2 to 2")
    _require(len(set(request.tags)) <= 8, "there can be 8 tags")
    for tag in request.tags:
        check_tag(tag)
