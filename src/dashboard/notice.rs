//! The sentence that says what an action did.
//!
//! It travels to the next page in a cookie. In the URL it would show again after a reload, when it may
//! no longer be true, and a crafted link could put text on the page.

use axum::http::{HeaderMap, HeaderValue};

use super::{cookies, text};

#[derive(Clone)]
pub struct Notice {
    pub text: String,
    /// The action did not do what was asked, or may not have.
    pub is_problem: bool,
}

impl Notice {
    pub const REMOVAL: HeaderValue = HeaderValue::from_static("delayq_notice=; Max-Age=0");

    pub fn done(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_problem: false }
    }

    pub fn problem(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_problem: true }
    }

    pub fn cookie(&self) -> String {
        let (kind, shown) = (
            if self.is_problem { 'p' } else { 'd' },
            &self.text[..self.text.floor_char_boundary(1_000)],
        );
        format!(
            "delayq_notice={kind}{}; Max-Age=60; HttpOnly; SameSite=Strict",
            text::in_url(shown)
        )
    }

    pub fn read(headers: &HeaderMap) -> Option<Self> {
        let value = cookies::read(headers, "delayq_notice")?;
        let (kind, text) = value.split_at_checked(1)?;
        Some(Self { text: text.into(), is_problem: kind == "p" })
    }
}
