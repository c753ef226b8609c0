using Delayq.Calls;

namespace Delayq;

// The operations that take several calls, and add up their results.
public sealed partial class DelayqClient
{
    /// <summary>Schedules any number of messages, and returns a result for each, in order.</summary>
    public async Task<IReadOnlyList<Result<Scheduled>>> ScheduleAllAsync(
        string queue, IEnumerable<NewMessage> messages, CancellationToken cancellationToken = default)
    {
        var given = messages.ToList();
        var requests = given.ConvertAll(message => message.ToRequest(queue, Json));
        using var activity = Traces.StartSchedule(queue, requests);
        var (encoded, results) = (requests.ConvertAll(request => new EncodedRequest(request)), new List<Result<Scheduled>>());
        while (results.Count < given.Count)
        {
            var batch = new ScheduleBatch();
            while (results.Count + batch.Count < given.Count && batch.TryAdd(encoded[results.Count + batch.Count]))
            {
            }
            Task<List<Result<V1.ScheduleResponse>>> Send(TimeSpan left) => batch.SendAsync(_transport, left, cancellationToken);
            try
            {
                var sending = batch.IsRepeatable ? Retries.RunAsync(_transport.Timeout, Send, cancellationToken) : Send(_transport.Timeout);
                foreach (var one in await sending.ConfigureAwait(false))
                {
                    results.Add(one.Error is null ? new(Scheduled.Of(one.Value, given[results.Count])) : new(one.Error));
                }
            }
            catch (DelayqException failure)
            {
                results.AddRange(Enumerable.Repeat(new Result<Scheduled>(failure), batch.Count));
            }
        }
        if (results.Find(result => result.Error is not null) is { Error: { } first })
        {
            activity?.Fail(first);
        }
        return results;
    }

    /// <summary>Cancels any number of messages, and returns a result for each, in order.</summary>
    public async Task<IReadOnlyList<Result<CancelOutcome>>> CancelAllAsync(
        string queue, IEnumerable<string> ids, CancellationToken cancellationToken = default)
    {
        var results = new List<Result<CancelOutcome>>();
        foreach (var batch in ids.Chunk(ScheduleBatch.MaxItems))
        {
            try
            {
                var response = await Stub.CancelBatchAsync(new() { Queue = queue, Ids = [.. batch] }, null, cancellationToken).ConfigureAwait(false);
                results.AddRange(response.Outcomes.Select(outcome => new Result<CancelOutcome>(outcome)));
            }
            catch (DelayqException failure)
            {
                results.AddRange(Enumerable.Repeat(new Result<CancelOutcome>(failure), batch.Length));
            }
        }
        return results;
    }

    /// <summary>Cancels every message with the tag. The queues are names, or patterns such as "mail.*".</summary>
    public async Task<CancelledByTag> CancelByTagAsync(IEnumerable<string> queues, string tag, CancellationToken cancellationToken = default)
    {
        var request = new V1.CancelByTagRequest { Queues = [.. queues], Tag = tag };
        var (cancelled, interrupted, listed) = (0L, 0L, new List<V1.MessageRef>());
        V1.CancelByTagResponse step;
        do
        {
            step = await Stub.CancelByTagAsync(request, null, cancellationToken).ConfigureAwait(false);
            (cancelled, interrupted) = (cancelled + (long)step.Cancelled, interrupted + (long)step.Interrupted);
            listed.AddRange(step.InterruptedMessages.Take(ScheduleBatch.MaxItems - listed.Count));
        }
        while ((request.ResumeToken = step.ResumeToken) != "");
        return step.MissingQueues is [var missing, ..]
            ? throw new DelayqException(
                ErrorCode.NotFound,
                $"there is no queue {missing}; in any others, {cancelled} messages were cancelled and {interrupted} interrupted")
            : new(cancelled, interrupted, listed);
    }

    /// <summary>Removes the messages of a group or with a tag, and returns how many. It needs the right admin.</summary>
    public async Task<long> PurgeAsync(string queue, string? group = null, string? tag = null, CancellationToken cancellationToken = default)
    {
        if ((group, tag) is (null, null) or ("", _) or (_, ""))
        {
            throw new ArgumentException("Give a group or a tag, and neither may be empty.");
        }
        var filter = new V1.MessageFilter { Group = group ?? "", Tag = tag ?? "" };
        var (request, total) = (new V1.PurgeRequest { Queue = queue, Filter = filter, TimeLimit = TimeSpan.FromSeconds(1) }, 0L);
        do
        {
            var step = await Admin.PurgeAsync(request, null, cancellationToken).ConfigureAwait(false);
            (total, request.ResumeToken) = (total + (long)step.Count, step.ResumeToken);
        }
        while (request.ResumeToken != "");
        return total;
    }

    /// <summary>
    /// Schedules acknowledged messages again, with the same id and uid, and returns how many. A message must meet every
    /// condition that is given. <c>dueFrom</c> is included, and <c>dueTo</c> is not. It needs the right admin, and the
    /// queue's keep_done and keep_done_bodies.
    /// </summary>
    public async Task<long> ReplayAsync(
        string queue, string? group = null, string? tag = null, DateTimeOffset? dueFrom = null, DateTimeOffset? dueTo = null,
        CancellationToken cancellationToken = default)
    {
        if ((group, tag, dueFrom, dueTo) is (null, null, null, null) || group == "" || tag == "")
        {
            throw new ArgumentException("Give a group, a tag or a due time. A group or a tag must not be empty.");
        }
        var filter = new V1.MessageFilter { State = State.Done, Group = group ?? "", Tag = tag ?? "", DueAfter = dueFrom, DueBefore = dueTo };
        var (request, total) = (new V1.RedriveRequest { Queue = queue, Filter = filter, TimeLimit = TimeSpan.FromSeconds(1) }, 0L);
        do
        {
            var step = await Admin.RedriveAsync(request, null, cancellationToken).ConfigureAwait(false);
            (total, request.ResumeToken) = (total + (long)step.Count, step.ResumeToken);
        }
        while (request.ResumeToken != "");
        return total;
    }
}
