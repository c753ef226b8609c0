//! Shorthand for Hold, Resume and windows.

use std::time::{Duration, SystemTime};

use delayq::proto::*;
use tonic::Status;

use super::api::Api;

pub const MINUTE: Duration = Duration::from_mins(1);

pub fn hours(open: &str) -> Window {
    Window::new("UTC", [open])
}

/// A time in UTC on a day of the week of Monday 2085-01-01, such as `day(5, "16:00")` for its Friday.
pub fn day(number: u8, clock: &str) -> SystemTime {
    let time: jiff::Timestamp = format!("2085-01-{number:02}T{clock}Z").parse().unwrap();
    time.try_into().unwrap()
}

impl Api {
    /// Moves the sandbox's clock to just after `time`.
    pub async fn advance_to(&self, time: SystemTime) {
        self.advance(time.duration_since(self.advance(Duration::ZERO).await).unwrap()).await;
    }

    /// A request with a window in UTC, whose group is its id up to the slash.
    pub fn within(&self, id: &str, delay: Duration, open: &str) -> ScheduleRequest {
        self.grouped(id, delay).with_window(hours(open))
    }

    pub async fn hold(&self, id: &str) -> Result<Duration, Status> {
        self.client.hold(&self.queue, id).await
    }

    pub async fn resume(&self, id: &str) -> Result<SystemTime, Status> {
        self.client.resume(&self.queue, id).await
    }
}
