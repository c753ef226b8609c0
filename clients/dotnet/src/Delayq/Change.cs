using System.Text.Json;

namespace Delayq;

/// <summary>
/// What an update changes. A property that is null leaves its part of the message as it is, and one that is empty clears
/// it. Give a body, Headers or both. The body is one of Text, Data and Json.
/// </summary>
public sealed record Change
{
    /// <summary>A body of text.</summary>
    public string? Text { get; init; }

    /// <summary>A body of bytes.</summary>
    public byte[]? Data { get; init; }

    /// <summary>A body to send as JSON.</summary>
    public object? Json { get; init; }

    /// <summary>These take the place of all the message's headers.</summary>
    public Dictionary<string, string>? Headers { get; init; }

    internal V1.UpdateRequest ToRequest(string queue, string id, string ifUid, JsonSerializerOptions json)
    {
        Limits.CheckOneBody(Text, Data, Json);
        return new()
        {
            Queue = queue,
            Id = id,
            IfUid = ifUid,
            Text = Json is null ? Text : JsonSerializer.Serialize(Json, json),
            Data = Data,
            Headers = new(Headers ?? []),
            // Without a mask, the server would take empty headers to mean that they stay.
            UpdateMask = (Text ?? Data ?? Json, Headers) switch
            {
                (null, null) => throw new ArgumentException("Give a body or headers to change."),
                (_, null) => ["body"],
                (null, _) => ["headers"],
                _ => ["body", "headers"],
            },
        };
    }
}
