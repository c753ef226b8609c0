package delayq;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.protobuf.Empty;
import com.google.protobuf.Int32Value;
import delayq.v1.AdminGrpc;
import delayq.v1.CancelRequest;
import delayq.v1.DelayQueueGrpc;
import delayq.v1.Event;
import delayq.v1.GetHistoryRequest;
import delayq.v1.GetRequest;
import delayq.v1.HoldRequest;
import delayq.v1.MessageFilter;
import delayq.v1.RescheduleRequest;
import delayq.v1.ResumeRequest;
import delayq.v1.ScheduleRequest;
import io.grpc.Deadline;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.protobuf.ProtoUtils;
import io.opentelemetry.api.OpenTelemetry;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeoutException;

/**
 * A connection to a server, which it opens when first used. Make one, and share it between threads.
 * A call that fails throws {@link DelayqException}.
 */
public final class DelayqClient implements AutoCloseable {
  /** The response of gRPC's health service is encoded as one number, and 1 means that it serves. */
  private static final MethodDescriptor<Empty, Int32Value> HEALTH =
      MethodDescriptor.newBuilder(
              ProtoUtils.marshaller(Empty.getDefaultInstance()),
              ProtoUtils.marshaller(Int32Value.getDefaultInstance()))
          .setType(MethodDescriptor.MethodType.UNARY)
          .setFullMethodName("grpc.health.v1.Health/Check")
          .build();

  /** Runs what callers attach to a future, which may block. */
  private static final Executor CALLBACKS =
      Executors.newCachedThreadPool(
          work -> {
            var thread = new Thread(work, "delayq-callback");
            thread.setDaemon(true);
            return thread;
          });

  private final Calls calls;
  private final Merger merger;
  private final Bulk bulk;
  private final JsonCodec codec;
  private final Tracing tracing;

  private DelayqClient(Builder given) {
    var connection =
        new Connection(given.server, given.token, given.ca, given.certificate, given.key);
    calls = new Calls(connection.open(), given.timeout);
    merger = new Merger(calls);
    bulk = new Bulk(calls);
    codec = given.codec;
    tracing = given.tracing == null ? Tracing.detect() : given.tracing;
  }

  /** Starts a client. Every option has a default. */
  public static Builder builder() {
    return new Builder();
  }

  /** Stores a message until it is due. Concurrent calls on one queue share a request. */
  public Scheduled schedule(String queue, NewMessage message) {
    Calls.refuseIfInterrupted();
    ScheduleRequest.Builder request = message.request(queue, codec);
    Tracing.Operation span = tracing.schedule(queue, List.of(request));
    Deadline deadline = calls.deadline();
    try {
      var response = Calls.await(merger.schedule(request.build(), deadline), deadline);
      span.end(null);
      return Scheduled.of(response, message.outcomeIfKept());
    } catch (DelayqException failure) {
      span.end(failure);
      throw failure;
    }
  }

  /** Is like {@link #schedule}, but does not block. Calls take effect in their order. */
  public CompletableFuture<Scheduled> scheduleAsync(String queue, NewMessage message) {
    ScheduleRequest.Builder request = message.request(queue, codec);
    Tracing.Operation span = tracing.schedule(queue, List.of(request));
    Scheduled.Outcome ifKept = message.outcomeIfKept();
    return merger
        .schedule(request.build(), calls.deadline())
        .orTimeout(calls.timeout().toNanos(), NANOSECONDS)
        .handleAsync(
            (response, thrown) -> {
              var failure =
                  thrown instanceof TimeoutException ? DelayqException.timedOut() : thrown;
              span.end(failure);
              if (failure != null) {
                throw DelayqException.of(failure);
              }
              return Scheduled.of(response, ifKept);
            },
            CALLBACKS);
  }

  /** Schedules any number of messages, and returns a result for each, in order. */
  public List<Result<Scheduled>> scheduleAll(String queue, List<NewMessage> messages) {
    var requests = messages.stream().map(message -> message.request(queue, codec)).toList();
    Tracing.Operation span = tracing.schedule(queue, requests);
    var results =
        bulk.scheduleAll(requests.stream().map(ScheduleRequest.Builder::build).toList(), messages);
    span.end(results.stream().map(Result::error).filter(Objects::nonNull).findFirst().orElse(null));
    return results;
  }

  /** Removes a message, and says whether a worker may have seen it. */
  public CancelOutcome cancel(String queue, String id) {
    return cancel(queue, Target.id(id));
  }

  /** Removes a message, and says whether a worker may have seen it. */
  public CancelOutcome cancel(String queue, Target target) {
    var request = CancelRequest.newBuilder().setQueue(queue).setId(target.id).setIfUid(target.uid);
    return CancelOutcome.of(
        calls.call(DelayQueueGrpc.getCancelMethod(), request.build(), false).getOutcome());
  }

  /** Cancels any number of messages, and returns a result for each, in order. */
  public List<Result<CancelOutcome>> cancelAll(String queue, List<String> ids) {
    return bulk.cancelAll(queue, ids);
  }

  /** Cancels every message with the tag. The queues are names, or patterns such as "mail.*". */
  public CancelledByTag cancelByTag(Collection<String> queues, String tag) {
    return bulk.cancelByTag(queues, tag);
  }

  /** Removes the messages of a group, and returns how many. It needs the right admin. */
  public long purgeGroup(String queue, String group) {
    return bulk.purge(
        queue, MessageFilter.newBuilder().setGroup(NewMessage.notEmpty("group", group)));
  }

  /** Removes the messages with a tag, and returns how many. It needs the right admin. */
  public long purgeTag(String queue, String tag) {
    return bulk.purge(queue, MessageFilter.newBuilder().setTag(NewMessage.notEmpty("tag", tag)));
  }

  /**
   * Schedules acknowledged messages again, with the same id and uid, and returns how many. It needs
   * the right admin, and the queue's keep_done and keep_done_bodies.
   */
  public long replay(String queue, ReplayFilter filter) {
    return bulk.replay(queue, filter.proto());
  }

  /** Moves a scheduled message to a delay from now, and returns its new due time. */
  public Instant reschedule(String queue, String id, Duration delay) {
    return reschedule(queue, Target.id(id), delay);
  }

  /** Moves a scheduled message to a delay from now, and returns its new due time. */
  public Instant reschedule(String queue, Target target, Duration delay) {
    return move(queue, target, RescheduleRequest.newBuilder().setDelay(Times.proto(delay)));
  }

  /** Moves a scheduled message to an instant, and returns its new due time. */
  public Instant reschedule(String queue, String id, Instant time) {
    return reschedule(queue, Target.id(id), time);
  }

  /** Moves a scheduled message to an instant, and returns its new due time. */
  public Instant reschedule(String queue, Target target, Instant time) {
    return move(queue, target, RescheduleRequest.newBuilder().setDueTime(Times.proto(time)));
  }

  private Instant move(String queue, Target target, RescheduleRequest.Builder request) {
    request
        .setQueue(queue)
        .setId(target.id)
        .setIfUid(target.uid)
        .setGiveUpPlace(target.givesUpPlace);
    return Times.instant(
        calls.call(DelayQueueGrpc.getRescheduleMethod(), request.build(), false).getDueTime());
  }

  /** Changes a scheduled, held or dead message, and returns its due time. It is not retried. */
  public Instant update(String queue, String id, Change change) {
    return update(queue, Target.id(id), change);
  }

  /** Changes a scheduled, held or dead message, and returns its due time. It is not retried. */
  public Instant update(String queue, Target target, Change change) {
    var request = change.request(queue, target, codec);
    return Times.instant(calls.call(DelayQueueGrpc.getUpdateMethod(), request, false).getDueTime());
  }

  /** Stops a scheduled message's countdown, and returns the time that remains. */
  public Duration hold(String queue, String id) {
    return hold(queue, Target.id(id));
  }

  /** Stops a scheduled message's countdown, and returns the time that remains. */
  public Duration hold(String queue, Target target) {
    var request = HoldRequest.newBuilder().setQueue(queue).setId(target.id).setIfUid(target.uid);
    return Times.duration(
        calls.call(DelayQueueGrpc.getHoldMethod(), request.build(), true).getRemaining());
  }

  /** Restarts a held message's countdown, and returns its due time. */
  public Instant resume(String queue, String id) {
    return resume(queue, Target.id(id));
  }

  /** Restarts a held message's countdown, and returns its due time. */
  public Instant resume(String queue, Target target) {
    var request = ResumeRequest.newBuilder().setQueue(queue).setId(target.id).setIfUid(target.uid);
    return Times.instant(
        calls.call(DelayQueueGrpc.getResumeMethod(), request.build(), true).getDueTime());
  }

  /** Looks at a message without consuming it. */
  public Optional<Message> get(String queue, String id) {
    var request = GetRequest.newBuilder().setQueue(queue).setId(id).build();
    try {
      var response = calls.call(DelayQueueGrpc.getGetMethod(), request, true);
      return Optional.of(new Message(response.getMessage(), codec));
    } catch (DelayqException failure) {
      if (failure.getCode() == Status.Code.NOT_FOUND) {
        return Optional.empty();
      }
      throw failure;
    }
  }

  /** Returns the last 50 events under an id, oldest first. The queue must have keep_history. */
  public List<Event> history(String queue, String id) {
    var request = GetHistoryRequest.newBuilder().setQueue(queue).setId(id).build();
    return calls.call(DelayQueueGrpc.getGetHistoryMethod(), request, true).getEventsList();
  }

  /** Says whether the server is ready for calls. It throws if the server cannot be reached. */
  public boolean isServing() {
    return calls.call(HEALTH, Empty.getDefaultInstance(), false).getValue() == 1;
  }

  /** Returns the generated client. Its deadline counts from now, so get one for each call. */
  public DelayQueueGrpc.DelayQueueBlockingStub stub() {
    return DelayQueueGrpc.newBlockingStub(calls.channel()).withDeadline(calls.deadline());
  }

  /** Returns the generated Admin client. Its deadline counts from now, so get one for each call. */
  public AdminGrpc.AdminBlockingStub admin() {
    return AdminGrpc.newBlockingStub(calls.channel()).withDeadline(calls.deadline());
  }

  /** Starts the description of a worker. */
  public Worker.Builder worker(String queue, JobHandler handler) {
    return new Worker.Builder(calls, codec, tracing, queue, handler);
  }

  /** Returns an outbox that writes through a JDBC connection. It never calls the server. */
  public Outbox outbox(java.sql.Connection connection) {
    return outbox(
        (sql, method, request) -> {
          try (var statement = connection.prepareStatement(sql)) {
            statement.setString(1, method);
            statement.setString(2, request);
            statement.executeUpdate();
          }
        });
  }

  /** Returns an outbox that writes through a framework's current transaction. */
  public Outbox outbox(Outbox.Statements statements) {
    return new Outbox(statements, "delayq_outbox", codec, tracing);
  }

  /** Ends the connection once the calls under way have ended. Close the workers first. */
  @Override
  public void close() {
    try {
      merger.awaitIdle(calls.deadline());
    } catch (InterruptedException interrupt) {
      Thread.currentThread().interrupt();
    }
    calls.channel().shutdown();
  }

  /** The options of a client. */
  public static final class Builder {
    private String server;
    private String token;
    private String ca;
    private String certificate;
    private String key;
    private Duration timeout = Duration.ofSeconds(10);
    private JsonCodec codec = new MissingCodec();
    private Tracing tracing;

    private Builder() {}

    /** Takes HOST:PORT or a URL. The default is the variable DELAYQ_SERVER, or 127.0.0.1:50051. */
    public Builder server(String address) {
      server = address;
      return this;
    }

    /** The default is the variable DELAYQ_TOKEN. */
    public Builder token(String token) {
      this.token = token;
      return this;
    }

    /** Turns TLS on, and trusts these certificates instead of the JVM's. */
    public Builder ca(String pem) {
      ca = pem;
      return this;
    }

    /** Turns TLS on, and shows this certificate to the server. */
    public Builder identity(String certificatePem, String keyPem) {
      certificate = Objects.requireNonNull(certificatePem, "certificatePem");
      key = Objects.requireNonNull(keyPem, "keyPem");
      return this;
    }

    /** Bounds each call with its retries. The default is 10 seconds. */
    public Builder timeout(Duration timeout) {
      if (timeout.isNegative() || timeout.isZero()) {
        throw new IllegalArgumentException("timeout must be above zero");
      }
      this.timeout = timeout;
      return this;
    }

    /** Allows JSON bodies. */
    public Builder json(JsonCodec codec) {
      this.codec = Objects.requireNonNull(codec, "codec");
      return this;
    }

    /** Sends spans here. The default is the global instance, if OpenTelemetry is present. */
    public Builder openTelemetry(OpenTelemetry openTelemetry) {
      tracing = OpenTelemetryTracing.of(openTelemetry);
      return this;
    }

    /** Returns the client, which does not connect yet. */
    public DelayqClient build() {
      return new DelayqClient(this);
    }
  }
}
