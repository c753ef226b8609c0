namespace Delayq;

// These let a token follow the required arguments without its name.
public sealed partial class Outbox
{
    /// <summary>Removes a message.</summary>
    public Task CancelAsync(string queue, string id, CancellationToken cancellationToken) => CancelAsync(queue, id, "", cancellationToken);

    /// <summary>Moves a scheduled message.</summary>
    public Task RescheduleAsync(string queue, string id, Due due, CancellationToken cancellationToken) =>
        RescheduleAsync(queue, id, due, "", false, cancellationToken);

    /// <summary>Changes the body, the headers or both of a scheduled, held or dead message.</summary>
    public Task UpdateAsync(string queue, string id, Change change, CancellationToken cancellationToken) =>
        UpdateAsync(queue, id, change, "", cancellationToken);

    /// <summary>Stops a scheduled message's countdown.</summary>
    public Task HoldAsync(string queue, string id, CancellationToken cancellationToken) => HoldAsync(queue, id, "", cancellationToken);

    /// <summary>Restarts a held message's countdown.</summary>
    public Task ResumeAsync(string queue, string id, CancellationToken cancellationToken) => ResumeAsync(queue, id, "", cancellationToken);
}
