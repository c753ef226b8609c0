//! Who is looking at a page, and in which time zone they read and type times.

use std::{borrow::Borrow, sync::Arc};

use askama::filters::Safe;
use axum::{
    Extension,
    extract::{Request, State},
    http::{HeaderMap, header::SET_COOKIE},
    middleware::Next,
    response::{IntoResponse, Response},
};
use jiff::{Timestamp, tz::TimeZone};

use super::{cookies, notice::Notice, page::Problem, site::Site, text};
use crate::{
    api::Caller,
    domain::{
        error::{Error, Result},
        local_time,
        time::Time,
        time_zone,
        window::{Window, WindowStatus},
    },
};

#[derive(Clone)]
pub struct Viewer {
    pub caller: Caller,
    pub zone: TimeZone,
    /// Redis's time.
    pub now: Time,
    /// What the viewer's last action did.
    pub notice: Option<Notice>,
    /// The page's relative URL.
    pub here: String,
    /// A primary of Redis has lost its last replica.
    pub is_redis_alone: bool,
}

pub fn is_live_update(headers: &HeaderMap) -> bool {
    headers.contains_key("delayq-live")
}

/// Adds a `Viewer` to the request. A notice is shown once, and never by a live update.
pub async fn identify(
    State(site): State<Arc<Site>>,
    Extension(caller): Extension<Caller>,
    mut request: Request,
    next: Next,
) -> Response {
    let headers = request.headers();
    let zone = cookies::read(headers, "delayq_zone")
        .filter(|_| cookies::read(headers, "delayq_utc").as_deref() != Some("1"));
    let notice = Notice::read(headers).filter(|_| !is_live_update(headers));
    let viewer = Viewer {
        caller,
        zone: zone.and_then(|name| time_zone::find(&name).ok()).unwrap_or(TimeZone::UTC),
        now: site.api.monitoring.now(),
        is_redis_alone: site.api.monitoring.replicas().primaries_alone > 0,
        notice: notice.clone(),
        here: format!(".{}", request.uri().path_and_query().map_or("/", |it| it.as_str())),
    };
    request.extensions_mut().insert(viewer);
    let mut response = next.run(request).await;
    if notice.is_some() && !response.status().is_redirection() {
        if let Some(mut problem) = response.extensions_mut().remove::<Problem>() {
            problem.notice = notice;
            response = problem.into_response();
        }
        response.headers_mut().append(SET_COOKIE, Notice::REMOVAL);
    }
    response
}

impl Viewer {
    pub fn zone_name(&self) -> &str {
        self.zone.iana_name().unwrap_or("UTC")
    }

    pub fn format(&self, time: impl Borrow<Time>, pattern: &str) -> String {
        time.borrow().timestamp().to_zoned_datetime(self.zone.clone()).strftime(pattern).to_string()
    }

    /// Formats a time so that `read_time` gives it back in any zone.
    pub fn exact(&self, time: Time) -> String {
        self.format(time, "%F %T%.f%:z")
    }

    /// Formats a time for a field. It has an offset only in the hour that the viewer's clocks go through twice.
    pub fn editable(&self, time: Time) -> String {
        let local = self.format(time, "%F %T%.f");
        if self.read_time("", &local) == Ok(time) { local } else { self.exact(time) }
    }

    /// Returns what the viewer had typed for an action that was refused.
    pub fn typed(&self) -> &str {
        self.notice.as_ref().map_or("", |notice| &notice.typed)
    }

    /// Shows a local time and how far away it is. UTC is its tooltip.
    pub fn time(&self, time: impl Borrow<Time>) -> Safe<String> {
        let time = *time.borrow();
        let (utc, local, relative) =
            (text::utc(time), self.format(time, "%F %T"), text::relative(time, self.now));
        Safe(format!(r#"<time title="{utc}">{local}</time> <span class="quiet">{relative}</span>"#))
    }

    /// Says whether a window is open, and until when.
    pub fn window_status(&self, window: &Window) -> Safe<String> {
        let WindowStatus { is_open, changes } = window.status(self.now);
        let until = changes.map(|time| format!(" until {}", self.time(time).0)).unwrap_or_default();
        Safe(format!(
            r#"<span class="badge">{}</span>{until}"#,
            if is_open { "open" } else { "closed" }
        ))
    }

    /// Reads a time that the viewer has typed. `field` names it in an error.
    pub fn read_time(&self, field: &str, text: &str) -> Result<Time> {
        let text = text.trim();
        let time =
            local_time::relative(text.strip_prefix("in ").unwrap_or(text), self.this_second())
                .map_or_else(|| local_time::parse_near(text, &self.zone, self.this_second()), Ok)
                .map_err(|cause| {
                    Error::invalid(
                        field,
                        format!("{cause}; you can also type 15m, 09:00 or tomorrow 09:00"),
                    )
                })?;
        Ok(Time::from_nanos(time.as_nanosecond()))
    }

    fn this_second(&self) -> Timestamp {
        Time(self.now.0 - self.now.0 % 1_000_000).timestamp()
    }

    /// Returns the URL for an action on what `query` names, which then comes back to this page.
    pub fn action(&self, query: impl AsRef<str>) -> String {
        format!("act?{}&back={}", query.as_ref(), text::in_url(&self.here))
    }
}
