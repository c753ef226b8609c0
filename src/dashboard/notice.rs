//! The sentence that says what an action did.
//!
//! It travels to the next page in a cookie. In the URL it would show again after a reload, when it may
//! no longer be true, and a crafted link could put text on the page.

use axum::{
    http::{HeaderMap, HeaderValue, header::SET_COOKIE},
    response::{IntoResponse, Redirect, Response},
};

use super::{cookies, text};
use crate::domain::error::Error;

/// With these, the cookie stays within the 4,096 bytes that browsers keep.
const MAX_TEXT_BYTES: usize = 1_000;
const MAX_TYPED_BYTES: usize = 256;

#[derive(Clone)]
pub struct Notice {
    pub text: String,
    /// The action did not do what was asked, or may not have.
    pub is_problem: bool,
    /// What the viewer had typed, so that the form can show it again.
    pub typed: String,
}

impl Notice {
    pub const REMOVAL: HeaderValue = HeaderValue::from_static("delayq_notice=; Max-Age=0");

    pub fn done(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_problem: false, typed: String::new() }
    }

    pub fn problem(text: impl Into<String>) -> Self {
        Self { is_problem: true, ..Self::done(text) }
    }

    /// `subject` names what the action was for, such as `the group “acme”`.
    pub fn of_error(error: &Error, subject: &str) -> Self {
        Self::problem(match error {
            Error::Unavailable(_) | Error::Internal(_) => format!(
                "The outcome is unknown for {subject}: {error}. It may still take effect, so look again before you repeat it."
            ),
            _ => format!("Nothing was changed for {subject}: {error}."),
        })
    }

    /// Goes to a page, which then shows the notice.
    pub fn on_page(&self, page: &str) -> Response {
        let kind = if self.is_problem { 'p' } else { 'd' };
        let typed = text::in_url(&self.typed[..self.typed.floor_char_boundary(MAX_TYPED_BYTES)]);
        let shown = text::in_url(&self.text[..self.text.floor_char_boundary(MAX_TEXT_BYTES)]);
        let cookie =
            format!("delayq_notice={kind}{typed}%0A{shown}; Max-Age=60; HttpOnly; SameSite=Strict");
        ([(SET_COOKIE, cookie)], Redirect::to(page)).into_response()
    }

    pub fn read(headers: &HeaderMap) -> Option<Self> {
        let value = cookies::read(headers, "delayq_notice")?;
        let (kind, rest) = value.split_at_checked(1)?;
        let (typed, text) = rest.split_once('\n')?;
        Some(Self { text: text.into(), is_problem: kind == "p", typed: typed.into() })
    }
}
