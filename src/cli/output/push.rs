//! Formats a queue's push settings and their status, as text and as JSON.

use serde_json::{Value, json};

use super::{count, counted, show};
use crate::{
    domain::when,
    proto::{FailingEndpoint, Push, PushStatus},
};

pub fn endpoint_json(push: &Push) -> Value {
    json!({ "url": push.url, "secret_count": push.secret_count, "header_count": push.header_count })
}

pub fn settings_json(push: &Push) -> Value {
    let mut object = endpoint_json(push);
    object["timeout"] = push.timeout.unwrap_or_default().to_string().into();
    object["concurrency"] = push.concurrency.into();
    if push.groups_only {
        object["groups_only"] = true.into();
    }
    object
}

pub fn endpoint_text(push: &Push) -> String {
    let signed = match push.secret_count {
        0 => "not signed".into(),
        secrets => counted(u64::from(secrets), "secret"),
    };
    match push.header_count {
        _ if push.groups_only => "each group's own endpoint".into(),
        0 => format!("{} ({signed})", push.url),
        headers => format!("{} ({signed}, {})", push.url, counted(u64::from(headers), "header")),
    }
}

pub fn settings_rows(push: &Push) -> [(&'static str, String); 2] {
    let timeout = when::brief(show::duration(push.timeout));
    let limits = format!("{} at once for each server, timeout {timeout}", push.concurrency);
    [("pushes to", endpoint_text(push)), ("push limits", limits)]
}

pub fn status_rows(status: &PushStatus) -> Vec<(&'static str, String)> {
    let happened = status.outcomes.iter().filter(|(_, total)| **total > 0);
    let happened: Vec<_> = happened
        .map(|(name, total)| format!("{} {}", count(*total), name.replace('_', " ")))
        .collect();
    let mut rows = vec![("requests", "none in the last 10 minutes".into())];
    if !happened.is_empty() {
        let [mean, longest] = [status.mean_response_time, status.longest_response_time]
            .map(|time| show::duration(time).as_secs_f64() * 1e3);
        rows = vec![
            ("requests", format!("{} in the last 10 minutes", happened.join(", "))),
            ("response time", format!("mean {mean:.1} ms, longest {longest:.1} ms")),
        ];
    }
    if status.failing_endpoint_count > 0 {
        rows.push(("failing", counted(status.failing_endpoint_count, "endpoint")));
    }
    rows
}

/// Returns `None` if no endpoint is failing.
pub fn failing_table(status: &PushStatus) -> Option<String> {
    let row = |endpoint: &FailingEndpoint| {
        vec![
            endpoint.url.clone(),
            endpoint.group.clone(),
            endpoint.failures.to_string(),
            show::relative(endpoint.start_time),
            show::relative(endpoint.next_probe_time),
            endpoint.last_error.clone(),
        ]
    };
    let headings = ["FAILING ENDPOINT", "GROUP", ">FAILURES", "SINCE", "NEXT PROBE", "LAST ERROR"];
    let endpoints = &status.failing_endpoints;
    (!endpoints.is_empty()).then(|| super::table(&headings, endpoints.iter().map(row)))
}
