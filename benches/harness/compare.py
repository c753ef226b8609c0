"""Runs delayq and its peers in turn, and prints the medians against the targets."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from . import beanstalk, delayq, plot, zset
from .figures import MESSAGES, RATE, SECONDS, Figures, medians, print_table
from .postgres import postgres_server
from .processes import keep_cores_busy, redis_server, stolen_seconds

HERE = Path(__file__).parent.parent
MAX_STEAL_SHARE = 0.05
COLUMNS = {
    "batch": "schedule in batches /s",
    "single": "single calls /s",
    "drain": "drain /s",
    "single acks": "drain, single acks /s",
    "memory": "Redis bytes a message",
    "early": "early",
}


def in_node(script: str, variables: dict[str, str]) -> Figures:
    """Runs one round of a peer's load, and reads its figures."""
    command = ["node", str(HERE / script), *map(str, [MESSAGES, RATE, SECONDS])]
    result = json.loads(subprocess.check_output(command, env=os.environ | variables, timeout=600))
    figures = Figures(result["numbers"])
    figures.set_lateness(result["lateness"])
    return figures


def bullmq(hz: int) -> Figures:
    """One round of BullMQ. Redis's `hz` decides how promptly its blocking reads time out."""
    with redis_server("--hz", str(hz)) as redis:
        return in_node("bullmq/run.js", {"REDIS_PORT": str(redis.port)})


def graphile_worker() -> Figures:
    """One round of graphile-worker."""
    with postgres_server() as url:
        return in_node("graphile/run.js", {"DATABASE_URL": url})


FAR_AWAY = "delayq, 20 ms from Redis"
SYSTEMS: dict[str, Callable[[], Figures]] = {
    "delayq": delayq.measure,
    "BullMQ": lambda: bullmq(10),
    "BullMQ, hz 500": lambda: bullmq(500),
    "beanstalkd": beanstalk.measure,
    "graphile-worker": graphile_worker,
    "polling loop": zset.polling,
    "bare sorted set": zset.bare,
    FAR_AWAY: delayq.measure_far_away,
}


def print_targets(results: dict[str, Figures]) -> None:
    """delayq's figure divided by the peer's, taking BullMQ at its better setting each time."""
    ours, bullmq_runs = results["delayq"], [results["BullMQ"], results["BullMQ, hz 500"]]
    best = {name: max(one.numbers[name] for one in bullmq_runs) for name in ("batch", "single", "drain")}
    beanstalkd = results["beanstalkd"].numbers
    at_least = [
        ("batches, to BullMQ", ours.numbers["batch"] / best["batch"], 10),
        ("batches, to beanstalkd", ours.numbers["batch"] / beanstalkd["batch"], 1),
        ("single calls, to BullMQ", ours.numbers["single"] / best["single"], 2.2),
        ("drain, to BullMQ", ours.numbers["drain"] / best["drain"], 18),
        ("drain with single acks, to BullMQ's drain", ours.numbers["single acks"] / best["drain"], 4),
        ("drain, to beanstalkd", ours.numbers["drain"] / beanstalkd["drain"], 2),
    ]
    at_most = [
        ("lateness p50, to a bare set", ours.lateness[50] / results["bare sorted set"].lateness[50], 2.5),
        ("lateness p50 with 20 ms to Redis, in ms", results[FAR_AWAY].lateness[50], 13),
        ("lateness p99, to BullMQ", ours.lateness[99] / min(one.lateness[99] for one in bullmq_runs), 0.5),
        ("memory, to BullMQ", ours.numbers["memory"] / min(one.numbers["memory"] for one in bullmq_runs), 0.45),
    ]
    rows = [(name, ratio, f"at least {bound}", ratio >= bound) for name, ratio, bound in at_least]
    rows += [(name, ratio, f"at most {bound}", ratio <= bound) for name, ratio, bound in at_most]
    print_table(
        ["ratio", "measured", "target", ""],
        ([name, f"{ratio:.2f}", target, "met" if met else "missed"] for name, ratio, target, met in rows),
    )


def measure_with_retries(label: str, measure: Callable[[], Figures], tries: int) -> Figures:
    """Repeats a run that lost CPU time to the host. The try with the least steal counts, whatever its figures."""
    results: list[tuple[float, Figures]] = []
    while not results or (results[-1][0] > MAX_STEAL_SHARE and len(results) < tries):
        started, stolen = time.monotonic(), stolen_seconds()
        figures = measure()
        share = (stolen_seconds() - stolen) / (time.monotonic() - started)
        results.append((share, figures))
        shown = {key: round(value) for key, value in figures.numbers.items()}
        late = f"{figures.lateness[50]:.2f} / {figures.lateness[99]:.2f} ms"
        print(f"{label}: {shown}, late {late}, {share:.0%} of a core stolen", file=sys.stderr)
    return min(results, key=lambda result: result[0])[1]


def main() -> None:
    """Each round runs every system, so that a slow minute of the machine favours none."""
    parser = argparse.ArgumentParser(prog="benches/run compare", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tries", type=int, default=2, help="for a turn in which the host takes the processors away")
    parser.add_argument("--only", choices=SYSTEMS, action="append", help="skips the targets and the plot")
    options = parser.parse_args()
    rounds: dict[str, list[Figures]] = {name: [] for name in options.only or SYSTEMS}
    for number in range(1, max(options.rounds, 1) + 1):
        for name, measured in rounds.items():
            measured.append(measure_with_retries(f"round {number}, {name}", SYSTEMS[name], options.tries))
    results = {name: medians(measured) for name, measured in rounds.items()}
    print_table(
        ["", *COLUMNS.values(), "lateness p50 ms", "p99 ms"],
        (
            [name]
            + [f"{one.numbers[key]:,.0f}" if key in one.numbers else "" for key in COLUMNS]
            + [f"{one.lateness[p]:,.2f}" for p in (50, 99)]
            for name, one in results.items()
        ),
    )
    if not options.only:
        print_targets(results)
        (HERE.parent / "docs/lateness.svg").write_text(plot.draw(results))


if __name__ == "__main__":
    with keep_cores_busy():
        main()
