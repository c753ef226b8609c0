"""The parts of benches/run scale that measure digests and replay."""

from collections import defaultdict
from statistics import median

from .delayq import server
from .figures import print_table
from .processes import redis_server

KINDS = ("messages", "items of one key", "items of many keys", "debounces", "items with max_delay")


def digests() -> None:
    """The rates of adding items, beside those of Schedule in the same round, as medians of three rounds."""
    rates = defaultdict[str, list[float]](list)
    for _ in range(3):
        with redis_server() as redis, server(redis) as delayq:
            for line in delayq.lines("digests", "--messages", 100_000, "--groups", 5_000):
                rates[line.name].append(line.per_second)
        with redis_server() as redis, server(redis) as delayq:
            for line in delayq.lines("long-digests", "--groups", 500):
                rates[line.name].append(line.per_second)

    def cell(name: str, base: str) -> str:
        ratio = median(a / b for a, b in zip(rates[name], rates[base], strict=True))
        return f"{median(rates[name]):,.0f} ({ratio:.2f})"

    ways = ("singly", "in batches")
    print_table(["a second", *ways], ([it, *(cell(f"{it} {way}", f"messages {way}") for way in ways)] for it in KINDS))
    positions = [f"item {position}" for position in (1, 2, 999, 1000)]
    print_table(positions, [[cell(position, positions[0]) for position in positions]])


def replay() -> None:
    """Replays one group's 1,000 messages among ten thousand that are done, and among a million."""
    rows = []
    for count in (10_000, 1_000_000):
        with redis_server() as redis, server(redis) as delayq:
            before, row = redis.memory(), [f"{count:,}"]
            flags = ("--messages", count, "--groups", count // 1_000, "--streams", 0, "--duration", "1s")
            for line in delayq.lines("replay", "idle", *flags):
                if line.name == "replay one group":
                    row += [f"{(redis.memory() - before) / count:.0f}", f"{line.seconds * 1_000:.0f}"]
                elif line.name == "schedule in groups":
                    row += [f"{(redis.memory() - before) / count:.0f}"]
        rows.append(row)
    print_table(["messages", "bytes while pending", "bytes while kept", "ms to replay 1,000"], rows)
