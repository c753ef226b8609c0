"""Closes orders that are not paid in time."""

import os
import sys
import time

import grpc
from google.protobuf.duration_pb2 import Duration

from delayq.v1 import delay_queue_pb2 as pb
from delayq.v1.delay_queue_pb2_grpc import DelayQueueStub

QUEUE = "order-timeouts"
MISTAKES = {grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED}


def close_order(order: str) -> None:
    """UPDATE orders SET status = 'closed' WHERE id = ? AND status = 'unpaid'"""
    print("closed", order, flush=True)


def handle(delayq: DelayQueueStub, delivery: pb.Delivery) -> None:
    """If the answer is lost, the message comes again when its lease ends."""
    try:
        close_order(delivery.message.id)
    except Exception as error:  # noqa: BLE001 - any failure is worth another attempt
        delayq.Nack(pb.NackRequest(queue=QUEUE, receipts=[delivery.receipt], error=str(error)), timeout=10)
    else:
        delayq.Ack(pb.AckRequest(queue=QUEUE, receipts=[delivery.receipt]), timeout=10)


def work(delayq: DelayQueueStub) -> None:
    """Subscribes again whenever the stream ends."""
    while True:
        stream = delayq.Subscribe(pb.SubscribeRequest(queue=QUEUE, consumer="python"))
        try:
            for response in stream:
                for delivery in response.deliveries:
                    handle(delayq, delivery)
        except grpc.RpcError as error:
            if error.code() in MISTAKES:
                raise
            print("reconnecting:", error.details(), file=sys.stderr)
        stream.cancel()
        time.sleep(1)


def main() -> None:
    """Places three orders, pays one, and closes the others."""
    # Pings find a dead connection.
    options = [("grpc.keepalive_time_ms", 20_000), ("grpc.max_reconnect_backoff_ms", 5_000)]
    delayq = DelayQueueStub(grpc.insecure_channel(os.environ.get("DELAYQ_SERVER", "127.0.0.1:50051"), options))
    delay = Duration(seconds=int(os.environ.get("ORDER_TIMEOUT_SECONDS", "900")))

    # The order's id makes a repeat harmless, and is what Cancel needs.
    for order in ("order-1", "order-2", "order-3"):
        delayq.Schedule(pb.ScheduleRequest(queue=QUEUE, id=order, delay=delay), timeout=10)
    outcome = delayq.Cancel(pb.CancelRequest(queue=QUEUE, id="order-2"), timeout=10).outcome
    print("paid order-2:", pb.CancelOutcome.Name(outcome), flush=True)
    work(delayq)


if __name__ == "__main__":
    main()
