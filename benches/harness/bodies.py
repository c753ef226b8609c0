"""The message bodies that every system is given."""

import json
import os
import random
import tempfile
from pathlib import Path

COUNT = 100_000
SIZE = 100


def order(numbers: random.Random) -> bytes:
    """A JSON object of exactly SIZE bytes, with 31 random digits in it."""
    fields = {
        "order": numbers.randrange(10**9, 10**10),
        "customer": numbers.randrange(10**7, 10**8),
        "product": numbers.randrange(10**7, 10**8),
        "cents": numbers.randrange(10**4, 10**5),
        "action": "send-the-review",
    }
    return json.dumps(fields, separators=(",", ":")).encode()


_numbers = random.Random(1)
BODIES = [order(_numbers) for _ in range(COUNT)]
_folder = tempfile.TemporaryDirectory()
# The same bodies, one on each line, for the systems that run in another process.
FILE = os.environ["BODIES_FILE"] = str(Path(_folder.name) / "bodies")
FLAGS = ["--bodies", FILE]
Path(FILE).write_bytes(b"\n".join(BODIES))


def body(number: int) -> bytes:
    """The body of the message with this number."""
    return BODIES[number % COUNT]
