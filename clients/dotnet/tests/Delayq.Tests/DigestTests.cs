using System.Collections.Concurrent;
using System.Diagnostics;
using Delayq.Calls;
using Delayq.Testing;
using static Delayq.Tests.Assert;

namespace Delayq.Tests;

internal static class DigestTests
{
    private static readonly TimeSpan Hour = TimeSpan.FromHours(1);
    private static readonly NewMessage Item = new(Hour) { Digest = new() { Key = "k", MaxItems = 3 } };

    public static async Task AHandlerGetsTheItemsOfADigest(Sandbox sandbox)
    {
        var named = Item with { Id = "a", Json = 1, Headers = new() { ["h"] = "v" } };
        var results = await sandbox.Client.ScheduleAllAsync("q", [named, named, Item with { Text = "2" }, Item with { Data = [.. "3"u8] }]);
        Equal("Created Kept Appended Appended", string.Join(' ', results.Select(it => it.Value.Outcome)));
        var (id, next) = (results.Select(it => it.Value.Id).Distinct().Single(), await sandbox.Client.ScheduleAsync("q", Item));
        Equal((ScheduleOutcome.Created, true), (next.Outcome, next.Id != id));

        var seen = new TaskCompletionSource<DelayqMessage>(TaskCreationOptions.RunContinuationsAsynchronously);
        await sandbox.StartWorkerAsync("q", (message, _) => Task.FromResult(seen.TrySetResult(message)));
        var full = await seen.Task;
        Equal((id, "k", "1 2 3"), (full.Id, full.DigestKey, string.Join(' ', full.Items.Select(it => it.Text))));
        var first = full.Items[0];
        Equal(("a", 1, "v", results[0].Value.DueTime), (first.Id, first.Json<int>(), first.Headers["h"], first.CreateTime + Hour));
        Equal((byte)'2', full.Items[1].Data.Single());
        await Throws<InvalidOperationException>(Task.Run(full.Json<int>));
    }

    public static async Task MaxDelayBoundsADigest(Sandbox sandbox)
    {
        var first = await sandbox.Client.ScheduleAsync("q", Item with { MaxDelay = 3 * Hour });
        var moved = await sandbox.Client.ScheduleAsync("q", Item with { Due = 9 * Hour });
        Equal(2 * Hour, moved.DueTime - first.DueTime);
    }

    public static async Task AnItemThatItsOwnRetryFindsIsAppended(Sandbox sandbox)
    {
        var request = Item.ToRequest("q", sandbox.Client.Json);
        await sandbox.Client.Stub.ScheduleAsync(request);
        var again = await sandbox.Client.Stub.ScheduleAsync(request);
        Equal((true, ScheduleOutcome.Kept), (new EncodedRequest(request).IsRepeatable, again.Outcome));
        Equal(ScheduleOutcome.Appended, Scheduled.Of(again, Item).Outcome);
        Equal(ScheduleOutcome.Created, Scheduled.Of(again, new(Hour)).Outcome);
    }

    public static async Task WrongItemsAreRefused(Sandbox sandbox)
    {
        var failure = await Throws<ArgumentException>(sandbox.Client.ScheduleAsync("q", Item with { OnConflict = OnConflict.Keep }));
        Equal("OnConflict cannot be given with Digest.", failure.Message);
        foreach (var digest in new Digest[] { new(), new() { Key = new('é', 101) }, new() { Key = "k", MaxItems = 1_001 } })
        {
            await Fails(ErrorCode.InvalidArgument, sandbox.Client.ScheduleAsync("q", Item with { Digest = digest }));
            await Throws<ArgumentException>(sandbox.Client.Outbox(null!).ScheduleAsync("q", Item with { Digest = digest }));
        }
    }

    public static async Task ADigestsActivityIsLinkedToEachItem(Sandbox sandbox)
    {
        var started = new ConcurrentQueue<Activity>();
        using var listener = new ActivityListener
        {
            ShouldListenTo = source => source.Name == "Delayq",
            Sample = (ref _) => ActivitySamplingResult.AllDataAndRecorded,
            ActivityStarted = started.Enqueue,
        };
        ActivitySource.AddActivityListener(listener);
        await sandbox.Client.ScheduleAsync("q", Item);
        await sandbox.Client.ScheduleAsync("q", Item);
        await sandbox.StartWorkerAsync("q", (_, _) => Task.CompletedTask);
        await sandbox.AdvanceAsync(2 * Hour);

        var all = started.ToList();
        Equal($"{all[0].SpanId} {all[1].SpanId}", string.Join(' ', all[2].Links.Select(link => link.Context.SpanId)));
        Equal(null, all[0].GetTagItem("messaging.message.id"));
    }
}
