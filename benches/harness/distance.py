"""A loopback proxy that makes Redis seem a round trip away."""

import queue
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .processes import connect


def forward(source: socket.socket, target: socket.socket, delay: float) -> None:
    """Passes each chunk on `delay` seconds after it arrived, without holding up the next."""
    under_way = queue.Queue[tuple[float, bytes]](4096)

    def read() -> None:
        with suppress(OSError):
            while chunk := source.recv(1 << 16):
                under_way.put((time.monotonic() + delay, chunk))
        under_way.put((0, b""))

    def write() -> None:
        with suppress(OSError):
            for at, chunk in iter(under_way.get, (0, b"")):
                time.sleep(max(0, at - time.monotonic()))
                target.sendall(chunk)
            target.shutdown(socket.SHUT_WR)

    for work in (read, write):
        threading.Thread(target=work, daemon=True).start()


@contextmanager
def far_away(port: int, round_trip: float) -> Iterator[int]:
    """Gives a port that leads to `port`, with half of `round_trip` seconds added in each direction."""

    def accept(listener: socket.socket) -> None:
        with suppress(OSError):
            while client := listener.accept()[0]:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                server = connect(port)
                forward(client, server, round_trip / 2)
                forward(server, client, round_trip / 2)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, args=[listener], daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)
