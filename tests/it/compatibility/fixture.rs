//! Saves and restores a fixture, which has a dump of every key and the receipts of running leases.

use std::time::{Duration, UNIX_EPOCH};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Map, Value, json};

use crate::support::*;

/// A sandbox at the start of 2100, where a fixture's leases are always still running.
async fn in_2100() -> (Server, Api, redis::Connection) {
    let (server, api) = sandbox_with(&ALLOW_LOOPBACK).await;
    let now = api.advance(NOW).await;
    api.advance((UNIX_EPOCH + Duration::from_secs(4_102_444_800)).duration_since(now).unwrap())
        .await;
    let folder =
        server.folder.as_ref().unwrap().path().read_dir().unwrap().next().unwrap().unwrap().path();
    let url = format!("redis+unix://{}/redis.sock", folder.display());
    (server, api, redis::Client::open(url).unwrap().get_connection().unwrap())
}

/// Returns a fixture of what `store` leaves in Redis, with the receipts that it returns.
pub async fn record(store: impl AsyncFn(&Api) -> Vec<String>) -> String {
    let (_server, api, mut redis) = in_2100().await;
    let receipts = store(&api).await;
    let mut names: Vec<String> = words("KEYS *").query(&mut redis).unwrap();
    names.sort();
    // One transaction keeps background work from changing some keys between the dumps.
    let mut transaction = redis::pipe();
    for name in &names {
        transaction.atomic().cmd("DUMP").arg(name);
    }
    let dumps: Vec<Vec<u8>> = transaction.query(&mut redis).unwrap();
    let keys: Map<_, _> =
        names.into_iter().zip(dumps.iter().map(|dump| STANDARD.encode(dump).into())).collect();
    format!("{:#}\n", json!({ "receipts": receipts, "keys": keys }))
}

/// A fixture that has been restored in a new sandbox.
pub struct Opened {
    pub api: Api,
    pub receipts: Vec<String>,
    pub redis: redis::Connection,
    _server: Server,
}

pub async fn open(fixture: &str) -> Opened {
    let fixture: Value = serde_json::from_str(fixture).unwrap();
    let (_server, api, mut redis) = in_2100().await;
    let mut transaction = redis::pipe();
    for (key, dump) in fixture["keys"].as_object().unwrap() {
        let dump = STANDARD.decode(dump.as_str().unwrap()).unwrap();
        transaction.atomic().cmd("RESTORE").arg(key).arg(0).arg(dump);
    }
    transaction.exec(&mut redis).unwrap();
    let receipts: Vec<String> = serde_json::from_value(fixture["receipts"].clone()).unwrap();
    Opened { api, receipts, redis, _server }
}

pub async fn acknowledge(api: &Api, receipt: &str) {
    let request = AckRequest { queue: api.queue.clone(), receipts: vec![receipt.into()] };
    assert_eq!(api.rpc().ack(request).await.unwrap().into_inner().stale_receipts, NONE);
}
