using System.Threading.Channels;
using Delayq.Testing;
using Delayq.Wire;
using static Delayq.Tests.Assert;

namespace Delayq.Tests;

internal static class ClientTests
{
    private static readonly TimeSpan Hour = TimeSpan.FromHours(1);

    public static async Task AMessageIsScheduledMovedHeldAndCancelled(Sandbox sandbox)
    {
        var client = sandbox.Client;
        await client.Admin.CreateQueueAsync(new() { Queue = "q" });
        await client.Admin.UpdateQueueAsync(new() { Queue = "q", Settings = new() { KeepHistory = Hour }, UpdateMask = ["keep_history"] });
        var message = new NewMessage(Hour) { Id = "a", Json = new { Order = 42 } };
        var first = await client.ScheduleAsync("q", message);
        Equal((ScheduleOutcome.Created, ScheduleOutcome.Kept), (first.Outcome, (await client.ScheduleAsync("q", message)).Outcome));

        var later = (first.DueTime + Hour).ToOffset(TimeSpan.FromHours(5.5));
        Equal(later, await client.RescheduleAsync("q", "a", later));
        Equal(1, (await client.HoldAsync("q", "a")).Hours);
        var found = (await client.GetAsync("q", "a"))!;
        Equal((State.Held, """{"order":42}"""), (found.State, found.Text));
        Equal(true, await client.ResumeAsync("q", "a") > later);

        Equal(CancelOutcome.NotFound, await client.CancelAsync("q", "a", ifUid: (await client.ScheduleAsync("q", new("1h"))).Uid));
        Equal(CancelOutcome.Cancelled, await client.CancelAsync("q", "a", ifUid: first.Uid));
        Equal(5, (await client.GetHistoryAsync("q", "a")).Count);
        Equal(null, await client.GetAsync("q", "a"));
        await Fails(ErrorCode.InvalidArgument, client.ScheduleAsync("q", new(default(DateTimeOffset))));
    }

    public static async Task UpdateChangesOnlyWhatIsGiven(Sandbox sandbox)
    {
        var client = sandbox.Client;
        var first = await client.ScheduleAsync("q", new(Hour) { Id = "a", Text = "old", Headers = { ["h"] = "v" } });
        (Change, string)[] steps =
        [
            (new() { Text = "new" }, "new [h, v]"),
            (new() { Headers = new() { ["i"] = "w" } }, "new [i, w]"),
            (new() { Text = "" }, " [i, w]"),
            (new() { Json = 7, Headers = [] }, "7 "),
            (new() { Data = [] }, " "),
        ];
        foreach (var (change, expected) in steps)
        {
            Equal(first.DueTime, await client.UpdateAsync("q", "a", change, ifUid: first.Uid));
            var found = (await client.GetAsync("q", "a"))!;
            Equal(expected, $"{found.Text} {string.Concat(found.Headers)}");
        }
        var other = await client.ScheduleAsync("q", new(Hour));
        await Fails(ErrorCode.NotFound, client.UpdateAsync("q", "a", new() { Json = 1 }, ifUid: other.Uid));
    }

    public static async Task WrongChangesAreRefused(Sandbox sandbox)
    {
        await Throws<ArgumentException>(sandbox.Client.UpdateAsync("q", "a", new()));
        Change[] changes =
        [
            new(), new() { Text = "", Json = 1 }, new() { Data = new byte[(1 << 20) + 1] },
            new() { Headers = new() { ["h"] = new('v', 16 << 10) } },
        ];
        foreach (var change in changes)
        {
            await Throws<ArgumentException>(Task.Run(() => sandbox.Client.Outbox(null!).UpdateAsync("q", "a", change)));
        }
    }

    public static async Task EveryKindOfFieldComesBackFromTheServer(Sandbox sandbox)
    {
        var data = Enumerable.Range(0, 70_000).Select(n => (byte)n).ToArray();
        var retry = new RetryPolicy { MaxAttempts = 300, Delays = [TimeSpan.FromMilliseconds(1_500), Hour], Jitter = 0.25 };
        var headers = new Dictionary<string, string> { ["empty"] = "", ["name"] = "订单 🧾" };
        await sandbox.Client.ScheduleAsync("q", new(Hour) { Id = "a", Data = data, Headers = headers, Priority = -2, Tags = ["x", "y"], Retry = retry });
        var found = (await sandbox.Client.GetAsync("q", "a"))!.Proto;
        Equal((true, null, -2), (data.SequenceEqual(found.Data!), found.Text, found.Priority));
        Equal(("", "订单 🧾", "x y"), (found.Headers["empty"], found.Headers["name"], string.Join(' ', found.Tags)));
        Equal((300u, 1.5, 0.25), (found.Retry!.MaxAttempts, found.Retry.Delays[0].TotalSeconds, found.Retry.Jitter));
        // To this type, every field is one that a newer server has added.
        WireReader.Decode<V1.DeleteQueueResponse>(WireWriter.Encode(found.Retry).ToArray());
        await Fails(ErrorCode.Internal, Task.Run(() => WireReader.Decode<V1.Message>(WireWriter.Encode(found)[..100].ToArray())));
    }

    public static async Task CallsOnManyMessagesGiveAResultForEach(Sandbox sandbox)
    {
        var client = sandbox.Client;
        var messages = Enumerable.Range(0, 2_500).Select(n => new NewMessage(Hour) { Id = $"{n}", Tags = [$"{n % 2}"], Priority = n == 1_200 ? 9 : 0 });
        var results = await client.ScheduleAllAsync("q", messages);
        Equal((ErrorCode.InvalidArgument, "2499"), (results[1_200].Error!.Code, results[2_499].Value.Id));
        Equal(CancelOutcome.Cancelled, (await client.CancelAllAsync("q", messages.Take(1_500).Select(it => it.Id!)))[1_499].Value);
        Equal(500, await client.PurgeAsync("q", tag: "0"));
        var missing = await Throws<DelayqException>(client.CancelByTagAsync(["q", "typo"], "1"));
        Equal(true, missing.Message.Contains("no queue typo; in any others, 500 messages"));
    }

    public static async Task DoneMessagesAreReplayed(Sandbox sandbox)
    {
        var client = sandbox.Client;
        await client.Admin.CreateQueueAsync(new() { Queue = "q", Settings = new() { KeepDone = 24 * Hour, KeepDoneBodies = true } });
        var messages = "a b c d e".Split().Select((id, n) => new NewMessage(TimeSpan.FromMinutes(n + 1)) { Text = id, Group = id, Tags = [id] });
        var due = (await client.ScheduleAllAsync("q", messages)).Select(it => it.Value.DueTime).ToList();
        var seen = Channel.CreateUnbounded<string>();
        await sandbox.StartWorkerAsync("q", (message, revoked) => seen.Writer.WriteAsync(message.Text, revoked).AsTask());
        await sandbox.AdvanceAsync(Hour);
        Equal(5, await seen.Reader.ReadAllAsync().Take(5).CountAsync());

        Equal((1, "a"), (await client.ReplayAsync("q", group: "a"), await seen.Reader.ReadAsync()));
        Equal((1, "b"), (await client.ReplayAsync("q", tag: "b"), await seen.Reader.ReadAsync()));
        Equal((1, "d"), (await client.ReplayAsync("q", dueFrom: due[3], dueTo: due[4]), await seen.Reader.ReadAsync()));
        await Throws<ArgumentException>(client.ReplayAsync("q"));
        await Throws<ArgumentException>(client.ReplayAsync("q", group: "", dueTo: due[4]));
    }

    public static async Task ADeadLetterIsCopiedToTheQueueInItsSettings(Sandbox sandbox)
    {
        await sandbox.Client.Admin.CreateQueueAsync(new() { Queue = "q", Settings = new() { CopyDeadTo = "alerts" } });
        await sandbox.Client.ScheduleAsync("q", new("0s") { Id = "a" });
        await sandbox.StartWorkerAsync("q", (_, _) => throw new GiveUpException("no"));
        var pulled = await sandbox.Client.Stub.PullAsync(new() { Queue = "alerts", Wait = TimeSpan.FromMinutes(1) }, TimeSpan.FromMinutes(2));
        Equal("a", pulled.Deliveries.Single().Message!.Headers["delayq-dead-id"]);
    }
}
