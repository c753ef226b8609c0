"""Each client's helper for the outbox, through each library that it supports.

A program in programs/ takes a database's URL. It commits one transaction that makes every call, and sets most options
on the message "full". In a second one it schedules "rolled back", and rolls back when a priority of 3 is refused.
"""

import os
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from delayq.v1 import admin_pb2, delay_queue_pb2

BUILT = Path(os.environ["DELAYQ_BINARY"]).parent
PROGRAMS = Path(__file__).parent / "programs"
PYTHON = [sys.executable, PROGRAMS / "with_python.py"]
NODE = ["node", PROGRAMS / "outbox.mjs"]
JAVA = ["java", "-XX:TieredStopAtLevel=1", f"@{BUILT}/outbox/java.args", "WithSpring"]
CASES = [
    *[("postgres", [*PYTHON, it]) for it in ["psycopg", "django", "asyncpg", "async psycopg", "async sqlalchemy"]],
    ("postgres", [*PYTHON, "sqlalchemy"]),
    ("mariadb", [*PYTHON, "sqlalchemy"]),
    ("mariadb", [*PYTHON, "pymysql"]),
    ("postgres", [*NODE, "pg"]),
    ("mariadb", [*NODE, "mysql2"]),
    ("mariadb", [*NODE, "mysql2/promise"]),
    ("postgres", [*JAVA, "spring"]),
    ("mariadb", [*JAVA, "jdbc"]),
    ("postgres", [BUILT / "outbox/go"]),
    ("mariadb", [BUILT / "outbox/go"]),
    ("postgres", ["dotnet", BUILT / "outbox/dotnet/outbox.dll"]),
]


@pytest.mark.parametrize(("kind", "command"), CASES, ids=[f"{kind}-{Path(it[-1]).name}" for kind, it in CASES])
def test_the_committed_calls_take_effect(kind, command, start_outbox, until_relayed, delayq_sandbox):
    url = start_outbox(kind)
    subprocess.run([*command, url], check=True, timeout=120)
    until_relayed(url)

    listed = delayq_sandbox.client.admin.ListMessages(admin_pb2.ListMessagesRequest(queue="q")).messages
    assert [message.id for message in listed] == ["moved", "resumed", "full", "held"]
    moved, resumed, full, held = listed
    assert (moved.text, held.state) == ("[1]", delay_queue_pb2.STATE_HELD)
    assert timedelta(minutes=59) < resumed.due_time.ToDatetime() - moved.due_time.ToDatetime() < timedelta(minutes=61)
    assert full.due_time.ToJsonString() == "2099-01-01T00:00:00.500Z"
    assert (full.data, dict(full.headers)) == (b"\0\xff", {"h": "'\"\\\n%s?é🙂"})
    assert (full.group, full.priority, full.tags, full.window.time_zone) == ("g", -1, ["a", "b"], "UTC")
    assert [delay.ToMilliseconds() for delay in full.retry.delays] == [1_050]

    edited = delayq_sandbox.client.get("edited", "e")
    assert (edited.text, edited.headers) == ("new", {"h": "v"})
    (digest,) = delayq_sandbox.client.stub.Pull(delay_queue_pb2.PullRequest(queue="digested")).deliveries
    assert [item.text for item in digest.message.items] == ["1", "2"]
