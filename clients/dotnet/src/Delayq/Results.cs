namespace Delayq;

/// <summary>
/// Describes the message that stands after a Schedule. With the outcome Kept, that is the older one. For an item, it is
/// its digest.
/// </summary>
public sealed record Scheduled(string Id, string Uid, DateTimeOffset DueTime, ScheduleOutcome Outcome)
{
    /// <summary>An id that the client chose can only have been taken by an earlier try of the same call.</summary>
    internal static Scheduled Of(V1.ScheduleResponse response, NewMessage message)
    {
        var outcome = response.Outcome;
        if (message.Id is null && outcome == ScheduleOutcome.Kept)
        {
            outcome = message.Digest is null ? ScheduleOutcome.Created : ScheduleOutcome.Appended;
        }
        return new(response.Id, response.Uid, response.DueTime!.Value, outcome);
    }
}

/// <summary>The value or the error of one item in a call on many.</summary>
public sealed class Result<T>
{
    private readonly T _value = default!;

    internal Result(T value) => _value = value;

    internal Result(DelayqException error) => Error = error;

    /// <summary>The value. It throws the error if there is one.</summary>
    public T Value => Error is null ? _value : throw Error.Copy();

    /// <summary>Why the item failed, or null.</summary>
    public DelayqException? Error { get; }
}

/// <summary>Counts the messages that were cancelled by their tag.</summary>
/// <param name="Cancelled">Those that no worker has seen.</param>
/// <param name="Interrupted">Those that a worker may have seen.</param>
/// <param name="InterruptedMessages">Up to 1,000 of the interrupted.</param>
public sealed record CancelledByTag(long Cancelled, long Interrupted, IReadOnlyList<V1.MessageRef> InterruptedMessages);
