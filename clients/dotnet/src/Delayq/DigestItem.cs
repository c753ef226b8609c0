using System.Text;
using System.Text.Json;

namespace Delayq;

/// <summary>One of the things that a digest has collected.</summary>
public sealed class DigestItem
{
    private readonly V1.Item _proto;
    private readonly JsonSerializerOptions _json;

    internal DigestItem(V1.Item proto, JsonSerializerOptions json) => (_proto, _json) = (proto, json);

    /// <summary>The id of the message that added it.</summary>
    public string Id => _proto.Id;

    /// <summary>The body as text, however it was sent.</summary>
    public string Text => _proto.Text ?? Encoding.UTF8.GetString(_proto.Data ?? []);

    /// <summary>The body as bytes, however it was sent.</summary>
    public byte[] Data => _proto.Data ?? Encoding.UTF8.GetBytes(_proto.Text ?? "");

    /// <summary>Its headers.</summary>
    public IReadOnlyDictionary<string, string> Headers => _proto.Headers;

    /// <summary>When it was accepted.</summary>
    public DateTimeOffset CreateTime => _proto.CreateTime ?? default;

    /// <summary>Decodes the body.</summary>
    public T Json<T>() => JsonSerializer.Deserialize<T>(Text, _json) ?? throw new JsonException("The body is null.");
}
