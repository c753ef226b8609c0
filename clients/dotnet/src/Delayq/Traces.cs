using System.Diagnostics;
using System.Text;

namespace Delayq;

/// <summary>Makes activities by OpenTelemetry's conventions for messaging.</summary>
internal static class Traces
{
    private const int MaxHeaders = 64;
    private const int MaxHeaderBytes = 16 << 10;
    private static readonly ActivitySource Source = new("Delayq");

    /// <summary>Puts the trace's context into the requests, also if nothing listens to this source.</summary>
    public static Activity? StartSchedule(string queue, IReadOnlyList<V1.ScheduleRequest> requests)
    {
        var activity = Source.HasListeners() ? Source.StartActivity($"schedule {queue}", ActivityKind.Producer) : null;
        activity?.Describe("schedule", "send", queue);
        if (requests.Count != 1)
        {
            activity?.AddTag("messaging.batch.message_count", requests.Count);
        }
        else if (requests[0].Digest is null)
        {
            // An item's id names no message, so its activity has none.
            activity?.AddTag("messaging.message.id", requests[0].Id);
        }
        if (Activity.Current is { IdFormat: ActivityIdFormat.W3C } current)
        {
            foreach (var request in requests)
            {
                AddContext(request.Headers, current);
            }
        }
        return activity;
    }

    /// <summary>
    /// The activity is both a child of the message's Schedule and linked to it. A digest's activity is linked to the
    /// Schedule of each item.
    /// </summary>
    public static Activity? StartHandler(DelayqMessage message)
    {
        var (parent, state) = (message.Headers.GetValueOrDefault("traceparent"), message.Headers.GetValueOrDefault("tracestate"));
        var hasParent = ActivityContext.TryParse(parent, state, isRemote: true, out var context);
        // An activity around the whole worker would otherwise be the parent of a message that has no context.
        Activity.Current = null;
        if (!Source.HasListeners())
        {
            // What the handler does, and logs, then still belongs to the message's trace.
            return hasParent ? new Activity("Delayq.Process") { TraceStateString = state }.SetParentId(parent!).Start() : null;
        }
        return Source.StartActivity($"process {message.Queue}", ActivityKind.Consumer, context, links: hasParent ? [new(context)] : LinksToItems(message))
            ?.Describe("process", "process", message.Queue).AddTag("messaging.message.id", message.Id);
    }

    public static void Fail(this Activity activity, Exception failure) =>
        activity.SetStatus(ActivityStatusCode.Error)
            .SetTag("error.type", failure is DelayqException call ? $"{call.Code}" : failure.GetType().FullName);

    private static IEnumerable<ActivityLink> LinksToItems(DelayqMessage message)
    {
        foreach (var headers in message.Items.Select(item => item.Headers))
        {
            var (parent, state) = (headers.GetValueOrDefault("traceparent"), headers.GetValueOrDefault("tracestate"));
            if (ActivityContext.TryParse(parent, state, isRemote: true, out var context))
            {
                yield return new(context);
            }
        }
    }

    private static Activity Describe(this Activity activity, string name, string type, string queue) => activity
        .AddTag("messaging.system", "delayq").AddTag("messaging.destination.name", queue)
        .AddTag("messaging.operation.name", name).AddTag("messaging.operation.type", type);

    /// <summary>Leaves alone a message that has a context of its own, or no room for one.</summary>
    private static void AddContext(Dictionary<string, string> headers, Activity current)
    {
        if (!headers.TryAdd("traceparent", current.Id!))
        {
            return;
        }
        var addedState = current.TraceStateString is { Length: > 0 } state && headers.TryAdd("tracestate", state);
        if (headers.Count > MaxHeaders || headers.Sum(it => Encoding.UTF8.GetByteCount(it.Key + it.Value)) > MaxHeaderBytes)
        {
            headers.Remove("traceparent");
            _ = addedState && headers.Remove("tracestate");
        }
    }
}
