"""Servers on loopback that end with their `with` block."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

Reply = bytes | int | list["Reply"] | None
# Options with which Redis logs every command that takes 3 ms or more.
SLOW_LOG = ["--slowlog-log-slower-than", "3000", "--slowlog-max-len", "100000"]


def stolen_seconds() -> float:
    """How long a virtual machine has waited for its host's processors. While it rises, no timer is punctual."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def free_port() -> int:
    """A port that nothing listens on at this moment."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
        return port


def connect(port: int) -> socket.socket:
    """Waits for a server to listen."""
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        with suppress(ConnectionRefusedError):
            connection = socket.create_connection(("127.0.0.1", port))
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return connection
        time.sleep(0.01)
    raise TimeoutError(f"nothing listens on port {port}")


@contextmanager
def running(command: Sequence[str]) -> Iterator["subprocess.Popen[bytes]"]:
    """Runs a command in an empty folder, with its output in a pipe."""
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def keep_cores_busy() -> Iterator[None]:
    """Spins on every core at the lowest priority, because an idle virtual core can take milliseconds to wake."""
    spin = ["chrt", "--idle", "0", "sh", "-c", f"while kill -0 {os.getpid()}; do :; done"]
    with ExitStack() as stack:
        for core in os.sched_getaffinity(0):
            stack.enter_context(running(["taskset", "--cpu-list", str(core), *spin]))
        yield


def encode(*words: bytes | str | int) -> bytes:
    """One Redis command."""
    parts = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%b\r\n" % (len(part), part) for part in parts)


class Redis:
    """A minimal Redis client on a raw socket, so that no library's overhead is in the measurements."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.socket = connect(port)
        self.replies = self.socket.makefile("rb")

    def read(self) -> Reply:
        """The next reply."""
        line = self.replies.readline()
        if line.startswith(b"$"):
            return None if line.startswith(b"$-") else self.replies.read(int(line[1:]) + 2)[:-2]
        if line.startswith(b"*"):
            return [self.read() for _ in range(int(line[1:]))]
        if line.startswith(b":"):
            return int(line[1:])
        if line.startswith(b"+"):
            return line[1:-2]
        raise RuntimeError(f"Redis answered {line!r}")

    def call(self, *words: bytes | str | int) -> Reply:
        """Sends a command and reads its reply."""
        self.socket.sendall(encode(*words))
        return self.read()

    def items(self, *words: bytes | str | int) -> list[Reply]:
        """Like `call`, for a command that answers with a list."""
        reply = self.call(*words)
        return reply if isinstance(reply, list) else []

    def info(self, field: str) -> float:
        """A number from INFO."""
        return float(str(self.call("INFO")).split(f"\\n{field}:")[1].split("\\r")[0])

    def calls(self, command: str) -> int:
        """How often a command has been called."""
        return int(str(self.call("INFO", "commandstats")).split(f"cmdstat_{command}:calls=")[1].split(",")[0])

    def slowest_micros(self) -> list[int]:
        """The times in the slow log, shortest first."""
        entries = self.items("SLOWLOG", "GET", -1)
        return sorted(entry[2] for entry in entries if isinstance(entry, list) and isinstance(entry[2], int))

    def memory(self) -> float:
        """Bytes of data, without the buffers of the append-only file."""
        return self.info("used_memory") - self.info("mem_not_counted_for_evict")


@contextmanager
def redis_server(*options: str) -> Iterator[Redis]:
    """Starts the Redis that every system gets. AOF rewrites are off, since they would slow runs at random."""
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--logfile", "log"]
    durability = ["--appendonly", "yes", "--appendfsync", "everysec", "--auto-aof-rewrite-percentage", "0"]
    with running([*command, *durability, *options]):
        yield Redis(port)
