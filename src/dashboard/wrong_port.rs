//! Answers API calls that were sent to the dashboard's port, and says where they belong.

use std::sync::Arc;

use axum::{
    extract::State,
    http::{StatusCode, header::CONTENT_TYPE},
    response::IntoResponse,
};
use bytes::Bytes;
use serde_json::json;

use super::site::Site;

pub const PATHS: [&str; 3] =
    ["/delayq.v1.DelayQueue/{call}", "/delayq.v1.Admin/{call}", "/openapi.json"];

/// The body is read first, since a client that is still sending might miss the answer.
pub async fn explain(
    State(site): State<Arc<Site>>,
    _body: Result<Bytes, axum::extract::rejection::BytesRejection>,
) -> impl IntoResponse {
    let message = format!(
        "this is the dashboard's port; send the same request to the API port, which is {} (--listen)",
        site.api_port
    );
    let error = json!({ "code": "unimplemented", "message": message });
    (StatusCode::NOT_FOUND, [(CONTENT_TYPE, "application/json")], format!("{error}\n"))
}
