package delayq;

import delayq.v1.AdminGrpc;
import delayq.v1.CancelBatchRequest;
import delayq.v1.CancelByTagRequest;
import delayq.v1.CancelByTagResponse;
import delayq.v1.DelayQueueGrpc;
import delayq.v1.MessageFilter;
import delayq.v1.MessageRef;
import delayq.v1.PurgeRequest;
import delayq.v1.RedriveRequest;
import delayq.v1.ScheduleBatchRequest;
import delayq.v1.ScheduleRequest;
import delayq.v1.ScheduleResult;
import io.grpc.Status;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;

/** The operations that take several calls, and add up their results. */
record Bulk(Calls calls) {
  List<Result<Scheduled>> scheduleAll(List<ScheduleRequest> requests, List<NewMessage> messages) {
    var results = new ArrayList<Result<Scheduled>>();
    while (results.size() < requests.size()) {
      var batch = ScheduleBatchRequest.newBuilder();
      long bytes = 0;
      for (ScheduleRequest next : requests.subList(results.size(), requests.size())) {
        if (!Batches.hasRoom(batch.getRequestsCount(), bytes, next)) {
          break;
        }
        batch.addRequests(next);
        bytes += next.getSerializedSize();
      }
      boolean isRepeatable = batch.getRequestsList().stream().allMatch(Batches::isRepeatable);
      try {
        var reply =
            calls.call(DelayQueueGrpc.getScheduleBatchMethod(), batch.build(), isRepeatable);
        for (ScheduleResult one : reply.getResultsList()) {
          Scheduled.Outcome ifKept = messages.get(results.size()).outcomeIfKept();
          results.add(
              one.hasError()
                  ? new Result<>(null, DelayqException.of(one.getError()))
                  : new Result<>(Scheduled.of(one.getResponse(), ifKept), null));
        }
      } catch (DelayqException failure) {
        results.addAll(Collections.nCopies(batch.getRequestsCount(), new Result<>(null, failure)));
      }
    }
    return results;
  }

  List<Result<CancelOutcome>> cancelAll(String queue, List<String> ids) {
    var results = new ArrayList<Result<CancelOutcome>>();
    for (List<String> batch : Batches.of(ids)) {
      var request = CancelBatchRequest.newBuilder().setQueue(queue).addAllIds(batch).build();
      try {
        var reply = calls.call(DelayQueueGrpc.getCancelBatchMethod(), request, false);
        reply
            .getOutcomesList()
            .forEach(it -> results.add(new Result<>(CancelOutcome.of(it), null)));
      } catch (DelayqException failure) {
        results.addAll(Collections.nCopies(batch.size(), new Result<>(null, failure)));
      }
    }
    return results;
  }

  CancelledByTag cancelByTag(Collection<String> queues, String tag) {
    var request = CancelByTagRequest.newBuilder().addAllQueues(queues).setTag(tag);
    long cancelled = 0;
    long interrupted = 0;
    var listed = new ArrayList<MessageRef>();
    CancelByTagResponse step;
    do {
      step = calls.call(DelayQueueGrpc.getCancelByTagMethod(), request.build(), false);
      cancelled += step.getCancelled();
      interrupted += step.getInterrupted();
      int room = Batches.MAX_ITEMS - listed.size();
      step.getInterruptedMessagesList().stream().limit(room).forEach(listed::add);
      request.setResumeToken(step.getResumeToken());
    } while (!step.getResumeToken().isEmpty());
    if (step.getMissingQueuesCount() > 0) {
      String text =
          "there is no queue %s; in any others, %d messages were cancelled and %d interrupted"
              .formatted(step.getMissingQueues(0), cancelled, interrupted);
      throw new DelayqException(Status.Code.NOT_FOUND, text, null);
    }
    return new CancelledByTag(cancelled, interrupted, List.copyOf(listed));
  }

  long purge(String queue, MessageFilter.Builder filter) {
    var request =
        PurgeRequest.newBuilder()
            .setQueue(queue)
            .setFilter(filter)
            .setTimeLimit(Times.proto(Duration.ofSeconds(1)));
    long total = 0;
    do {
      var step = calls.call(AdminGrpc.getPurgeMethod(), request.build(), false);
      total += step.getCount();
      request.setResumeToken(step.getResumeToken());
    } while (!request.getResumeToken().isEmpty());
    return total;
  }

  long replay(String queue, MessageFilter filter) {
    var request =
        RedriveRequest.newBuilder()
            .setQueue(queue)
            .setFilter(filter)
            .setTimeLimit(Times.proto(Duration.ofSeconds(1)));
    long total = 0;
    do {
      var step = calls.call(AdminGrpc.getRedriveMethod(), request.build(), false);
      total += step.getCount();
      request.setResumeToken(step.getResumeToken());
    } while (!request.getResumeToken().isEmpty());
    return total;
  }
}
