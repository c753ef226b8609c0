//! A uid names one acceptance of a message, wherever the message shows up.

use std::collections::HashSet;

use crate::support::*;

#[tokio::test]
async fn each_message_of_a_batch_gets_the_uid_that_it_is_stored_under() {
    let w = World::start().await;
    w.create(QueueSettings { partitions: 2, ..Default::default() }).await;
    let old = w.schedule("7", NOW).await;
    let mut requests: Vec<_> = (0..900).map(|n| w.request(&(n % 800).to_string(), NOW)).collect();
    requests[3].due = None;
    requests[850].set_on_conflict(OnConflict::Replace);
    requests[851].set_on_conflict(OnConflict::Fail);
    let responses: Vec<_> = w.batch(requests).await.into_iter().flatten().collect();
    assert!(responses.iter().any(|it| it.id == "7" && it.uid == old.uid));

    let deliveries = w.drain(800).await;
    for delivered in deliveries.iter().map(message) {
        let latest = responses.iter().rfind(|it| it.id == delivered.id).unwrap();
        assert_eq!(latest.uid, delivered.uid, "{}", delivered.id);
    }
    assert_eq!(responses.iter().map(|it| &it.uid).collect::<HashSet<_>>().len(), 801);
}

#[tokio::test]
async fn a_uid_lasts_through_a_message_s_life_and_the_next_use_of_the_id_gets_another() {
    let w = World::start().await;
    w.create(QueueSettings { keep_done: span(HOUR), ..Default::default() }).await;
    let uid = w.schedule("a", HOUR).await.uid;
    w.upgrade(2).await.unwrap();
    for delay in [2 * HOUR, NOW] {
        w.client.reschedule("q", "a", delay).await.unwrap();
        assert_eq!(w.get("a").await.unwrap().uid, uid);
    }
    for action in [NackAction::Retry, NackAction::Dead] {
        let delivery = w.take(HOUR).await;
        assert_eq!(message(&delivery).uid, uid);
        w.nack(&[delivery], action, Some(NOW)).await;
    }
    w.server.cli(&["redrive", "q", "--all", "--yes"]).await.ok();
    assert_eq!(message(&w.drain(1).await[0]).uid, uid);
    assert_eq!(w.schedule("a", NOW).await.uid, uid, "the finished message is kept");

    let mut again = w.request("a", NOW);
    again.set_on_conflict(OnConflict::Replace);
    assert!(![uid, String::new()].contains(&w.send(again).await.uid));
}
