using System.Text;
using System.Text.Json;

namespace Delayq;

/// <summary>A stored message.</summary>
public sealed class DelayqMessage
{
    private readonly JsonSerializerOptions _json;

    internal DelayqMessage(V1.Message proto, JsonSerializerOptions json) => (Proto, _json) = (proto, json);

    /// <summary>All its fields.</summary>
    public V1.Message Proto { get; }

    /// <summary>The name of its queue.</summary>
    public string Queue => Proto.Queue;

    /// <summary>Its id in that queue.</summary>
    public string Id => Proto.Id;

    /// <summary>A value that differs for each use of the id, and stays the same through retries.</summary>
    public string Uid => Proto.Uid;

    /// <summary>The body as text, however it was sent.</summary>
    public string Text => Proto.Text ?? Encoding.UTF8.GetString(Proto.Data ?? []);

    /// <summary>The body as bytes, however it was sent.</summary>
    public byte[] Data => Proto.Data ?? Encoding.UTF8.GetBytes(Proto.Text ?? "");

    /// <summary>Its headers.</summary>
    public IReadOnlyDictionary<string, string> Headers => Proto.Headers;

    /// <summary>Its group, or an empty string.</summary>
    public string Group => Proto.Group;

    /// <summary>Its tags.</summary>
    public IReadOnlyList<string> Tags => Proto.Tags;

    /// <summary>When it is or was due. A retry moves this.</summary>
    public DateTimeOffset DueTime => Proto.DueTime ?? default;

    /// <summary>The number of its deliveries, a running one included.</summary>
    public int Attempt => (int)Proto.Attempt;

    /// <summary>Why its latest delivery failed, or an empty string.</summary>
    public string LastError => Proto.LastError;

    /// <summary>Where it is in its life.</summary>
    public State State => Proto.State;

    /// <summary>Its key if it is a digest, or else an empty string. A digest has no body or headers of its own.</summary>
    public string DigestKey => Proto.DigestKey;

    /// <summary>A digest's items in order of acceptance. Any other message has none.</summary>
    public IReadOnlyList<DigestItem> Items => field ??= Proto.Items.ConvertAll(item => new DigestItem(item, _json));

    /// <summary>Decodes the body. It fails for a digest, whose bodies are in its items.</summary>
    public T Json<T>() => DigestKey == ""
        ? JsonSerializer.Deserialize<T>(Text, _json) ?? throw new JsonException("The body is null.")
        : throw new InvalidOperationException("The message is a digest, so read its Items instead of its body.");
}
