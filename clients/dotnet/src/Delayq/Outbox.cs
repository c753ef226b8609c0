using System.Data.Common;
using System.Text.Json;
using System.Text.RegularExpressions;
using Delayq.Wire;

namespace Delayq;

/// <summary>
/// Writes calls to the outbox table, in the application's own transaction. The methods take the same arguments as the
/// client's. They have no results, since a row takes effect after the commit.
/// </summary>
public sealed partial class Outbox
{
    private readonly DbTransaction _transaction;
    private readonly string _table;
    private readonly JsonSerializerOptions _json;

    internal Outbox(DbTransaction transaction, string table, JsonSerializerOptions json)
    {
        Limits.Require(TableName().IsMatch(table), "The table must be NAME or SCHEMA.NAME, of letters, digits and underscores.");
        (_transaction, _table, _json) = (transaction, table, json);
    }

    /// <summary>Stores a message until it is due. A delay counts from this insert.</summary>
    public async Task ScheduleAsync(string queue, NewMessage message, CancellationToken cancellationToken = default)
    {
        var request = message.ToRequest(queue, _json);
        Limits.CheckDue(message.Due);
        Limits.CheckMessage(request);
        using var activity = Traces.StartSchedule(queue, [request]);
        try
        {
            await InsertAsync("Schedule", request, cancellationToken).ConfigureAwait(false);
        }
        catch (Exception failure)
        {
            activity?.Fail(failure);
            throw;
        }
    }

    /// <summary>Removes a message.</summary>
    public Task CancelAsync(string queue, string id, string ifUid = "", CancellationToken cancellationToken = default) =>
        OnMessageAsync("Cancel", queue, id, ifUid, cancellationToken);

    /// <summary>Cancels every message with the tag. The queues are names, or patterns such as "mail.*".</summary>
    public Task CancelByTagAsync(IEnumerable<string> queues, string tag, CancellationToken cancellationToken = default)
    {
        var request = new V1.CancelByTagRequest { Queues = [.. queues], Tag = tag };
        Limits.Require(request.Queues.Count > 0, "Name at least one queue.");
        request.Queues.ForEach(pattern => Limits.CheckQueue(pattern.Replace('*', 'x')));
        Limits.CheckTag(tag);
        return InsertAsync("CancelByTag", request, cancellationToken);
    }

    /// <summary>Moves a scheduled message.</summary>
    public Task RescheduleAsync(
        string queue, string id, Due due, string ifUid = "", bool giveUpPlace = false, CancellationToken cancellationToken = default)
    {
        Limits.CheckTarget(queue, id);
        Limits.CheckDue(due);
        return InsertAsync("Reschedule", new { queue, id, ifUid, giveUpPlace, due.Delay, DueTime = due.Time, due.When }, cancellationToken);
    }

    /// <summary>Changes the body, the headers or both of a scheduled, held or dead message.</summary>
    public Task UpdateAsync(string queue, string id, Change change, string ifUid = "", CancellationToken cancellationToken = default)
    {
        var request = change.ToRequest(queue, id, ifUid, _json);
        Limits.CheckTarget(queue, id);
        Limits.CheckContent(request.Data, request.Text, request.Headers);
        // In JSON, a field mask is one string.
        var updateMask = string.Join(',', request.UpdateMask!);
        return InsertAsync("Update", new { queue, id, ifUid, request.Data, request.Text, request.Headers, updateMask }, cancellationToken);
    }

    /// <summary>Stops a scheduled message's countdown.</summary>
    public Task HoldAsync(string queue, string id, string ifUid = "", CancellationToken cancellationToken = default) =>
        OnMessageAsync("Hold", queue, id, ifUid, cancellationToken);

    /// <summary>Restarts a held message's countdown.</summary>
    public Task ResumeAsync(string queue, string id, string ifUid = "", CancellationToken cancellationToken = default) =>
        OnMessageAsync("Resume", queue, id, ifUid, cancellationToken);

    private Task OnMessageAsync(string method, string queue, string id, string ifUid, CancellationToken cancellationToken)
    {
        Limits.CheckTarget(queue, id);
        return InsertAsync(method, new { queue, id, ifUid }, cancellationToken);
    }

    private async Task InsertAsync(string method, object request, CancellationToken cancellationToken)
    {
        var connection = _transaction.Connection ?? throw new InvalidOperationException("The transaction has ended.");
        using var command = connection.CreateCommand();
        command.Transaction = _transaction;
        command.CommandText = $"INSERT INTO {_table} (method, request) VALUES (@method, @request)";
        foreach (var (name, value) in new[] { ("@method", method), ("@request", RequestJson.Of(request)) })
        {
            var parameter = command.CreateParameter();
            (parameter.ParameterName, parameter.Value) = (name, value);
            command.Parameters.Add(parameter);
        }
        await command.ExecuteNonQueryAsync(cancellationToken).ConfigureAwait(false);
    }

    [GeneratedRegex(@"^[A-Za-z0-9_]+(\.[A-Za-z0-9_]+)?\z")]
    private static partial Regex TableName();
}
