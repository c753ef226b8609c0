"""The parts of benches/run scale that measure backup, restore, move and erasure."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any

from .delayq import BINARY, Server, backlog, late, server
from .figures import print_table
from .processes import Redis, redis_server


def url(redis: Redis) -> str:
    """The value of --redis."""
    return f"redis://127.0.0.1:{redis.port}"


def command(*arguments: str) -> dict[str, Any]:
    """Runs delayq, and returns its result with the seconds that it took and its peak megabytes."""
    started = time.monotonic()
    with subprocess.Popen([BINARY, "--json", *arguments], stdout=subprocess.PIPE) as process:
        result: dict[str, Any] = json.loads(b"".join(process.stdout or []))
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"delayq {arguments[0]} failed")
    return result | {"seconds": time.monotonic() - started, "megabytes": usage.ru_maxrss * 1024 / 1e6}


def lateness_beside(delayq: Server, work: Callable[[], object]) -> str:
    """Measures another queue's lateness, while `work` runs again and again."""
    with ThreadPoolExecutor() as pool:
        measuring = pool.submit(delayq.bench, "lateness", "--live", "--duration", "5s")
        while not measuring.done():
            work()
    return late(measuring.result()["lateness"])


def transfer_row(size: int, file: str, *flags: str) -> list[str]:
    """Measures a backup, a restore and a move of one backlog."""
    with redis_server() as source, server(source) as delayq, backlog(delayq, size, *flags) as scheduled:
        backup = command("backup", file, "--redis", url(source))
        lateness = lateness_beside(delayq, lambda: command("backup", f"{file}.2", "--redis", url(source)))
        with redis_server() as target:
            restore = command("restore", file, "--redis", url(target))
        with redis_server() as target:
            move = command("move", "--redis", url(source), "--to", url(target))
    results = (backup, restore, move)
    if any(result["messages"] != size for result in results):
        raise RuntimeError("a message is missing")
    return [
        f"{size:,}{', packed' if flags else ''}",
        f"{scheduled.per_second:,.0f}",
        *(f"{scheduled.seconds / it['seconds']:.2f} ({it['megabytes']:.0f} MB)" for it in results),
        f"{move['closed_seconds']:.1f}",
        f"{backup['bytes'] / size:.1f}",
        lateness,
    ]


def transfer() -> None:
    """The rates of backup, restore and move, as ratios to that of scheduling the same backlog in batches."""
    cases = [(1_000_000, []), (1_000_000, ["--pack-after", "1m"]), (10_000_000, [])]
    headings = ["messages", "scheduled a second", "backup", "restore", "move", "s refused", "file bytes each"]
    with tempfile.TemporaryDirectory() as folder:
        rows = (transfer_row(size, str(Path(folder) / "backup"), *flags) for size, flags in cases)
        print_table([*headings, "lateness during a backup, p50 / p99 ms"], rows)


def erasure_row(size: int) -> list[str]:
    """Measures the erasure of one tag after another, each with ten messages."""
    with redis_server() as redis, server(redis) as delayq, backlog(delayq, size, "--tagged"):
        users = count()

        def erase() -> float:
            result = command("erase", "--yes", "--tag", f"user-{next(users)}", "--server", delayq.address)
            return float(result["seconds"] if result["messages"] == 10 else "nan")

        seconds = median(erase() for _ in range(100))
        return [f"{size:,}", f"{seconds * 1_000:.1f}", lateness_beside(delayq, erase)]


def erasure() -> None:
    """The whole command `delayq erase`, on an external Redis."""
    rows = map(erasure_row, (10_000, 1_000_000, 10_000_000))
    print_table(["messages", "ms to erase ten", "lateness meanwhile, p50 / p99 ms"], rows)
