"""Messages in Python's own types."""

import enum
import json
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Any, Generic, Literal, TypedDict, TypeVar
from zoneinfo import ZoneInfo

from .errors import Postpone
from .v1 import delay_queue_pb2 as pb
from .values import instant

When = timedelta | datetime | str
"""A delay, an instant with a time zone, or text such as "15m"."""


@dataclass(frozen=True)
class RetryPolicy:
    """The waits between attempts. By default there is one attempt more than there are waits."""

    delays: Sequence[timedelta] = ()
    max_attempts: int = 0
    jitter: float | None = None


@dataclass(frozen=True)
class Window:
    """The hours in which a message may be delivered, such as `Window("Europe/Berlin", ["Mon-Fri 09:00-17:00"])`."""

    time_zone: str | ZoneInfo
    open: str | Sequence[str]
    closed_dates: Sequence[date | str] = ()


@dataclass(frozen=True)
class Digest:
    """Makes a message an item of the key's digest, which falls due at once when it has `max_items`."""

    key: str
    max_items: int = 100


class Content(TypedDict, total=False):
    """A message's body and headers. Give at most one of `body`, `text`, `data` and `json`."""

    body: str | bytes
    text: str
    data: bytes
    json: Any
    headers: Mapping[str, str]


class Options(Content, total=False):
    """What can be set on a message. A `digest` that is only text is its key."""

    id: str
    digest: Digest | str
    on_conflict: Literal["keep", "replace", "earliest", "fail"]
    retry: RetryPolicy
    expire_after: timedelta
    jitter: timedelta
    group: str
    priority: int
    tags: Sequence[str]
    window: Window
    count_open_time: bool
    max_delay: timedelta


class NewMessage(Options):
    """One message of `schedule_all`."""

    when: When


@dataclass(frozen=True)
class Scheduled:
    """With the outcome "kept", the id was taken and nothing was stored. `due_time` is then the older message's.

    For an item, the other fields are those of its digest.
    """

    id: str
    due_time: datetime
    outcome: Literal["created", "kept", "replaced", "appended"]
    uid: str = ""


class CancelOutcome(enum.Enum):
    """Only CANCELLED means that no worker has seen the message."""

    CANCELLED = pb.CANCEL_OUTCOME_CANCELLED
    INTERRUPTED = pb.CANCEL_OUTCOME_INTERRUPTED
    ALREADY_DONE = pb.CANCEL_OUTCOME_ALREADY_DONE
    NOT_FOUND = pb.CANCEL_OUTCOME_NOT_FOUND


@dataclass
class CancelledByTag:
    """`interrupted` counts those that a worker may have seen. Up to 1,000 of them are listed, as (queue, id)."""

    cancelled: int = 0
    interrupted: int = 0
    interrupted_messages: list[tuple[str, str]] = field(default_factory=list)


P = TypeVar("P", pb.Message, pb.Item)


@dataclass(repr=False)
class _WithContent(Generic[P]):
    proto: P

    @property
    def id(self) -> str:
        return self.proto.id

    @property
    def data(self) -> bytes:
        """The body as bytes, however it was sent."""
        return self.proto.data or self.proto.text.encode()

    @property
    def text(self) -> str:
        """The body as text, however it was sent."""
        return self.proto.text or self.proto.data.decode()

    def json(self) -> Any:  # noqa: ANN401
        return json.loads(self.text)

    @property
    def headers(self) -> Mapping[str, str]:
        return dict(self.proto.headers)

    @property
    def create_time(self) -> datetime:
        return instant(self.proto.create_time)


class Item(_WithContent[pb.Item]):
    """One of the things that a digest has collected."""

    def __repr__(self) -> str:
        return f"<Item {self.id!r}>"


class Message(_WithContent[pb.Message]):
    """A stored message. `proto` has all its fields."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id!r} in {self.queue}: {self.state}, attempt {self.attempt}>"

    @property
    def queue(self) -> str:
        return self.proto.queue

    @property
    def uid(self) -> str:
        """It differs for each use of the id, and stays the same through retries."""
        return self.proto.uid

    @property
    def digest_key(self) -> str:
        return self.proto.digest_key

    @property
    def items(self) -> list[Item]:
        """If it is a digest, what it has collected, in order."""
        return [Item(item) for item in self.proto.items]

    @property
    def group(self) -> str:
        return self.proto.group

    @property
    def priority(self) -> int:
        return self.proto.priority

    @property
    def tags(self) -> list[str]:
        return list(self.proto.tags)

    @property
    def due_time(self) -> datetime:
        return instant(self.proto.due_time)

    @property
    def remaining(self) -> timedelta | None:
        """While it is held, how long after `resume` it will be due."""
        return self.proto.remaining.ToTimedelta() if self.proto.HasField("remaining") else None

    @property
    def attempt(self) -> int:
        return self.proto.attempt

    @property
    def last_error(self) -> str:
        return self.proto.last_error

    @property
    def state(self) -> str:
        """One of "scheduled", "leased", "dead", "held", "done" and "cancelled"."""
        return pb.State.Name(self.proto.state).removeprefix("STATE_").lower()


class Job(Message):
    """A message that a handler is working on."""

    @property
    def cancelled(self) -> threading.Event:
        """Set when the message is cancelled, replaced or purged, or its lease is lost."""
        # Few handlers ask for it, and an event takes longer to make than the rest of a job.
        event: threading.Event = vars(self).get("_event") or vars(self).setdefault("_event", threading.Event())
        return event

    def raise_if_cancelled(self) -> None:
        """Ends a handler that has been told to stop."""
        if self.cancelled.is_set():
            raise Postpone(timedelta(0))
