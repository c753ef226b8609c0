//! Cancel stays truthful when Redis forgets a claim.

use crate::support::*;

const IDS: [&str; 3] = ["cancelled", "rescheduled", "replaced"];

async fn schedule_all(api: &Api) {
    api.send_all(IDS.map(|id| api.request(id, NOW))).await;
    api.schedule("future", HOUR).await;
}

async fn assert_truthful(api: &Api) {
    until("Redis is back", async || api.client.get("q", "future").await.is_ok()).await;
    let forgotten = api.get("cancelled").await.unwrap();
    assert_eq!((forgotten.state(), forgotten.seen), (State::Scheduled, true));
    api.client.reschedule("q", "rescheduled", HOUR).await.unwrap();
    api.send(api.request("replaced", HOUR).with_conflict(OnConflict::Replace)).await;
    for id in IDS {
        assert_eq!(api.cancel(id).await, CancelOutcome::Interrupted, "{id}");
    }
    api.schedule("newer", 11 * SECOND).await;
    for id in ["future", "newer"] {
        assert_eq!(api.cancel(id).await, CancelOutcome::Cancelled, "{id}");
    }
}

#[tokio::test]
async fn after_the_append_only_file_loses_its_end() {
    let mut w = World::start().await;
    schedule_all(&w).await;
    let length = w.redis.file_length().await;
    assert_eq!(w.pull(9).await.len(), 3);
    w.redis.restart_from(length).await;
    assert_truthful(&w).await;
}

#[tokio::test]
async fn after_a_schedule_is_delivered_lost_and_sent_again() {
    let mut w = World::start().await;
    w.schedule("earlier", HOUR).await;
    let length = w.redis.file_length().await;
    w.schedule("a", NOW).await;
    assert_eq!(w.pull(1).await.len(), 1);
    w.redis.restart_from(length).await;
    until("Redis is back", async || w.client.schedule(w.request("a", 9 * SECOND)).await.is_ok())
        .await;
    assert_eq!(w.cancel("a").await, CancelOutcome::Interrupted);
}

#[tokio::test]
async fn after_a_replica_that_missed_the_claim_is_promoted() {
    let shard = Shard::start(Network::Direct).await;
    let [primary, replica] = [0, 1].map(|index| &shard.0[index]);
    let old = Server::on(&primary.url(), &["--min-replicas", "0"]).await;
    schedule_all(&old.api()).await;
    until("it is replicated", async || replica.ask::<u8>("HLEN delayq:{q/0}:records") == 4).await;
    replica.ask::<()>("REPLICAOF NO ONE");
    assert_eq!(old.api().pull(9).await.len(), 3);
    assert_truthful(&Server::on(&replica.url(), &[]).await.api()).await;
}

#[tokio::test]
async fn its_own_redis_forgets_nothing_unless_it_flushes_late() {
    use CancelOutcome::*;
    for (fsync, outcome) in [("always", Cancelled), ("everysec", Interrupted)] {
        let folder = tempfile::TempDir::new().unwrap();
        let flags = ["--fsync", fsync, "--data-dir", folder.path().to_str().unwrap()];
        let mut server = Server::start(&mut serve(&flags)).await;
        server.api().schedule("a", NOW).await;
        server.stop().await;
        let mut server = Server::start(&mut serve(&flags)).await;
        assert_eq!(server.api().cancel("a").await, outcome, "{fsync}");
        server.stop().await;
    }
}

#[tokio::test]
async fn after_a_copy_of_the_data_folder_is_restored() {
    let folder = tempfile::TempDir::new().unwrap();
    let start = async || Server::start(serve(&["--data-dir", "data"]).current_dir(&folder)).await;
    let copy = async |from, to| {
        run(std::process::Command::new("cp").args(["-a", from, to]).current_dir(&folder)).await.ok()
    };
    let mut server = start().await;
    schedule_all(&server.api()).await;
    server.stop().await;
    copy("data", "backup").await;
    server = start().await;
    assert_eq!(server.api().pull(9).await.len(), 3);
    server.stop().await;
    copy("backup/.", "data").await;
    server = start().await;
    assert_truthful(&server.api()).await;
    server.stop().await;
}

#[tokio::test]
async fn a_redis_that_hides_its_history_leaves_every_overdue_message_in_doubt() {
    let w = World::start().await;
    w.redis.ask::<()>("ACL SETUSER default -info");
    w.schedule("overdue", NOW).await;
    w.schedule("future", HOUR).await;
    assert_eq!(w.cancel("overdue").await, CancelOutcome::Interrupted);
    assert_eq!(w.cancel("future").await, CancelOutcome::Cancelled);
}

#[tokio::test]
async fn a_tick_or_a_copy_that_is_made_again_may_have_been_seen() {
    let mut w = World::start().await;
    let (source, ticks) = (w.on("source"), w.on("ticks"));
    source.create(QueueSettings { copy_to: vec!["q".into()], ..Default::default() }).await;
    w.schedule("future", HOUR).await;
    let due = std::time::SystemTime::now() + 2 * SECOND;
    source.send(ScheduleRequest::new("source", due).with_id("copy")).await;
    ticks.put(Recurring { start_time: Some(due.into()), ..ticks.every("beat", HOUR) }).await;
    let length = w.redis.file_length().await;
    w.take(HOUR).await;
    let tick = message(&ticks.take(HOUR).await).id.clone();
    w.redis.restart_from(length).await;
    for (queue, id) in [("q", "copy"), ("ticks", &tick)] {
        until("it is made again", async || matches!(w.client.get(queue, id).await, Ok(Some(_))))
            .await;
        assert_eq!(w.on(queue).cancel(id).await, CancelOutcome::Interrupted, "{id}");
    }
}

#[tokio::test]
async fn a_message_whose_ack_was_lost_is_not_renewed_for_ever() {
    let mut w = World::start().await;
    w.fill(2, NOW).await;
    let (lease, renew_for) = (span(3 * SECOND), span(HOUR));
    let mut stream = w.open(SubscribeRequest { lease, renew_for, ..Default::default() }).await;
    let held = stream.take(2).await;
    let length = w.redis.file_length().await;
    w.ack(&held[..1]).await;
    w.redis.restart_from(length).await;
    let ack = AckRequest { queue: "q".into(), receipts: receipts(&held[1..]) };
    until("Redis is back", async || w.rpc().ack(ack.clone()).await.is_ok()).await;
    assert_eq!(ids(&stream.take(1).await), ["0"]);
}
