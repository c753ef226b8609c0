"""Measured figures, and tables of their medians."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

MESSAGES = 100_000
RATE = 1_000
SECONDS = 10

# The same as in `delayq bench`.
PERCENTILES = [1, 10, 25, 50, 75, 90, 95, 98, 99, 99.5, 99.8, 99.9, 99.99, 100]


@dataclass
class Figures:
    """What one system reached in one round."""

    numbers: dict[str, float] = field(default_factory=dict)
    # Percentile to milliseconds.
    lateness: dict[float, float] = field(default_factory=dict)

    def set_lateness(self, millis: Sequence[float]) -> None:
        """Keeps the percentiles of every message's lateness."""
        ordered = sorted(millis)
        self.lateness = {p: ordered[min(len(ordered) - 1, int(len(ordered) * p / 100))] for p in PERCENTILES}
        self.numbers["early"] = sum(late < 0 for late in ordered)


def medians(rounds: Sequence[Figures]) -> Figures:
    """Takes each figure's median by itself."""
    return Figures(
        {name: statistics.median(one.numbers[name] for one in rounds) for name in rounds[0].numbers},
        {p: statistics.median(one.lateness[p] for one in rounds) for p in rounds[0].lateness},
    )


def message_id(number: int) -> str:
    """The same ids as in `delayq bench`."""
    return f"order-{number:010}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints Markdown."""
    print("\n| " + " | ".join(headings) + " |\n|" + "---|" * len(headings))
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
