package delayq;

import delayq.v1.ScheduleResponse;
import java.time.Instant;

/** Describes the message that stands after a Schedule. For an item, that is its digest. */
public record Scheduled(String id, String uid, Instant dueTime, Outcome outcome) {
  /** What Schedule did. */
  public enum Outcome {
    /** The id was free, or the item opened a digest. */
    CREATED,
    /** The id was taken, and nothing was stored. */
    KEPT,
    /** The new message took the place of another. */
    REPLACED,
    /** The item was added to a digest that was already open. */
    APPENDED
  }

  static Scheduled of(ScheduleResponse response, Outcome ifKept) {
    String name = response.getOutcome().name().substring("SCHEDULE_OUTCOME_".length());
    Outcome outcome = name.equals("KEPT") ? ifKept : Outcome.valueOf(name);
    return new Scheduled(
        response.getId(), response.getUid(), Times.instant(response.getDueTime()), outcome);
  }
}
