//! Shorthand for Hold, Resume and windows.

use std::time::{Duration, SystemTime};

use delayq::proto::*;
use tonic::Status;

use super::api::{Api, time};

impl Api {
    /// Returns the time that remains.
    pub async fn hold(&self, id: &str) -> Result<Duration, Status> {
        let request =
            HoldRequest { queue: self.queue.clone(), id: id.into(), ..Default::default() };
        Ok(self.rpc().hold(request).await?.into_inner().remaining.unwrap().try_into().unwrap())
    }

    /// Returns the due time.
    pub async fn resume(&self, id: &str) -> Result<SystemTime, Status> {
        let request =
            ResumeRequest { queue: self.queue.clone(), id: id.into(), ..Default::default() };
        Ok(time(self.rpc().resume(request).await?.into_inner().due_time))
    }
}
