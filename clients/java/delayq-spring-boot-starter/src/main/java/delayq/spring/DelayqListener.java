package delayq.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Runs a bean's void method on each message of a queue, as a {@link delayq.JobHandler}.
 *
 * <p>The method may take a {@link delayq.Job}, a body, or both. A body of String or byte[] is given
 * as it is, and any other is decoded from JSON. Each attribute may have property placeholders.
 *
 * <p>For digests, it takes a {@code List<DigestItem>} in place of the body. A message of the other
 * kind fails and is retried. A method that takes only a Job gets both kinds.
 */
@Documented
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
public @interface DelayqListener {
  /** Names the queue. */
  String value();

  /** Says how many messages run at once. The default is delayq.listener.concurrency. */
  String concurrency() default "";

  /** Gives the lease, such as "30s". The default is delayq.listener.lease. */
  String lease() default "";
}
