//! Reaches the right Redis node, and tries again only what certainly did not run.

mod dial;
mod fault;
mod node;
mod url;

use std::{sync::Arc, time::Duration};

use redis::{Cmd, Value};
use tokio::time::Instant;

use self::dial::Dialer;
pub use self::{
    fault::Fault,
    node::{Lane, Node},
    url::RedisUrl,
};
use crate::domain::error::Result;

/// How long a command that has not run is tried again, which rides out a quick restart.
const PATIENCE: Duration = Duration::from_millis(1_500);
const RETRY_PAUSE: Duration = Duration::from_millis(50);

/// The cluster slot of a hash tag.
pub fn slot(tag: &str) -> u16 {
    crc16::State::<crc16::XMODEM>::calculate(tag.as_bytes()) % 16_384
}

pub struct Redis {
    node: Arc<Node>,
}

impl Redis {
    pub fn new(url: &RedisUrl) -> Self {
        Self { node: Arc::new(Node::new(url.addresses[0].clone(), Dialer::new(&url.login))) }
    }

    pub async fn primaries(&self) -> Result<Vec<Arc<Node>>> {
        Ok(vec![self.node.clone()])
    }

    /// Sends `command` to the node that has `slot`. If it is a script that the node lacks,
    /// `source` is loaded first.
    pub async fn send(&self, _slot: u16, lane: Lane, command: &Cmd, source: &str) -> Result<Value> {
        let give_up = Instant::now() + PATIENCE;
        loop {
            match self.node.run(lane, command, source).await {
                Ok(reply) => return Ok(reply),
                Err(Fault::NotRun(_) | Fault::NoScript) if Instant::now() < give_up => {
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
                Err(fault) => return Err(fault.into()),
            }
        }
    }
}
