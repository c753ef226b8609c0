"""Uses the outbox through the library that its first argument names. ../test_helpers.py says what it does."""

import asyncio
import sys
from contextlib import AsyncExitStack, contextmanager, suppress
from datetime import datetime, timedelta
from urllib.parse import urlsplit

import asyncpg
import django.conf
import django.db.transaction
import psycopg
import pymysql
import pytest
import sqlalchemy.ext.asyncio
import sqlalchemy.orm

import delayq
import delayq.aio

NAME, URL = sys.argv[1:]
PARTS = urlsplit(URL)
FOR_SQLALCHEMY = URL.replace("postgres:", "postgresql+psycopg:").replace("mysql:", "mysql+pymysql:")


def committed(outbox):
    yield outbox.schedule(
        "q",
        datetime.fromisoformat("2099-01-01T00:00:00.5Z"),
        id="full",
        data=b"\0\xff",
        headers={"h": "'\"\\\n%s?é🙂"},
        on_conflict="replace",
        retry=delayq.RetryPolicy([timedelta(seconds=1.05)]),
        group="g",
        priority=-1,
        tags=["a", "b"],
        window=delayq.Window("UTC", "00:00-24:00"),
    )
    for it in ["cancelled", "tagged", "moved", "held", "resumed"]:
        yield outbox.schedule("q", timedelta(hours=1), id=it, tags=[it], json=[1])
    yield outbox.cancel("q", "cancelled")
    yield outbox.cancel_by_tag("q*", "tagged")
    yield outbox.reschedule("q", "moved", timedelta(0))
    yield outbox.hold("q", "held")
    yield outbox.hold("q", "resumed")
    yield outbox.resume("q", "resumed")
    yield outbox.schedule("edited", "1h", id="e", text="old", headers={"h": "v"})
    yield outbox.update("edited", "e", text="new")
    for text in ["1", "2"]:
        yield outbox.schedule("digested", "1h", text=text, digest=delayq.Digest("k", 2))


def rolled_back(outbox):
    yield outbox.schedule("q", "1h", id="rolled back")
    yield outbox.schedule("q", "1h", priority=3)


@contextmanager
def transaction():
    if NAME == "psycopg":
        with psycopg.connect(URL) as connection:
            yield connection
    elif NAME == "pymysql":
        with pymysql.connect(host=PARTS.hostname, port=PARTS.port, user="app", database=PARTS.path[1:]) as connection:
            cursor = connection.cursor()
            cursor.execute("DELETE FROM delayq_outbox WHERE seq = 0")
            yield cursor
            assert cursor.rowcount == 0
            connection.commit()
    elif NAME == "sqlalchemy":
        with sqlalchemy.orm.Session(sqlalchemy.create_engine(FOR_SQLALCHEMY)) as session, session.begin():
            yield session
    else:
        with django.db.transaction.atomic():
            yield django.db.connection


async def run_async(calls):
    async with AsyncExitStack() as stack:
        if NAME == "asyncpg":
            connection = await asyncpg.connect(URL)
            await stack.enter_async_context(connection.transaction())
        elif NAME == "async psycopg":
            connection = await stack.enter_async_context(await psycopg.AsyncConnection.connect(URL))
        else:
            engine = sqlalchemy.ext.asyncio.create_async_engine(FOR_SQLALCHEMY)
            connection = await stack.enter_async_context(sqlalchemy.ext.asyncio.async_sessionmaker(engine).begin())
        with pytest.raises(TypeError, match="asynchronous"):
            delayq.Outbox(connection).cancel("q", "full")
        for call in calls(delayq.aio.Outbox(connection)):
            await call


database = {"HOST": PARTS.hostname, "PORT": PARTS.port, "USER": "app", "NAME": PARTS.path[1:]}
django.conf.settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", **database}})
for calls in [committed, rolled_back]:
    with suppress(ValueError):
        if NAME.startswith("async"):
            asyncio.run(run_async(calls))
        else:
            with transaction() as connection:
                with pytest.raises(TypeError, match="not asynchronous"):
                    asyncio.run(delayq.aio.Outbox(connection).schedule("q", "1h"))
                list(calls(delayq.Outbox(connection)))
