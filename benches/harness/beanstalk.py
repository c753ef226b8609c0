"""beanstalkd with its binlog flushed every second, and every command pipelined."""

import re
import socket
import time

from . import bodies
from .figures import MESSAGES, RATE, SECONDS, Figures, message_id
from .processes import connect, free_port, running

RESERVED = re.compile(rb"RESERVED (\d+) \d+\r\norder-(\d{10})")
# How many jobs are reserved at once. beanstalkd scans the reserved jobs for deadlines, so more is slower.
WINDOW = 200


def put(number: int, delay: int) -> bytes:
    """A put command. beanstalkd chooses its own job ids, so our id goes at the start of the body."""
    body = message_id(number).encode() + bodies.body(number)
    return b"put 0 %d 60 %d\r\n%b\r\n" % (delay, len(body), body)


def exchange(connection: socket.socket, commands: bytes, lines: int) -> bytes:
    """Sends commands, and reads `lines` lines of replies."""
    connection.sendall(commands)
    replies = b""
    while replies.count(b"\n") < lines:
        replies += connection.recv(1 << 20)
    return replies


def throughput(port: int, figures: Figures) -> None:
    """Measures how fast beanstalkd is filled and drained."""
    connection = connect(port)
    batches = [b"".join(put(n, 1) for n in range(start, start + 1000)) for start in range(0, MESSAGES, 1000)]
    started = time.perf_counter()
    inserted = sum(exchange(connection, batch, 1000).count(b"INSERTED") for batch in batches)
    figures.numbers["batch"] = MESSAGES / (time.perf_counter() - started)

    time.sleep(1.1)
    deletes: list[bytes] = []
    started, deleted = time.perf_counter(), 0
    for _ in range(MESSAGES // WINDOW):
        replies = exchange(connection, b"".join(deletes) + b"reserve\r\n" * WINDOW, len(deletes) + 2 * WINDOW)
        deleted += replies.count(b"DELETED")
        deletes = [b"delete %b\r\n" % job for job, _ in RESERVED.findall(replies)]
    deleted += exchange(connection, b"".join(deletes), len(deletes)).count(b"DELETED")
    figures.numbers["drain"] = MESSAGES / (time.perf_counter() - started)
    if not inserted == deleted == MESSAGES:
        raise RuntimeError(f"beanstalkd took {inserted} and gave {deleted}")


def lateness(port: int, figures: Figures) -> None:
    """Measures lateness. Delays are whole seconds, so the puts are paced, and all end before the first is due."""
    count, producer, consumer = RATE * SECONDS, connect(port), connect(port)
    started, due, late = time.perf_counter(), [], []
    for number in range(count):
        command = put(number, SECONDS + 1)
        time.sleep(max(0, started + number / RATE - time.perf_counter()))
        due.append(time.perf_counter() + SECONDS + 1)
        exchange(producer, command, 1)
    delete = b""
    for _ in range(count):
        replies = exchange(consumer, delete + b"reserve\r\n", 3 if delete else 2)
        arrived = time.perf_counter()
        job, number = RESERVED.findall(replies)[0]
        late.append((arrived - due[int(number)]) * 1e3)
        delete = b"delete %b\r\n" % job
    figures.set_lateness(late)


def measure() -> Figures:
    """One round of the comparison."""
    port, figures = free_port(), Figures()
    with running(["beanstalkd", "-l", "127.0.0.1", "-p", str(port), "-b", ".", "-f", "1000"]):
        throughput(port, figures)
        lateness(port, figures)
    return figures
