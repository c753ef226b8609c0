package delayq.spring;

import delayq.DigestItem;
import delayq.Job;
import delayq.JobHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Type;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.GenericTypeResolver;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.scheduling.annotation.Async;
import org.springframework.util.ReflectionUtils;

/** Calls a method with a job's values. It goes through the bean's proxy, as a transaction needs. */
record ListenerMethod(Object bean, Method method, List<Function<Job, Object>> arguments)
    implements JobHandler {
  static ListenerMethod of(Object bean, Method method) {
    Class<?> beanClass = AopUtils.getTargetClass(bean);
    if (method.getReturnType() != void.class
        || AnnotatedElementUtils.hasAnnotation(method, Async.class)
        || AnnotatedElementUtils.hasAnnotation(beanClass, Async.class)) {
      throw new IllegalStateException(
          method + " must be void and not @Async, since returning acknowledges its message");
    }
    if (Arrays.stream(method.getParameterTypes()).filter(type -> type != Job.class).count() > 1) {
      throw new IllegalStateException(
          method + " may take only a Job, and one body or list of items");
    }
    Method invocable = AopUtils.selectInvocableMethod(method, bean.getClass());
    ReflectionUtils.makeAccessible(invocable);
    var arguments =
        Arrays.stream(method.getGenericParameterTypes())
            .map(type -> argument(GenericTypeResolver.resolveType(type, beanClass)));
    return new ListenerMethod(bean, invocable, arguments.toList());
  }

  private static Function<Job, Object> argument(Type type) {
    if (type == Job.class) {
      return job -> job;
    }
    if (isListOfItems(ResolvableType.forType(type))) {
      return job -> requireDigest(job).items();
    }
    Function<Job, Object> body =
        type == String.class ? Job::text : type == byte[].class ? Job::data : job -> job.json(type);
    return body.compose(ListenerMethod::refuseDigest);
  }

  private static boolean isListOfItems(ResolvableType type) {
    return type.toClass().isAssignableFrom(List.class)
        && type.getGeneric(0).resolve() == DigestItem.class;
  }

  /** The listener would otherwise get no items, and acknowledge a body that it has not seen. */
  private static Job requireDigest(Job job) {
    if (!job.isDigest()) {
      throw new IllegalStateException(
          "the message is not a digest, so its listener must take a body or only a Job");
    }
    return job;
  }

  /** The listener would otherwise get an empty body, and acknowledge items that it has not seen. */
  private static Job refuseDigest(Job job) {
    if (job.isDigest()) {
      throw new IllegalStateException(
          "the message is a digest, so its listener must take a List<DigestItem> or only a Job");
    }
    return job;
  }

  @Override
  public void handle(Job job) throws Exception {
    try {
      method.invoke(bean, arguments.stream().map(argument -> argument.apply(job)).toArray());
    } catch (InvocationTargetException failure) {
      ReflectionUtils.rethrowException(failure.getCause());
    }
  }
}
