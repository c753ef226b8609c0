//! Shorthand for packing.

use std::time::Duration;

use delayq::proto::*;

use super::{
    api::{Api, span},
    wait::until,
};

pub fn packing(after: Duration) -> QueueSettings {
    QueueSettings { pack_after: span(after), ..Default::default() }
}

impl Api {
    pub async fn until_packed(&self, count: u64) {
        until(&format!("{count} messages are packed"), async || self.stats().await.packed == count)
            .await;
    }
}
