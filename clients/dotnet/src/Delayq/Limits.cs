using System.Text;
using System.Text.RegularExpressions;

namespace Delayq;

/// <summary>Checks a request against the server's limits, for a call whose caller would not hear the server's answer.</summary>
internal static partial class Limits
{
    public static void Require(bool condition, string rule)
    {
        if (!condition)
        {
            throw new ArgumentException(rule);
        }
    }

    public static void CheckQueue(string queue) =>
        Require(QueueName().IsMatch(queue), "A queue's name must be 1 to 128 of A-Z a-z 0-9 . _ : -");

    public static void CheckTarget(string queue, string id)
    {
        CheckQueue(queue);
        Require(Bytes(id) is >= 1 and <= 256, "An id must be 1 to 256 bytes.");
    }

    public static void CheckTag(string tag) => Require(Bytes(tag) is >= 1 and <= 128, "A tag must be 1 to 128 bytes.");

    public static void CheckDue(Due due) => Require(due.Delay is not { Ticks: < 0 }, "A delay must not be negative.");

    public static void CheckOneBody(string? text, byte[]? data, object? json) =>
        Require((text, data, json) is (_, null, null) or (null, _, null) or (null, null, _), "Give only one of Text, Data and Json.");

    public static void CheckContent(byte[]? data, string? text, Dictionary<string, string> headers)
    {
        Require((data?.Length ?? Bytes(text ?? "")) <= 1 << 20, "A body must be at most 1 MiB.");
        Require(
            headers.Count <= 64 && headers.Sum(it => Bytes(it.Key + it.Value)) <= 16 << 10,
            "There can be 64 headers, with 16 KiB in all.");
    }

    public static void CheckMessage(V1.ScheduleRequest request)
    {
        CheckTarget(request.Queue, request.Id);
        CheckContent(request.Data, request.Text, request.Headers);
        Require(Bytes(request.Group) <= 128 && !request.Group.Contains('/'), "A group is up to 128 bytes, with no /.");
        Require(request.Priority is >= -2 and <= 2, "A priority must be from -2 to 2.");
        Require(request.Tags.Distinct().Count() <= 8, "There can be 8 tags.");
        request.Tags.ForEach(CheckTag);
        if (request.Digest is { } digest)
        {
            Require(Bytes(digest.Key) is >= 1 and <= 200, "A digest's key must be 1 to 200 bytes.");
            Require(digest.MaxItems <= 1_000, "A digest can have at most 1,000 items.");
        }
    }

    private static int Bytes(string text) => Encoding.UTF8.GetByteCount(text);

    [GeneratedRegex(@"^[A-Za-z0-9._:-]{1,128}\z")]
    private static partial Regex QueueName();
}
