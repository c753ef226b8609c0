using System.Text.Json;
using Delayq.Calls;
using Delayq.Wire;

namespace Delayq;

/// <summary>
/// A connection to a server, which it opens when first used. Make one, and share it. A call that fails throws
/// <see cref="DelayqException"/>. With <c>ifUid</c>, a call acts only on the message with that uid, and not on a later
/// one with the same id.
/// </summary>
public sealed partial class DelayqClient : IDisposable
{
    private readonly Transport _transport;
    private readonly Merger _merger;

    /// <summary>Every option has a default.</summary>
    public DelayqClient(DelayqOptions? options = null)
    {
        options ??= new();
        ArgumentOutOfRangeException.ThrowIfLessThanOrEqual(options.Timeout, TimeSpan.Zero);
        (_transport, Json) = (new(options), options.Json ?? JsonSerializerOptions.Web);
        (_merger, Stub, Admin) = (new(_transport), new(_transport), new(_transport));
    }

    /// <summary>The generated client of the DelayQueue service, which sends the token too.</summary>
    public V1.DelayQueueClient Stub { get; }

    /// <summary>The generated client of the Admin service, which sends the token too.</summary>
    public V1.AdminClient Admin { get; }

    internal JsonSerializerOptions Json { get; }

    /// <summary>Stores a message until it is due. Concurrent calls on one queue share a request.</summary>
    public async Task<Scheduled> ScheduleAsync(string queue, NewMessage message, CancellationToken cancellationToken = default)
    {
        var request = message.ToRequest(queue, Json);
        using var activity = Traces.StartSchedule(queue, [request]);
        try
        {
            return Scheduled.Of(await _merger.ScheduleAsync(request, cancellationToken).ConfigureAwait(false), message);
        }
        catch (Exception failure)
        {
            activity?.Fail(failure);
            throw;
        }
    }

    /// <summary>Removes a message, and says whether a worker may have seen it.</summary>
    public async Task<CancelOutcome> CancelAsync(string queue, string id, string ifUid = "", CancellationToken cancellationToken = default) =>
        (await Stub.CancelAsync(new() { Queue = queue, Id = id, IfUid = ifUid }, null, cancellationToken).ConfigureAwait(false)).Outcome;

    /// <summary>
    /// Moves a scheduled message, and returns its new due time. With <c>giveUpPlace</c>, the rest of an ordered group
    /// may pass it.
    /// </summary>
    public async Task<DateTimeOffset> RescheduleAsync(
        string queue, string id, Due due, string ifUid = "", bool giveUpPlace = false, CancellationToken cancellationToken = default)
    {
        var request = new V1.RescheduleRequest { Queue = queue, Id = id, IfUid = ifUid, GiveUpPlace = giveUpPlace };
        (request.Delay, request.DueTime, request.When) = (due.Delay, due.Time, due.When);
        return (await Stub.RescheduleAsync(request, null, cancellationToken).ConfigureAwait(false)).DueTime!.Value;
    }

    /// <summary>Changes a scheduled, held or dead message, and returns its due time. It is not retried.</summary>
    public async Task<DateTimeOffset> UpdateAsync(
        string queue, string id, Change change, string ifUid = "", CancellationToken cancellationToken = default) =>
        (await Stub.UpdateAsync(change.ToRequest(queue, id, ifUid, Json), null, cancellationToken).ConfigureAwait(false)).DueTime!.Value;

    /// <summary>Stops a scheduled message's countdown, and returns the time that remains.</summary>
    public async Task<TimeSpan> HoldAsync(string queue, string id, string ifUid = "", CancellationToken cancellationToken = default) =>
        (await RetriedAsync(Stub.HoldAsync, new V1.HoldRequest { Queue = queue, Id = id, IfUid = ifUid }, cancellationToken)
            .ConfigureAwait(false)).Remaining ?? default;

    /// <summary>Restarts a held message's countdown, and returns its due time.</summary>
    public async Task<DateTimeOffset> ResumeAsync(string queue, string id, string ifUid = "", CancellationToken cancellationToken = default) =>
        (await RetriedAsync(Stub.ResumeAsync, new V1.ResumeRequest { Queue = queue, Id = id, IfUid = ifUid }, cancellationToken)
            .ConfigureAwait(false)).DueTime!.Value;

    /// <summary>Looks at a message without consuming it. It returns null if there is none.</summary>
    public async Task<DelayqMessage?> GetAsync(string queue, string id, CancellationToken cancellationToken = default)
    {
        try
        {
            var request = new V1.GetRequest { Queue = queue, Id = id };
            return new((await RetriedAsync(Stub.GetAsync, request, cancellationToken).ConfigureAwait(false)).Message!, Json);
        }
        catch (DelayqException failure) when (failure.Code == ErrorCode.NotFound)
        {
            return null;
        }
    }

    /// <summary>Returns the last 50 events under an id, oldest first. The queue must have keep_history.</summary>
    public async Task<IReadOnlyList<V1.Event>> GetHistoryAsync(string queue, string id, CancellationToken cancellationToken = default) =>
        (await RetriedAsync(Stub.GetHistoryAsync, new V1.GetHistoryRequest { Queue = queue, Id = id }, cancellationToken)
            .ConfigureAwait(false)).Events;

    /// <summary>Says whether the server is ready for calls. It throws if the server cannot be reached.</summary>
    public Task<bool> IsServingAsync(CancellationToken cancellationToken = default) => _transport.IsServingAsync(cancellationToken);

    /// <summary>Returns an outbox that writes in a transaction of the application's. It never calls the server.</summary>
    public Outbox Outbox(System.Data.Common.DbTransaction transaction, string table = "delayq_outbox") => new(transaction, table, Json);

    /// <summary>Ends the connection. Stop the client's workers first.</summary>
    public void Dispose() => _transport.Dispose();

    private Task<TResponse> RetriedAsync<TRequest, TResponse>(
        Func<TRequest, TimeSpan?, CancellationToken, Task<TResponse>> call, TRequest request, CancellationToken cancellationToken) =>
        Retries.RunAsync(_transport.Timeout, left => call(request, left, cancellationToken), cancellationToken);
}
