namespace Delayq;

// These let a token follow the required arguments without its name.
public sealed partial class DelayqClient
{
    /// <summary>Removes a message, and says whether a worker may have seen it.</summary>
    public Task<CancelOutcome> CancelAsync(string queue, string id, CancellationToken cancellationToken) =>
        CancelAsync(queue, id, "", cancellationToken);

    /// <summary>Moves a scheduled message, and returns its new due time.</summary>
    public Task<DateTimeOffset> RescheduleAsync(string queue, string id, Due due, CancellationToken cancellationToken) =>
        RescheduleAsync(queue, id, due, "", false, cancellationToken);

    /// <summary>Changes a scheduled, held or dead message, and returns its due time. It is not retried.</summary>
    public Task<DateTimeOffset> UpdateAsync(string queue, string id, Change change, CancellationToken cancellationToken) =>
        UpdateAsync(queue, id, change, "", cancellationToken);

    /// <summary>Stops a scheduled message's countdown, and returns the time that remains.</summary>
    public Task<TimeSpan> HoldAsync(string queue, string id, CancellationToken cancellationToken) =>
        HoldAsync(queue, id, "", cancellationToken);

    /// <summary>Restarts a held message's countdown, and returns its due time.</summary>
    public Task<DateTimeOffset> ResumeAsync(string queue, string id, CancellationToken cancellationToken) =>
        ResumeAsync(queue, id, "", cancellationToken);
}
