import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import grpc
import pytest

import delayq
import delayq.aio
from delayq.v1 import admin_pb2, delay_queue_pb2_grpc
from delayq.v1 import delay_queue_pb2 as pb

HOUR = timedelta(hours=1)


def test_a_digest_collects_items(delayq_sandbox):
    client, digest = delayq_sandbox.client, delayq.Digest("user-7", max_items=3)
    first = client.schedule("q", HOUR, digest=digest, id="a", json={"n": 1}, max_delay=2 * HOUR)
    more = client.schedule_all("q", [{"when": HOUR, "digest": "user-7", "id": "a"}, {"when": HOUR, "digest": digest}])
    assert [(it.id, it.outcome) for it in more] == [(first.id, "kept"), (first.id, "appended")]
    message = client.get("q", first.id)
    assert (message.digest_key, len(message.items), message.items[0].json()) == ("user-7", 2, {"n": 1})
    with pytest.raises(TypeError, match="on_conflict cannot be given with digest"):
        client.schedule("q", HOUR, digest=digest, on_conflict="keep")


def test_an_update_changes_only_what_it_is_given(delayq_sandbox):
    client = delayq_sandbox.client
    client.schedule("q", HOUR, id="a", text="old", headers={"k": "v"})
    client.update("q", "a", json=[1])
    assert (client.get("q", "a").json(), client.get("q", "a").headers) == ([1], {"k": "v"})
    client.update("q", "a", headers={})
    assert (client.get("q", "a").json(), client.get("q", "a").headers) == ([1], {})
    for mistake in ({}, {"tags": ["t"]}):
        with pytest.raises(TypeError, match="headers"):
            client.update("q", "a", **mistake)


def test_done_messages_are_replayed_by_group_and_time(delayq_sandbox):
    client, settings = (
        delayq_sandbox.client,
        admin_pb2.QueueSettings(keep_done={"seconds": 60}, keep_done_bodies=True),
    )
    client.admin.CreateQueue(admin_pb2.CreateQueueRequest(queue="q", settings=settings))
    due = [client.schedule("q", timedelta(0), group=group).due_time for group in "aab"]
    deliveries = client.stub.Pull(pb.PullRequest(queue="q", max_messages=3)).deliveries
    client.stub.Ack(pb.AckRequest(queue="q", receipts=[it.receipt for it in deliveries]))
    assert (client.replay("q", group="a", since=due[1]), client.replay("q", until=due[1])) == (1, 1)
    with pytest.raises(ValueError, match="none may be empty"):
        client.replay("q", group="")


def test_native_values_make_the_round_trip(delayq_sandbox):
    client, due = delayq_sandbox.client, datetime(2090, 1, 5, 9, 0, 0, 123456, UTC)
    assert client.schedule("q", due, id="json", json={"é": [1, None]}, headers={"k": "v"}).due_time == due
    message = client.get("q", "json")
    assert (message.json(), message.headers, message.due_time, message.state) == (
        {"é": [1, None]},
        {"k": "v"},
        due,
        "scheduled",
    )
    assert client.get("q", client.schedule("q", "1h", body=b"\xff").id).data == b"\xff"
    assert client.schedule("q", HOUR, id="json").outcome == "kept"
    assert client.reschedule("q", "json", due + HOUR) == due + HOUR
    assert client.cancel("q", "json", if_uid="other") is delayq.CancelOutcome.NOT_FOUND
    assert client.history("q", "json") == []
    assert client.cancel("q", "json") is delayq.CancelOutcome.CANCELLED
    assert client.get("q", "json") is None


@pytest.mark.parametrize(
    ("when", "options", "cause"),
    [
        (datetime(2090, 1, 1), {}, "no time zone"),
        (900, {}, "timedelta"),
        (HOUR, {"body": {}}, "as json"),
        (HOUR, {"id": ""}, "empty"),
        (HOUR, {"id": 42}, "id must be a str"),
        (HOUR, {"headers": {"a": 1}}, "header 'a'"),
        (HOUR, {"retry": [HOUR]}, "RetryPolicy"),
        (HOUR, {"on_conflict": "skip"}, "keep, replace"),
        (HOUR, {"expires": HOUR}, "unknown option 'expires'"),
        (HOUR, {"jitter": 5}, "jitter must be a timedelta"),
    ],
)
def test_a_mistake_is_named_before_anything_is_sent(when, options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        delayq.Client("127.0.0.1:0").schedule("q", when, **options)


def test_a_misspelt_option_does_not_connect_in_the_clear():
    with pytest.raises(TypeError, match="unknown option 'tls'"):
        delayq.Client("127.0.0.1:0", tls=True)
    with pytest.raises(TypeError, match="must be a function"):
        delayq.Client("127.0.0.1:0", token=None).worker("q", None)


def test_batches_keep_each_result_in_both_forms(delayq_sandbox):
    messages = [
        {"when": "soon" if n == 1_500 else HOUR, "id": str(n), "body": bytes(1 << 20 if n < 20 else 1)}
        for n in range(2_500)
    ]
    results = delayq_sandbox.client.schedule_all("q", messages)
    assert [(n, it.code) for n, it in enumerate(results) if isinstance(it, delayq.Error)] == [
        (1_500, grpc.StatusCode.INVALID_ARGUMENT)
    ]

    async def cancel():
        async with delayq.aio.Client(delayq_sandbox.address) as client:
            return await client.cancel_all("q", map(str, range(2_500)))

    assert asyncio.run(cancel()).count(delayq.CancelOutcome.CANCELLED) == 2_499


def test_only_calls_that_are_safe_to_repeat_are_retried():
    seen = []

    def fail_first(request, context):
        seen.append((request.id, dict(context.invocation_metadata())["authorization"]))
        if len(seen) == 1:
            context.abort(grpc.StatusCode.UNAVAILABLE, "the reply was lost")
        return pb.ScheduleResponse(id=request.id, outcome=pb.SCHEDULE_OUTCOME_KEPT)

    servicer, server = delay_queue_pb2_grpc.DelayQueueServicer(), grpc.server(ThreadPoolExecutor(1))
    servicer.Schedule = servicer.Cancel = servicer.Reschedule = fail_first
    delay_queue_pb2_grpc.add_DelayQueueServicer_to_server(servicer, server)
    client = delayq.Client(f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}", token="secret\n")
    server.start()
    try:
        scheduled = client.schedule("q", HOUR)
        assert (scheduled.outcome, seen) == ("created", [(scheduled.id, "Bearer secret")] * 2)
        for call in (
            lambda: client.cancel("q", "a"),
            lambda: client.reschedule("q", "a", HOUR),
            lambda: client.schedule("q", HOUR, id="a", on_conflict="replace"),
        ):
            seen.clear()
            with pytest.raises(delayq.Error, match="UNAVAILABLE"):
                call()
            assert len(seen) == 1
    finally:
        server.stop(None)


def test_a_call_ends_at_its_timeout():
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(delayq.Error, match="DEADLINE_EXCEEDED"):
        delayq.Client(f"127.0.0.1:{silent.getsockname()[1]}", timeout=timedelta(milliseconds=200)).cancel("q", "a")


def test_groups_priorities_and_tags(delayq_sandbox):
    client = delayq_sandbox.client
    message = client.get("q", client.schedule("q", HOUR, group="acme", priority=-2, tags=["user-1"]).id)
    assert (message.id[:5], message.group, message.priority, message.tags) == ("acme/", "acme", -2, ["user-1"])
    client.schedule_all("q", [{"when": HOUR, "group": group} for group in ("acme", "bolt")])
    assert client.cancel_by_tag("*", "user-1") == delayq.CancelledByTag(cancelled=1)

    async def purge():
        async with delayq.aio.Client(delayq_sandbox.address) as other:
            return await other.purge("q", group="acme")

    assert asyncio.run(purge()) == 1
    with pytest.raises(TypeError, match="not one string"):
        client.schedule("q", HOUR, tags="user-1")
    with pytest.raises(ValueError, match="empty"):
        client.purge("q", group="bolt", tag="")


def test_windows_holds_and_max_delay(delayq_sandbox):
    client, office = delayq_sandbox.client, delayq.Window(ZoneInfo("UTC"), "Mon-Fri 09:00-17:00", [date(2085, 1, 8)])
    saturday, tuesday = datetime(2085, 1, 6, tzinfo=UTC), datetime(2085, 1, 9, 9, tzinfo=UTC)
    assert client.schedule("q", saturday, window=office).due_time == tuesday
    client.schedule("q", 4 * HOUR, id="sla", window=office, count_open_time=True)
    assert 3 * HOUR < client.hold("q", "sla") == client.get("q", "sla").remaining <= 4 * HOUR
    assert client.resume("q", "sla") == client.get("q", "sla").due_time
    assert client.schedule("q", saturday, on_conflict="replace", max_delay=HOUR).due_time < datetime.now(UTC) + 2 * HOUR


def test_a_body_can_be_given_by_its_name_in_the_api(delayq_sandbox):
    client = delayq_sandbox.client
    assert client.get("q", client.schedule("q", HOUR, text="é").id).text == "é"
    assert client.get("q", client.schedule("q", HOUR, data=b"\xff").id).data == b"\xff"
    with pytest.raises(TypeError, match="only one of"):
        client.schedule("q", HOUR, text="", json={})


def test_cancel_by_tag_names_a_queue_that_does_not_exist(delayq_sandbox):
    with pytest.raises(delayq.Error, match="NOT_FOUND: there is no queue odrers"):
        delayq_sandbox.client.cancel_by_tag("odrers", "user-1")


def test_loopback_is_not_proxied_and_an_error_names_a_proxy(delayq_sandbox, monkeypatch):
    for name in ("no_proxy", "no_grpc_proxy", "https_proxy", "grpc_proxy"):
        monkeypatch.delenv(name, raising=False)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("http_proxy", f"http://me:secret@{proxy}")
        for address in (delayq_sandbox.address, delayq_sandbox.address.replace("127.0.0.1", "localhost")):
            assert delayq.Client(address).get("q", "a") is None
        with pytest.raises(delayq.Error, match=f"proxy {proxy} from http_proxy") as raised:
            delayq.Client("delayq.invalid:50051").cancel("q", "a")
    assert "secret" not in str(raised.value)
