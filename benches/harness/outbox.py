"""Measures the outbox and its relay on PostgreSQL, beside graphile-worker."""

import argparse
import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from statistics import median
from typing import Any

from . import bodies
from .delayq import BINARY, Server, server
from .figures import RATE, SECONDS, Figures, print_table
from .postgres import postgres_server
from .processes import keep_cores_busy, redis_server, running

TRANSACTIONS = 15_000
# A relay reads no further once a million rows are waiting.
WAITING_ROWS = 900_000


@dataclass
class Shop:
    """A database with an outbox, and a delayq server."""

    url: str
    delayq: Server

    def sql(self, statement: str) -> str:
        """Returns what psql prints."""
        return subprocess.check_output(["psql", "-XqtA", "-c", statement, self.url], text=True).strip()

    def node(self, *arguments: str | int) -> dict[str, Any]:
        """Runs a program of graphile/, and returns its JSON."""
        command = ["node", f"graphile/{arguments[0]}", *map(str, arguments[1:])]
        return dict(json.loads(subprocess.check_output(command, env=os.environ | {"DATABASE_URL": self.url})))

    @contextmanager
    def relay(self) -> Iterator[Server]:
        """Runs a relay until the block has ended and the table is empty."""
        command = [BINARY, "outbox", "run", "--database", self.url, "--server", self.delayq.address]
        with running(["env", "RUST_LOG=warn", *command]) as process:
            yield Server("", process.pid)
            self.wait_until_empty()

    def wait_until_empty(self) -> None:
        """It looks from the end, where there are no deleted rows to pass."""
        while self.sql("SELECT max(seq) FROM delayq_outbox"):
            time.sleep(0.2)


@contextmanager
def shop() -> Iterator[Shop]:
    """Starts everything but the relay."""
    with postgres_server() as url, redis_server() as redis, server(redis) as delayq:
        subprocess.check_output([BINARY, "outbox", "init", "--database", url])
        yield Shop(url, delayq)


def transactions(rounds: int) -> list[str]:
    """The relay runs meanwhile, on the same cores. graphile-worker has no worker."""
    ours, theirs = [], []
    for _ in range(rounds):
        with shop() as it:
            with it.relay():
                ours.append(TRANSACTIONS / it.node("outbox.js", "delayq", TRANSACTIONS)["seconds"])
            theirs.append(TRANSACTIONS / it.node("outbox.js", "graphile", TRANSACTIONS)["seconds"])
    return ["transactions a second", f"{median(ours):,.0f}", f"{median(theirs):,.0f}"]


def insert(it: Shop, queue: str, rows: int) -> None:
    """Adds rows that each schedule one message."""
    body = bodies.body(0).decode()
    request = f"json_build_object('queue', '{queue}', 'id', 'order-' || 1e9 + n, 'when', '1h', 'text', '{body}')"
    # Each row has a time of its own, as after an outage.
    select = f"SELECT 'Schedule', {request}, now() - ({rows} - n) * interval '1 ms' FROM generate_series(1, {rows}) n"
    it.sql(f"INSERT INTO delayq_outbox (method, request, created_at) {select}")


def drain(it: Shop, rows: int) -> str:
    """Returns the rate, and the relay's peak memory."""
    insert(it, "backlog", rows)
    started = time.monotonic()
    with it.relay() as relay:
        it.wait_until_empty()
        result = f"{rows / (time.monotonic() - started):,.0f} a second, in {relay.megabytes('VmHWM'):.0f} MB"
    stored = it.delayq.count("backlog", "scheduled")
    if stored != rows:
        raise RuntimeError(f"{stored} of {rows} rows were stored")
    return result


def waiting(it: Shop, rows: int) -> str:
    """Returns the relay's peak memory once it has read past the rows of a full queue."""
    it.delayq.cli("queue", "create", "full", "--capacity", "1")
    insert(it, "full", rows)
    insert(it, "other", 1)
    last = it.sql("SELECT max(seq) FROM delayq_outbox")
    with it.relay() as relay:
        while it.sql("SELECT max(seq) FROM delayq_outbox") == last:
            time.sleep(0.2)
        megabytes = relay.megabytes("VmHWM")
        it.delayq.cli("queue", "update", "full", "--capacity", "0")
    return f"{megabytes:.0f} MB"


def latency(it: Shop) -> str:
    """Returns the milliseconds from just before each COMMIT until Redis accepted its message."""
    with it.relay():
        committed = it.node("outbox.js", "delayq", RATE * SECONDS, RATE)["committedAt"]
    messages = map(json.loads, it.delayq.cli("export", "timers").splitlines())
    stored = {one["id"]: datetime.fromisoformat(one["create_time"]).timestamp() * 1e3 for one in messages}
    figures = Figures()
    figures.set_lateness([stored[order] - at for order, at in committed.items()])
    return f"{figures.lateness[50]:.0f} / {figures.lateness[99]:.0f}"


def idle_queries(it: Shop) -> str:
    """Each of an idle relay's queries is one transaction."""
    query = "SELECT sum(xact_commit) FROM pg_stat_database"
    with it.relay():
        time.sleep(2)
        before = int(it.sql(query))
        time.sleep(SECONDS)
        return f"{(int(it.sql(query)) - before) / SECONDS:.0f}"


def cases(rounds: int, rows: int) -> Iterator[list[str]]:
    """Yields the rows of the table."""
    yield transactions(rounds)
    with shop() as it:
        yield ["queries a second while idle", idle_queries(it), ""]
        yield ["from commit to stored, p50 / p99, ms", latency(it), ""]
        theirs = it.node("run.js", 100_000, RATE, 1)["numbers"]["drain"]
        yield ["draining 100,000", drain(it, 100_000), f"{theirs:,.0f} a second"]
    with shop() as it:
        yield [f"draining {rows:,}", drain(it, rows), ""]
    with shop() as it:
        yield [f"with {WAITING_ROWS:,} rows waiting", waiting(it, WAITING_ROWS), ""]
    snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_sleep(3600)"
    with shop() as it, running(["psql", "-Xq", "-c", snapshot, it.url]):
        yield [f"draining {rows:,} beside a long transaction", drain(it, rows), ""]
        yield ["from commit to stored after that", latency(it), ""]
        it.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")


def main() -> None:
    """Only the transactions are measured in several rounds."""
    parser = argparse.ArgumentParser(prog="benches/run outbox", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    print_table(["", "delayq", "graphile-worker"], cases(max(options.rounds, 1), options.rows))


if __name__ == "__main__":
    with keep_cores_busy():
        main()
