//! Windows, to and from the wire.

use crate::{
    domain::{
        error::{Error, Result},
        message_window::MessageWindow,
        time::Due,
        window::{Window, WindowStatus, WindowText},
    },
    proto as wire,
};

pub fn window(
    field: &str,
    wire::Window { time_zone, open, closed_dates }: wire::Window,
) -> Result<Window> {
    Window::new(field, WindowText { time_zone, open, closed_dates })
}

/// An imported message may count open time although it has an instant, since Hold needs to know.
pub fn of_message(
    wire: Option<wire::Window>,
    counts_open_time: bool,
    due: Due,
) -> Result<Option<MessageWindow>> {
    let refuse = |reason| Err(Error::invalid("count_open_time", reason));
    match wire {
        None if counts_open_time => {
            refuse("needs a window on the message; a queue's window does not move due times")
        }
        Some(_) if counts_open_time && matches!(due, Due::At(_)) => {
            refuse("needs a delay, not an instant")
        }
        wire => wire
            .map(|wire| Ok(MessageWindow { window: window("window", wire)?, counts_open_time }))
            .transpose(),
    }
}

impl From<&Window> for wire::Window {
    fn from(window: &Window) -> Self {
        let WindowText { time_zone, open, closed_dates } = window.text().clone();
        Self { time_zone, open, closed_dates }
    }
}

impl From<WindowStatus> for wire::WindowStatus {
    fn from(status: WindowStatus) -> Self {
        Self { open: status.is_open, change_time: status.changes.map(Into::into) }
    }
}
