using System.Text.Json;

namespace Delayq;

/// <summary>A message to schedule. Give at most one of Text, Data and Json.</summary>
/// <param name="Due">When it falls due.</param>
public sealed record NewMessage(Due Due)
{
    /// <summary>What Cancel needs. It also makes a repeated call harmless. The default is a random one.</summary>
    public string? Id { get; init; }

    /// <summary>A body of text.</summary>
    public string? Text { get; init; }

    /// <summary>A body of bytes.</summary>
    public byte[]? Data { get; init; }

    /// <summary>A body to send as JSON.</summary>
    public object? Json { get; init; }

    /// <summary>Up to 64 headers.</summary>
    public Dictionary<string, string> Headers { get; init; } = [];

    /// <summary>What happens if the id is taken. By default the existing message is kept.</summary>
    public OnConflict OnConflict { get; init; }

    /// <summary>Replaces the queue's retry policy for this message.</summary>
    public RetryPolicy? Retry { get; init; }

    /// <summary>Drops the message if it is still waiting this long past its due time.</summary>
    public TimeSpan? ExpireAfter { get; init; }

    /// <summary>Adds a random delay of up to this.</summary>
    public TimeSpan? Jitter { get; init; }

    /// <summary>Its tenant, merchant, user or order.</summary>
    public string? Group { get; init; }

    /// <summary>From -2 to 2. Among messages that are due, a higher one goes first.</summary>
    public int Priority { get; init; }

    /// <summary>Labels by which it can be cancelled or found.</summary>
    public IReadOnlyList<string> Tags { get; init; } = [];

    /// <summary>The hours in which it may be delivered.</summary>
    public Window? Window { get; init; }

    /// <summary>Makes the delay count only the open hours of the window.</summary>
    public bool CountOpenTime { get; init; }

    /// <summary>Bounds a debounce or a digest, so it needs <see cref="OnConflict.Replace"/> or <see cref="Digest"/>.</summary>
    public TimeSpan? MaxDelay { get; init; }

    /// <summary>Adds the body and headers as an item to a digest. Id then names the item. Do not give OnConflict with it.</summary>
    public Digest? Digest { get; init; }

    internal V1.ScheduleRequest ToRequest(string queue, JsonSerializerOptions json)
    {
        if (Id == "" || Group == "")
        {
            throw new ArgumentException("An id or a group must not be empty.");
        }
        Limits.CheckOneBody(Text, Data, Json);
        if (Digest is not null && OnConflict != OnConflict.Unspecified)
        {
            throw new ArgumentException("OnConflict cannot be given with Digest.");
        }
        return new()
        {
            Queue = queue,
            // A queue that is partitioned by group needs the group at the start of the id.
            Id = Id ?? (Group is null ? $"{Guid.NewGuid()}" : $"{Group}/{Guid.NewGuid()}"),
            Delay = Due.Delay,
            DueTime = Due.Time,
            When = Due.When,
            Text = Json is null ? Text : JsonSerializer.Serialize(Json, json),
            Data = Data,
            Headers = new(Headers),
            OnConflict = OnConflict,
            Retry = Retry,
            ExpireAfter = ExpireAfter,
            Jitter = Jitter,
            Group = Group ?? "",
            Priority = Priority,
            Tags = [.. Tags],
            Window = Window,
            CountOpenTime = CountOpenTime,
            MaxDelay = MaxDelay,
            Digest = Digest,
        };
    }
}
