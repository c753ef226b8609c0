"""The client and worker for delayq. `delayq.aio` has the asyncio forms, and `delayq.v1` the generated code."""

from .client import Client
from .errors import Error, GiveUp, Postpone, Retry
from .messages import (
    CancelledByTag,
    CancelOutcome,
    Digest,
    Item,
    Job,
    Message,
    NewMessage,
    RetryPolicy,
    Scheduled,
    Window,
)
from .outbox import Outbox
from .thread_worker import Worker

__all__ = [
    "CancelOutcome",
    "CancelledByTag",
    "Client",
    "Digest",
    "Error",
    "GiveUp",
    "Item",
    "Job",
    "Message",
    "NewMessage",
    "Outbox",
    "Postpone",
    "Retry",
    "RetryPolicy",
    "Scheduled",
    "Window",
    "Worker",
]
