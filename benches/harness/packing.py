"""The parts of benches/run scale that measure packing."""

import json
import shutil
import tempfile
import time
from collections import defaultdict
from statistics import median

from . import bodies
from .delayq import Measurement, backlog, late, server
from .figures import print_table
from .processes import SLOW_LOG, Redis, redis_server

JSON = bodies.FLAGS
PACKED = ["--pack-after", "1m"]
FORGETS = ["--allow-data-loss"]
CALLS = ["get", "conflicting schedule", "cancel in the backlog", "reschedule"]


def packed_memory() -> None:
    """All of Redis's memory for each of a million far-off messages."""
    count, rows = 1_000_000, []
    cases = {
        "JSON, not packed": [*JSON, "--fixed-delay"],
        "JSON, one delay": [*JSON, *PACKED, "--fixed-delay"],
        "JSON, random delays": [*JSON, *PACKED],
        "random bytes, one delay": [*PACKED, "--fixed-delay"],
        "random bytes, random delays": PACKED,
    }
    for name, flags in cases.items():
        with redis_server() as redis, server(redis) as delayq:
            for line in delayq.lines("idle", "--streams", 0, "--duration", "6s", "--backlog", count, *flags):
                if line.name == "backlog":
                    # Redis shrinks emptied hash tables in the background.
                    time.sleep(4)
                    rows.append([name, f"{redis.memory() / count:.0f}", f"{line.per_second:,.0f}"])
    print_table(["a million messages", "Redis bytes each", "stored a second"], rows)


def packed_calls() -> None:
    """The time of calls by id, as medians of three rounds on the small backlog, and from one on the large."""
    rows = []
    for pending, concurrency, calls in ((100_000, 1, 2_000), (100_000, 64, 10_000), (10_000_000, 64, 20_000)):
        micros = defaultdict[tuple[str, bool], list[float]](list)
        flags = ["--backlog", pending, "--messages", calls, "--concurrency", concurrency, "--fixed-delay"]
        for is_packed in (False, True) * (3 if pending < 1e6 else 1):
            with redis_server() as redis, server(redis) as delayq:
                for line in delayq.lines("by-id", *map(str, flags), *JSON, *(PACKED if is_packed else [])):
                    micros[line.name, is_packed].append(1e6 / line.per_second)
        pairs = [[median(micros[name, packed]) for packed in (False, True)] for name in CALLS]
        rows.append([f"{pending:,}", str(concurrency), *(f"{b:.0f} / {a:.0f} = {b / a:.1f}" for a, b in pairs)])
    print_table(["pending", "calls at once", *(f"{name}, µs packed / not" for name in CALLS)], rows)


def packed_lateness() -> None:
    """Lateness of messages that were packed, and of the same load without packing, as medians of three rounds."""
    loads = {
        "lateness": ["--rate", "20000", "--duration", "60s"],
        "burst": ["--messages", "1000000"],
    }
    rows = []
    for name, load in loads.items():
        rounds = defaultdict[bool, list[Measurement]](list)
        for is_packed in (False, True) * 3:
            with redis_server() as redis, server(redis) as delayq:
                rounds[is_packed].append(delayq.bench(name, *load, *JSON, *(PACKED if is_packed else []))[name])
        rows.append([name, late(*rounds[False]), late(*rounds[True])])
    print_table(["p50 / p99 ms", "never packed", "packed"], rows)


def unpacking() -> None:
    """How fast Redis unpacks with nothing else to do, and how fast messages drain that are due and still packed."""
    count = 1_000_000
    with redis_server() as redis, server(redis) as delayq, backlog(delayq, count, *PACKED, "--fixed-delay"):
        queue = json.loads(delayq.cli("queue", "list", "--json"))["name"]
        delayq.cli("queue", "update", queue, "--pack-after", "0s")
        started = time.monotonic()
        while delayq.count(queue, "packed"):
            time.sleep(0.5)
        alone = count / (time.monotonic() - started)
    with redis_server() as redis, server(redis) as delayq:
        burst = delayq.bench("burst", "--messages", 2 * count, *JSON, *PACKED)["burst"]
    # A partition unpacks at most a million ahead of time, so the second half was still packed when it fell due.
    due = count / (burst.seconds - burst.millis[50] / 1e3)
    print_table(["unpacked a second", "unpacked and drained a second"], [[f"{alone:,.0f}", f"{due:,.0f}"]])


def slow_scripts(append_only: str) -> list[str]:
    """Counts the scripts that Redis runs while ten million messages are scheduled, packed, unpacked and delivered."""
    with redis_server(*SLOW_LOG, "--appendonly", append_only) as redis, server(redis, flags=FORGETS) as delayq:
        delayq.bench("lateness", "--rate", 100_000, "--duration", "100s", *JSON, *PACKED)
        slow = redis.slowest_micros() or [3000]
        return [f"{redis.calls('evalsha'):,}", str(sum(micros > 10_000 for micros in slow)), f"{slow[-1] / 1000:.1f}"]


def packed_scripts() -> None:
    """The longest script. A virtual machine can pause while its disk is flushed, so one run has no such flushes."""
    rows = [[append_only, *slow_scripts(append_only)] for append_only in ("yes", "no")]
    print_table(["appendonly", "scripts", "over 10 ms", "longest, ms"], rows)


def seconds_to_load(folder: str) -> float:
    """Starts Redis on the snapshot in `folder`, and waits until it serves."""
    started = time.monotonic()
    with redis_server("--dir", folder, "--appendonly", "no") as redis:
        while redis.info("loading"):
            time.sleep(0.1)
        return time.monotonic() - started


def until_saved(redis: Redis) -> None:
    """Waits for the snapshot that BGSAVE has begun."""
    while redis.info("rdb_bgsave_in_progress"):
        time.sleep(1)


def hundred_million(count: int = 100_000_000) -> None:
    """One queue with 100 million packed messages. It needs 20 GB of memory, and runs only when it is named."""
    folder, rows = tempfile.mkdtemp(), []
    beside: list[Measurement] = []
    try:
        # The benchmarks never rewrite the append-only file, so it would take tens of gigabytes.
        with redis_server("--dir", folder, "--appendonly", "no") as redis, server(redis, flags=FORGETS) as delayq:
            flags = ["--backlog", str(count), "--fixed-delay", "--streams", "0", *JSON, *PACKED]
            with delayq.started("by-id", "idle", "--duration", "120s", *flags) as lines:
                time.sleep(count / 100_000)  # The fill is well under way by then.
                beside.append(delayq.bench("lateness", *JSON)["lateness"])
                for line in lines:
                    if line.name == "backlog":
                        rows += [["stored a second", f"{line.per_second:,.0f}"]]
                        rows += [["Redis bytes for each", f"{redis.memory() / count:.1f}"]]
                        rows += [["Redis's resident memory, GB", f"{redis.info('used_memory_rss') / 1e9:.1f}"]]
                    elif line.name in CALLS:
                        rows.append([f"{line.name}: µs; p50 / p99 ms", f"{1e6 / line.per_second:.0f}; {late(line)}"])
                    elif line.name == "subscribe":
                        beside.append(delayq.bench("lateness", *JSON)["lateness"])
                        redis.call("BGSAVE")
                        until_saved(redis)
            rows += [["another queue's lateness during the fill, p50 / p99 ms", late(beside[0])]]
            rows += [["the same, afterwards", late(beside[1])]]
            rows += [["server's peak MB", f"{delayq.megabytes('VmHWM'):.0f}"]]
        rows.append(["seconds for Redis to restart", f"{seconds_to_load(folder):.0f}"])
    finally:
        shutil.rmtree(folder)
        print_table(["100 million pending", ""], rows)
