package delayq;

import delayq.v1.MessageFilter;
import delayq.v1.State;
import java.time.Instant;

/**
 * Chooses the done messages to replay. Give at least one condition. A message must meet all that
 * are given. Each method changes this object and returns it.
 */
public final class ReplayFilter {
  private final MessageFilter.Builder filter = MessageFilter.newBuilder();

  /** Chooses the messages of a group. */
  public ReplayFilter group(String group) {
    filter.setGroup(NewMessage.notEmpty("group", group));
    return this;
  }

  /** Chooses the messages with a tag. */
  public ReplayFilter tag(String tag) {
    filter.setTag(NewMessage.notEmpty("tag", tag));
    return this;
  }

  /** Chooses the messages that were due at or after this. */
  public ReplayFilter dueFrom(Instant time) {
    filter.setDueAfter(Times.proto(time));
    return this;
  }

  /** Chooses the messages that were due before this. */
  public ReplayFilter dueTo(Instant time) {
    filter.setDueBefore(Times.proto(time));
    return this;
  }

  MessageFilter proto() {
    Limits.require(!filter.getAllFields().isEmpty(), "give a group, a tag or a due time");
    return filter.clone().setState(State.STATE_DONE).build();
  }
}
