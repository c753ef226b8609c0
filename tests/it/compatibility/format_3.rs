//! The fixture of format 3. It holds the store that the tests of backups use, and what a backup leaves out or builds
//! anew: leases, turns at every priority, and the record of failures.

use super::fixture::{self, Notes};
use crate::{support::*, transfer::everything, transfer::everything::DAY};

const PRIORITIES: [i32; 5] = [2, 1, 0, -1, -2];

/// Returns the text of the fixture.
pub async fn store() -> String {
    let redis = Redis::in_2100(0).await;
    let mut server = Server::on(&redis.url(), &ALLOW_LOOPBACK).await;
    let (api, nobody) =
        (server.api(), Push { url: "http://127.0.0.1:1".into(), ..Default::default() });
    everything::fill(&api, &nobody.url).await;

    let leases = api.on("leases");
    leases.create(at_once(2)).await;
    leases.send_grouped(&["g/1", "g/2", "g/3"]).await;
    let running = leases.pull(2).await;
    leases.extend(&running[1..], 2 * HOUR).await;
    let notes =
        Notes::from_iter(running.iter().map(|it| (message(it).id.clone(), it.receipt.clone())));

    let failing = api.on("failing");
    failing.create(QueueSettings { retry: ladder(&[DAY]), ..pushing(nobody.clone()) }).await;
    failing.try_group_push("down", nobody).await.unwrap();
    failing.send_grouped(&["down/1", "down/2", "down/3", "down/4", "down/5"]).await;
    until("the endpoint is failing", async || {
        failing.push_status().await.failing_endpoint_count == 1
    })
    .await;
    for (api, group) in [(&failing, "down"), (&api.on("priorities"), "g")] {
        api.send_all(
            PRIORITIES.map(|it| api.grouped(&format!("{group}/p{it}"), HOUR).with_priority(it)),
        )
        .await;
    }

    let expiring = api.on("expiring");
    expiring.create(packing(HOUR)).await;
    let request = |id: usize| ScheduleRequest {
        expire_after: span(HOUR),
        ..expiring.request(&id.to_string(), DAY).with_tag("e")
    };
    expiring.send_all((0..300).map(request)).await;
    expiring.until_packed(300).await;
    expiring.cancel("0").await;

    server.stop().await;
    fixture::save(&mut redis.connect(), &notes)
}

pub async fn check(fixture: &str) {
    let redis = Redis::in_2100(60).await;
    fixture::restore(&mut redis.connect(), fixture);
    let server = Server::on(&redis.url(), &ALLOW_LOOPBACK).await;
    let (api, notes) = (server.api(), fixture::notes(fixture));
    let audit = ListAuditEventsRequest { queue: "deleted".into(), ..Default::default() };
    let events = api.admin().list_audit_events(audit).await.unwrap().into_inner().events;
    assert_eq!(Vec::from_iter(events.iter().map(|it| &*it.method)), ["DeleteQueue", "CreateQueue"]);
    everything::check_what_follows(&api, None).await;

    let leases = api.on("leases");
    assert_eq!(leases.pull(1).await, [], "both slots are taken");
    fixture::acknowledge(&leases, &notes["g/1"]).await;
    assert_eq!(ids(&leases.drain(1).await), ["g/3"]);

    let failing = api.on("failing");
    assert_eq!(
        failing.queue().await.status.unwrap().summary,
        "Of its latest 5 deliveries, 5 failed."
    );
    let group = failing.group("down").await;
    assert_eq!(
        (group.block_reason(), &*group.status.unwrap().summary),
        (BlockReason::Endpoint, "5 deliveries have failed.")
    );

    redis.move_into_2100(90 * 60);
    assert_eq!(ids(&api.on("priorities").pull(5).await), PRIORITIES.map(|it| format!("g/p{it}")));
    assert_eq!(leases.state("g/2").await, Some(State::Leased), "its lease was extended");
    fixture::acknowledge(&leases, &notes["g/2"]).await;
    let expiring = api.on("expiring").get("299").await.unwrap();
    assert_eq!(time(expiring.expire_time), time(expiring.due_time) + HOUR);
    assert_eq!(api.problems().await, NONE);
}
