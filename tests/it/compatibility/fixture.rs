//! Saves and restores a fixture.
//!
//! A fixture has a dump of every key, and the milliseconds left for each key that has a TTL. The two
//! oldest have a list of the receipts of running leases. Later ones have named notes instead.

use std::{
    collections::BTreeMap,
    process::Command,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Map, Value, json};

use crate::support::*;

/// What the writer of a fixture passes on to its checks, such as receipts.
pub type Notes = BTreeMap<String, String>;

/// Returns the start of 2100 in UTC, which is the time at which every fixture is opened.
pub fn opening_time() -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(4_102_444_800)
}

/// Starts a sandbox whose clock is at `time`, and connects to its Redis.
pub async fn sandbox_at(command: Command, time: SystemTime) -> (Server, Api, redis::Connection) {
    let (server, api) = sandbox_from(command).await;
    api.advance_to(time).await;
    let url = format!("redis+unix://{}", server.own_socket().display());
    (server, api, redis::Client::open(url).unwrap().get_connection().unwrap())
}

/// Returns a fixture of all that is in Redis. No server may be writing to it.
pub fn save(redis: &mut redis::Connection, notes: &Notes) -> String {
    let mut names: Vec<String> = words("KEYS *").query(redis).unwrap();
    names.sort();
    let (mut keys, mut ttls) = (Map::new(), Map::new());
    for name in names {
        let (dump, ttl): (Vec<u8>, i64) =
            redis::pipe().cmd("DUMP").arg(&name).pttl(&name).query(redis).unwrap();
        if ttl > 0 {
            ttls.insert(name.clone(), ttl.into());
        }
        keys.insert(name, STANDARD.encode(dump).into());
    }
    format!("{:#}\n", json!({ "notes": notes, "ttls": ttls, "keys": keys }))
}

/// A fixture that has been restored in a new sandbox.
pub struct Opened {
    pub api: Api,
    pub receipts: Vec<String>,
    pub notes: Notes,
    pub redis: redis::Connection,
    pub server: Server,
}

/// Replaces all that is in Redis with a fixture.
pub fn restore(redis: &mut redis::Connection, fixture: &str) {
    let fixture: Value = serde_json::from_str(fixture).unwrap();
    let mut transaction = redis::pipe();
    transaction.atomic().cmd("FLUSHALL");
    for (key, dump) in fixture["keys"].as_object().unwrap() {
        let dump = STANDARD.decode(dump.as_str().unwrap()).unwrap();
        let ttl = fixture["ttls"][key].as_u64().unwrap_or(0);
        transaction.cmd("RESTORE").arg(key).arg(ttl).arg(dump);
    }
    transaction.exec(redis).unwrap();
}

pub async fn open(fixture: &str) -> Opened {
    let (server, api, mut redis) = sandbox_at(serve(&ALLOW_LOOPBACK), opening_time()).await;
    restore(&mut redis, fixture);
    opened(fixture, server, api, redis).await
}

/// Waits until a sandbox has migrated the fixture that was restored under it.
pub async fn opened(fixture: &str, server: Server, api: Api, redis: redis::Connection) -> Opened {
    until("the store has been migrated", async || {
        api.admin().list_queues(ListQueuesRequest::default()).await.is_ok()
    })
    .await;
    Opened { api, receipts: part(fixture, "receipts"), notes: notes(fixture), redis, server }
}

pub fn notes(fixture: &str) -> Notes {
    part(fixture, "notes")
}

fn part<T: Default + serde::de::DeserializeOwned>(fixture: &str, name: &str) -> T {
    let mut fixture: Value = serde_json::from_str(fixture).unwrap();
    serde_json::from_value::<Option<T>>(fixture[name].take()).unwrap().unwrap_or_default()
}

pub async fn acknowledge(api: &Api, receipt: &str) {
    let request = AckRequest { queue: api.queue.clone(), receipts: vec![receipt.into()] };
    assert_eq!(api.rpc().ack(request).await.unwrap().into_inner().stale_receipts, NONE);
}
