"""Measures delayq alone: under load, with large backlogs, in a burst, idle, on a cluster, and with groups."""

import argparse
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from statistics import median

from . import digests, groups, history, packing, transfer
from .delayq import Measurement, Server, late, server
from .figures import print_table
from .processes import SLOW_LOG, Redis, free_port, keep_cores_busy, redis_server


def load() -> None:
    """Lateness in harder conditions than those of the comparison."""
    with redis_server() as redis, server(redis) as delayq:
        busy = delayq.bench("lateness", "--live", "--rate", 20_000)["lateness"]
        plain, copied = delayq.bench("lateness", "fan-out").values()
        limits = [
            (rate, delayq.bench("rate-limit", "--rate", rate, "--messages", 1_000_000)["rate limit"].per_second)
            for rate in (1_000, 20_000)
        ]
    with server(None) as delayq:
        durable = delayq.bench("batch", "single", "lateness")
    rows = [
        ["20,000 due a second, producers running", late(busy)],
        ["1,000 due a second", late(plain)],
        ["the same, through a fan-out to three queues", late(copied)],
        ["1,000 due a second, its own Redis with `appendfsync always`", late(durable.pop("lateness"))],
    ]
    print_table(["load", "lateness p50 / p99 ms"], rows)
    print_table(["rate limit", "reached over 10 s"], ([f"{rate:,}/s", f"{got:,.0f}/s"] for rate, got in limits))
    print_table(["`appendfsync always`", "a second"], ([it.name, f"{it.per_second:,.0f}"] for it in durable.values()))


def backlog() -> None:
    """What a backlog does to the cost of everything else: the medians of three rounds."""
    rows = []
    for pending in (10_000, 1_000_000, 10_000_000):
        with redis_server() as redis, server(redis) as delayq:
            before, each, rounds = redis.memory(), 0.0, defaultdict[str, list[Measurement]](list)
            for line in delayq.lines(*["lateness", "cancel"] * 3, "--backlog", pending):
                if line.name == "backlog":
                    each = (redis.memory() - before) / pending
                rounds[line.name].append(line)
            rates = [median(line.per_second for line in rounds[name]) for name in ("schedule far ahead", "cancel")]
            row = [f"{pending:,}", f"{each:.0f}", late(*rounds["lateness"])]
            rows.append([*row, *(f"{1e6 / rate:.1f}" for rate in rates), f"{delayq.megabytes('VmHWM'):.0f}"])
    headings = ["pending", "Redis bytes each", "lateness p50 / p99 ms", "Schedule µs", "Cancel µs", "server's peak MB"]
    print_table(headings, rows)


def burst() -> None:
    """A million messages due at one instant."""
    with redis_server(*SLOW_LOG) as redis, server(redis) as delayq:
        lines = delayq.bench("burst", "--messages", 1_000_000)
        slow = redis.slowest_micros() or [3000]
        row = [
            f"{lines['burst'].seconds:.1f}",
            late(lines["quiet beside it"]),
            f"{slow[-1] / 1000:.1f}",
            f"{delayq.megabytes('VmHWM'):.0f}",
        ]
    print_table(["drain s", "quiet queue's lateness p50 / p99 ms", "longest script ms", "server's peak MB"], [row])


WAITING_COST = ["server MB", "server CPU, % of a core", "Redis commands a second, those in scripts too"]


def waiting_cost(redis: Redis, delayq: Server, seconds: int) -> list[str]:
    """Measures memory, CPU and Redis commands while the server is idle for `seconds`."""
    cpu, commands = delayq.cpu_seconds(), redis.info("total_commands_processed")
    time.sleep(seconds)
    return [
        f"{delayq.megabytes('VmRSS'):.0f}",
        f"{100 * (delayq.cpu_seconds() - cpu) / seconds:.1f}",
        f"{(redis.info('total_commands_processed') - commands) / seconds:.0f}",
    ]


def idle() -> None:
    """10,000 streams on 1,000 empty queues, for long enough to include the server's periodic fallback poll."""
    seconds = 60
    with redis_server() as redis, server(redis) as delayq:
        for _ in delayq.lines("idle", "--duration", f"{seconds + 10}s"):
            time.sleep(5)
            row = waiting_cost(redis, delayq, seconds)
    print_table(WAITING_COST, [row])


def recurring() -> None:
    """100,000 schedules whose first tick is a day away."""
    seconds, count = 60, 100_000
    with redis_server() as redis, server(redis) as delayq:
        before = redis.memory()
        for line in delayq.lines("idle", "--streams", 0, "--schedules", count, "--duration", f"{seconds + 10}s"):
            if line.name == "put schedules":
                time.sleep(5)
                row = [f"{(redis.memory() - before) / count:.0f}", *waiting_cost(redis, delayq, seconds)]
    print_table(["Redis bytes a schedule", *WAITING_COST], [row])


def closed_window() -> None:
    """A million overdue messages behind a closed window, beside an empty queue."""
    rows, seconds = [], 30
    for count in (0, 1_000_000):
        with redis_server() as redis, server(redis) as delayq:
            before, row = redis.memory(), [f"{count:,}"]
            flags = ["--streams", 0, "--duration", f"{seconds + 5}s", "--backlog", count, "--behind-window"]
            for line in delayq.lines("idle", "lateness", *map(str, flags)):
                if line.name == "subscribe":
                    time.sleep(2)
                    row += [f"{(redis.memory() - before) / count:.0f}" if count else ""]
                    row += waiting_cost(redis, delayq, seconds)[2:]
                elif line.name == "lateness":
                    rows.append([*row, late(line)])
    print_table(["behind the window", "Redis bytes each", WAITING_COST[2], "lateness p50 / p99 ms"], rows)


def cpu_seconds(redis: Redis) -> float:
    """The processor time of the thread that runs commands."""
    return redis.info("used_cpu_user_main_thread") + redis.info("used_cpu_sys_main_thread")


def shards() -> None:
    """How Redis's work on one queue of 12 partitions divides over a cluster."""
    messages, rows = 500_000, []
    for count in (1, 3):
        with ExitStack() as stack:
            nodes = [
                stack.enter_context(redis_server("--cluster-enabled", "yes", "--cluster-port", str(free_port())))
                for _ in range(count)
            ]
            if count == 1:
                nodes[0].call("CLUSTER", "ADDSLOTSRANGE", 0, 16_383)
            else:
                addresses = [f"127.0.0.1:{node.port}" for node in nodes]
                subprocess.check_output(["redis-cli", "--cluster", "create", *addresses, "--cluster-yes"], timeout=60)
            while any(b"cluster_state:ok" not in str(node.call("CLUSTER", "INFO")).encode() for node in nodes):
                time.sleep(0.1)
            with server(nodes[0], "redis+cluster") as delayq:
                before = [cpu_seconds(node) for node in nodes]
                delayq.bench("batch", "--messages", messages, "--partitions", 12)
                used = [(cpu_seconds(node) - was) / messages * 1e6 for node, was in zip(nodes, before, strict=True)]
        rows.append([str(count), ", ".join(f"{one:.1f}" for one in used), f"{sum(used):.1f}"])
    print_table(["shards", "µs of each shard for one message, scheduled and drained", "in all"], rows)


PLAIN = (load, backlog, burst, idle, recurring, closed_window, shards)
GROUPED = (groups.neighbours, groups.ordered, groups.many_groups, groups.tags)
OPERATIONS = (history.history, history.find, digests.digests, digests.replay, transfer.transfer, transfer.erasure)
PACKING = (
    packing.packed_memory,
    packing.packed_calls,
    packing.packed_lateness,
    packing.unpacking,
    packing.packed_scripts,
)
USUAL: dict[str, Callable[[], None]] = {part.__name__: part for part in (*PLAIN, *GROUPED, *OPERATIONS, *PACKING)}
PARTS = USUAL | {"hundred_million": packing.hundred_million}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="benches/run scale", description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append")
    with keep_cores_busy():
        for name in parser.parse_args().only or USUAL:
            PARTS[name]()
