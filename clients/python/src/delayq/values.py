"""Checks Python's values, and converts them to and from protobuf's."""

from datetime import UTC, datetime, timedelta

from google.protobuf.duration_pb2 import Duration
from google.protobuf.timestamp_pb2 import Timestamp

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def duration(name: str, value: timedelta) -> timedelta:
    if not isinstance(value, timedelta):
        raise TypeError(f"{name} must be a timedelta, not {type(value).__name__}")
    return value


def text(name: str, value: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {type(value).__name__}")
    return value


def wire_duration(name: str, value: timedelta) -> Duration:
    """Older versions of protobuf take no timedelta in a constructor."""
    converted = Duration()
    converted.FromTimedelta(duration(name, value))
    return converted


def wire_time(name: str, value: datetime) -> Timestamp:
    if not isinstance(value, datetime) or value.utcoffset() is None:
        raise TypeError(f"{name} must be a datetime with a time zone")
    converted = Timestamp()
    converted.FromDatetime(value)
    return converted


def instant(time: Timestamp) -> datetime:
    """It is several times as fast as `ToDatetime`."""
    return EPOCH + timedelta(0, time.seconds, time.nanos // 1_000)
