"""Two baselines on a bare sorted set: the usual polling loop, and the least that Redis can cost."""

import time

from .bodies import body
from .figures import MESSAGES, RATE, SECONDS, Figures, message_id
from .processes import Redis, encode, redis_server


def add(numbers: range, start: int, step: int) -> bytes:
    """One ZADD, scored in microseconds."""
    words: list[bytes | int] = []
    for number in numbers:
        words += [start + number * step, message_id(number).encode() + body(number)]
    return encode("ZADD", "due", *words)


def fill_ahead(redis: Redis) -> list[int]:
    """Adds the messages for lateness, and returns their due times."""
    start, step = time.time_ns() // 1000 + 1_000_000, 1_000_000 // RATE
    redis.socket.sendall(add(range(RATE * SECONDS), start, step))
    redis.read()
    return [start + number * step for number in range(RATE * SECONDS)]


def polling() -> Figures:
    """Once a second, reads what is due and removes it."""
    figures, late = Figures(), list[float]()
    with redis_server() as redis:
        due = fill_ahead(redis)
        while len(late) < len(due):
            members = redis.items("ZRANGEBYSCORE", "due", "-inf", time.time_ns() // 1000)
            if members:
                redis.call("ZREMRANGEBYRANK", "due", 0, len(members) - 1)
            arrived = time.time_ns() / 1000
            late += [(arrived - at) / 1000 for at in due[len(late) : len(late) + len(members)]]
            time.sleep(1)
    figures.set_lateness(late)
    return figures


def bare() -> Figures:
    """Measures bare ZADD and ZPOPMIN, with no lease or lookup by id. Lateness is a sleep plus one round trip."""
    figures, late = Figures(), []
    with redis_server() as redis:
        batches = [add(range(start, start + 1000), 0, 1) for start in range(0, MESSAGES, 1000)]
        before, started = redis.memory(), time.perf_counter()
        for batch in batches:
            redis.socket.sendall(batch)
            redis.read()
        figures.numbers["batch"] = MESSAGES / (time.perf_counter() - started)
        figures.numbers["memory"] = (redis.memory() - before) / MESSAGES

        started = time.perf_counter()
        for _ in batches:
            redis.socket.sendall(encode("ZPOPMIN", "due", 1000))
            lines = 0
            while lines < 4001:
                lines += redis.socket.recv(1 << 20).count(b"\n")
        figures.numbers["drain"] = MESSAGES / (time.perf_counter() - started)

        pop = encode("ZPOPMIN", "due")
        for at in fill_ahead(redis):
            time.sleep(max(0, at * 1000 - time.time_ns()) / 1e9)
            redis.socket.sendall(pop)
            redis.socket.recv(4096)
            late.append((time.time_ns() / 1000 - at) / 1000)
    figures.set_lateness(late)
    return figures
