//! The flags that make a window.

use anyhow::{Context, Result};
use clap::Args;
use jiff::tz::TimeZone;

use crate::{api::convert::windows, proto::Window};

#[derive(Args)]
pub struct WindowArgs {
    /// Deliver only in these hours, such as "Mon-Fri 09:00-17:00"; needs --zone, and may be repeated
    #[arg(long, value_name = "HOURS")]
    window: Vec<String>,
    /// Dates on which the window stays closed, such as 2027-01-01,2027-05-01
    #[arg(long, value_name = "DATES", value_delimiter = ',', requires = "window")]
    closed: Vec<String>,
}

impl WindowArgs {
    /// The zone never defaults to this machine's, which on a server is seldom the customer's.
    pub fn window(&self, zone: Option<&TimeZone>) -> Result<Option<Window>> {
        if self.window.is_empty() {
            return Ok(None);
        }
        let name = zone.and_then(TimeZone::iana_name).context(
            "--window needs --zone with the name of a time zone, such as Europe/Berlin or UTC",
        )?;
        let window = Window {
            time_zone: name.into(),
            open: self.window.clone(),
            closed_dates: self.closed.clone(),
        };
        windows::window("window", window.clone())?;
        Ok(Some(window))
    }
}
