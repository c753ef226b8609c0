"""A delayq server, and `delayq bench` against it."""

import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from . import bodies
from .distance import far_away
from .figures import MESSAGES, Figures
from .processes import Redis, redis_server, running

BINARY = os.environ["DELAYQ"]


@dataclass
class Measurement:
    """One measurement printed by `delayq bench`."""

    name: str
    seconds: float
    per_second: float
    millis: dict[float, float]


def read_measurement(text: bytes) -> Measurement:
    """Reads one line of `delayq bench --json`."""
    line = json.loads(text)
    millis = {float(p): value for p, value in line["percentiles_ms"].items()}
    return Measurement(line["name"], line["seconds"], line["per_second"], millis)


def late(*rounds: Measurement) -> str:
    """The 50th and the 99th percentile, each as its median over `rounds`."""
    return " / ".join(f"{median(line.millis[p] for line in rounds):.2f}" for p in (50, 99))


@dataclass
class Server:
    """A running server."""

    address: str
    pid: int

    @contextmanager
    def started(self, *arguments: str | int) -> Iterator[Iterator[Measurement]]:
        """Starts `delayq bench`, and gives its measurements. Raises if a message was lost, repeated or early."""
        with running([BINARY, "bench", "--json", "--server", self.address, *map(str, arguments)]) as bench:
            yield map(read_measurement, bench.stdout or [])
            if bench.wait() != 0:
                raise RuntimeError("delayq bench failed")

    def lines(self, *arguments: str | int) -> Iterator[Measurement]:
        """Yields each measurement as it ends."""
        with self.started(*arguments) as lines:
            yield from lines

    def bench(self, *arguments: str | int) -> dict[str, Measurement]:
        """Runs `delayq bench`, and returns its measurements by name."""
        return {line.name: line for line in self.lines(*arguments)}

    def cli(self, *arguments: str) -> str:
        """Runs a command of delayq's against this server, and returns what it prints."""
        return subprocess.check_output([BINARY, *arguments, "--server", self.address], text=True)

    def count(self, queue: str, statistic: str) -> int:
        """One of a queue's counts, such as `scheduled`."""
        return int(json.loads(self.cli("queue", "show", queue, "--json"))["stats"][statistic])

    def megabytes(self, field: str) -> float:
        """VmRSS is its memory now, and VmHWM the most that it has had."""
        return int(Path(f"/proc/{self.pid}/status").read_text().split(f"{field}:")[1].split()[0]) * 1024 / 1e6

    def cpu_seconds(self) -> float:
        """Its processor time so far."""
        ticks = Path(f"/proc/{self.pid}/stat").read_text().split()[13:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def server(
    redis: Redis | None, scheme: str = "redis", binary: str = BINARY, flags: Sequence[str] = ()
) -> Iterator[Server]:
    """Starts a server. If no Redis is given, the server runs its own."""
    store = ["--redis", f"{scheme}://127.0.0.1:{redis.port}"] if redis else ["--data-dir", "data"]
    ports = ["--listen", "127.0.0.1:0", "--http-listen", "127.0.0.1:0"]
    with running(["env", "RUST_LOG=warn", binary, "serve", *ports, *store, *flags]) as process:
        address = next(line for line in process.stdout or [] if b"gRPC" in line).split()[1]
        yield Server(address.decode(), process.pid)


@contextmanager
def backlog(delayq: Server, size: int, *flags: str) -> Iterator[Measurement]:
    """Holds a queue with a backlog, and gives the measurement of scheduling that in batches."""
    idle = ["idle", "--streams", "0", "--duration", "1h", "--backlog", str(size), *bodies.FLAGS, *flags]
    with subprocess.Popen([BINARY, "bench", "--json", "--server", delayq.address, *idle], stdout=subprocess.PIPE) as it:
        try:
            yield next(map(read_measurement, it.stdout or []))
        finally:
            it.kill()


def measure(binary: str = BINARY) -> Figures:
    """One round of the comparison. `binary` is the server, and the load always comes from this build."""
    with redis_server() as redis, server(redis, binary=binary) as delayq:
        figures, before = Figures(), redis.memory()
        for line in delayq.lines("idle", "--streams", 0, "--duration", "1s", "--backlog", MESSAGES, *bodies.FLAGS):
            if line.name == "backlog":
                figures.numbers["memory"] = (redis.memory() - before) / MESSAGES
        lines = delayq.bench("batch", "single", "lateness", *bodies.FLAGS)
    names = {
        "batch": "schedule in batches",
        "single": "schedule singly",
        "drain": "drain",
        "single acks": "drain, single acks",
    }
    figures.numbers |= {name: lines[theirs].per_second for name, theirs in names.items()}
    figures.numbers["early"] = 0  # `delayq bench` fails if any message is early.
    figures.lateness = lines["lateness"].millis
    return figures


def measure_far_away() -> Figures:
    """Lateness with a round trip of 20 ms between the server and Redis."""
    with redis_server() as redis, far_away(redis.port, 0.02) as port, server(Redis(port)) as delayq:
        return Figures({"early": 0}, delayq.bench("lateness", *bodies.FLAGS)["lateness"].millis)
