import com.google.protobuf.Duration;
import delayq.v1.AckRequest;
import delayq.v1.CancelRequest;
import delayq.v1.DelayQueueGrpc;
import delayq.v1.DelayQueueGrpc.DelayQueueBlockingStub;
import delayq.v1.Delivery;
import delayq.v1.NackRequest;
import delayq.v1.ScheduleRequest;
import delayq.v1.SubscribeRequest;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Status.Code;
import io.grpc.StatusRuntimeException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/** Closes orders that are not paid in time. */
public final class OrderTimeout {
  private static final String QUEUE = "order-timeouts";
  private static final Set<Code> MISTAKES =
      Set.of(Code.INVALID_ARGUMENT, Code.UNAUTHENTICATED, Code.PERMISSION_DENIED);

  // Pings find a dead connection.
  private static final DelayQueueBlockingStub DELAYQ =
      DelayQueueGrpc.newBlockingStub(
          ManagedChannelBuilder.forTarget(setting("DELAYQ_SERVER", "127.0.0.1:50051"))
              .usePlaintext()
              .keepAliveTime(20, TimeUnit.SECONDS)
              .build());

  /** Places three orders, pays one, and closes the others. */
  public static void main(String[] args) throws InterruptedException {
    long seconds = Long.parseLong(setting("ORDER_TIMEOUT_SECONDS", "900"));
    Duration delay = Duration.newBuilder().setSeconds(seconds).build();
    // The order's id makes a repeat harmless, and is what Cancel needs.
    for (String order : List.of("order-1", "order-2", "order-3")) {
      call().schedule(
          ScheduleRequest.newBuilder().setQueue(QUEUE).setId(order).setDelay(delay).build());
    }
    CancelRequest paid = CancelRequest.newBuilder().setQueue(QUEUE).setId("order-2").build();
    System.out.println("paid order-2: " + call().cancel(paid).getOutcome());
    work();
  }

  private static void closeOrder(String order) {
    // UPDATE orders SET status = 'closed' WHERE id = ? AND status = 'unpaid'
    System.out.println("closed " + order);
  }

  /** Subscribes again whenever the stream ends. */
  private static void work() throws InterruptedException {
    var request = SubscribeRequest.newBuilder().setQueue(QUEUE).setConsumer("java").build();
    while (true) {
      try {
        DELAYQ.subscribe(request).forEachRemaining(
            response -> response.getDeliveriesList().forEach(OrderTimeout::handle));
      } catch (StatusRuntimeException error) {
        if (MISTAKES.contains(error.getStatus().getCode())) {
          throw error;
        }
        System.err.println("reconnecting: " + error.getMessage());
      }
      Thread.sleep(1000);
    }
  }

  /** If the answer is lost, the message comes again when its lease ends. */
  private static void handle(Delivery delivery) {
    String receipt = delivery.getReceipt();
    try {
      try {
        closeOrder(delivery.getMessage().getId());
      } catch (RuntimeException failure) {
        var nack = NackRequest.newBuilder().setQueue(QUEUE).addReceipts(receipt);
        call().nack(nack.setError(failure.toString()).build());
        return;
      }
      call().ack(AckRequest.newBuilder().setQueue(QUEUE).addReceipts(receipt).build());
    } catch (StatusRuntimeException error) {
      System.err.println("no answer was sent: " + error.getMessage());
    }
  }

  private static DelayQueueBlockingStub call() {
    return DELAYQ.withDeadlineAfter(10, TimeUnit.SECONDS);
  }

  private static String setting(String name, String fallback) {
    return System.getenv().getOrDefault(name, fallback);
  }
}
