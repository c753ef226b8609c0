//! A shard that is dead or frozen does not hold up the others. `benches/run faults` measures
//! how little. These tests check that work on the others gets done at all while calls wait for it.

use tokio::task::JoinSet;

use crate::support::*;

/// A cluster whose server knows a queue on the registry's shard and one on another shard.
async fn two_queues() -> (Cluster, Server, usize, [Api; 2]) {
    let cluster = Cluster::start(false).await;
    let server = Server::on(&cluster.url(), &[]).await;
    let down = cluster.locate("registry").1;
    let queues = [true, false].map(|is_down| {
        let mut names = (0..).map(|n| format!("n{n}"));
        server.api().on(&names
            .find(|name| (cluster.locate(&format!("{name}/0")).1 == down) == is_down)
            .unwrap())
    });
    for queue in &queues {
        queue.schedule("far", HOUR).await;
    }
    (cluster, server, down, queues)
}

#[tokio::test]
async fn calls_that_wait_for_a_frozen_shard_take_nothing_from_the_others() {
    let (cluster, _server, down, [frozen, healthy]) = two_queues().await;
    cluster.shards[down].0[0].process.signal(Signal::STOP);
    let mut waiting = JoinSet::new();
    for n in 0..100 {
        let api = frozen.clone();
        waiting.spawn(async move {
            let large = api.request(&n.to_string(), NOW).with_data(vec![0; 700_000]);
            let _ = tokio::join!(
                api.try_pull(1, NOW, HOUR),
                api.client.get(&api.queue, "far"),
                api.client.schedule(large)
            );
        });
    }
    let mut stream = healthy.subscribe(1, HOUR).await;
    while waiting.try_join_next().is_some() || !waiting.is_empty() {
        healthy.get("far").await.unwrap();
        healthy.send(healthy.request("", NOW).with_data(vec![0; 700_000])).await;
        assert_eq!(healthy.ack(&stream.take(1).await).await, NONE);
    }
}

#[tokio::test]
async fn a_pull_gets_live_leases_from_the_shards_that_work() {
    for signal in [Signal::STOP, Signal::KILL] {
        let cluster = Cluster::start(false).await;
        let server = Server::on(&cluster.url(), &[]).await;
        let (api, down) = (server.api(), cluster.locate("q/0").1);
        api.create(QueueSettings { partitions: 12, ..Default::default() }).await;
        api.fill(120, NOW).await;
        let healthy: Vec<_> =
            (0..12).map(|n| cluster.locate(&format!("q/{n}")).1 != down).collect();
        let mut left = (0..120)
            .filter(|n| healthy[crc32fast::hash(n.to_string().as_bytes()) as usize % 12])
            .count();
        cluster.shards[down].0[0].process.signal(signal);
        while left > 0 {
            let held = api.try_pull(20, TEST_TIMEOUT, 2 * SECOND).await.unwrap();
            assert_eq!(api.extend(&held, HOUR).await.stale_receipts, NONE);
            left -= held.len();
        }
        assert_eq!(api.pull(20).await, []);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pull_that_does_not_wait_gets_messages_when_every_shard_is_slow() {
    let cluster = Cluster::on(Network::Proxied, false).await;
    let server = Server::on(&cluster.url(), &[]).await;
    let api = server.api();
    api.create(QueueSettings { partitions: 12, ..Default::default() }).await;
    api.fill(12, NOW).await;
    cluster.nodes().for_each(|node| delay_links(node, ms(150)));
    let mut pulled = 0;
    until("every message has been pulled", async || {
        pulled += api.try_pull(12, NOW, HOUR).await.map_or(0, |deliveries| deliveries.len());
        pulled == 12
    })
    .await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_distant_tick_fires_while_the_registry_is_down() {
    let (mut cluster, server, down, [_, healthy]) = two_queues().await;
    let shard = cluster.locate(&format!("{}/0", healthy.queue)).1;
    cluster.shards[shard].0[0].set_clock(0);
    cluster.shards[shard].0[0].restart().await;
    cluster.until_settled().await;
    let start_time = Some((std::time::SystemTime::now() + HOUR / 2).into());
    let daily = Recurring { start_time, ..healthy.every("daily", 24 * HOUR) };
    until("it is put", async || healthy.try_put(daily.clone()).await.is_ok()).await;

    cluster.shards[down].0[0].process.kill();
    until("the server has noticed", async || {
        server.process.stderr().contains(&cluster.shards[down].0[0].address())
    })
    .await;
    cluster.shards[shard].0[0].set_clock(1_810);
    assert_contains(&message(&healthy.take(HOUR).await).id, "daily@");
}
