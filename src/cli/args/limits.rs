//! The flags that limit concurrency and rate.

use clap::Args;

use crate::{
    domain::when,
    proto::{RateLimit, wire_duration},
};

#[derive(Args, Default)]
pub struct GroupArgs {
    /// Deliver each group's messages one at a time, in order; --ordered=false stops that
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = clap::builder::BoolishValueParser::new())]
    pub ordered: Option<bool>,

    /// The most deliveries of each group at once; none lifts the limit
    #[arg(long, value_name = "N", value_parser = concurrency)]
    pub group_concurrency: Option<u32>,

    /// Pace each group's claims, such as 10/s; none lifts the limit
    #[arg(long, value_name = "N/DELAY", value_parser = rate_limit)]
    pub group_rate_limit: Option<RateLimit>,
}

/// No limit is 0 in the API. It must be typed as `none`, since 0 could be meant as a pause.
pub fn concurrency(text: &str) -> Result<u32, &'static str> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(0);
    }
    text.trim()
        .parse()
        .ok()
        .filter(|most| *most > 0)
        .ok_or("expected a number from 1 up, or none for no limit")
}

pub fn rate_limit(text: &str) -> Result<RateLimit, String> {
    const FORM: &str = "expected a count and a period, such as 100/s or 5000/10m, or none";
    let (count, per) = match text.split_once('/') {
        None if text.eq_ignore_ascii_case("none") => return Ok(RateLimit::default()),
        parts => parts.ok_or(FORM)?,
    };
    let one = if per.trim().starts_with(char::is_alphabetic) { "1" } else { "" };
    let per = when::delay(&format!("{one}{per}"))?;
    Ok(RateLimit { count: count.trim().parse().map_err(|_| FORM)?, per: Some(wire_duration(per)) })
}
