//! Turns gRPC statuses into Connect's errors, which are JSON objects under an HTTP status.

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use http::{
    HeaderValue, StatusCode,
    header::{ALLOW, CONTENT_TYPE, WWW_AUTHENTICATE},
};
use http_body_util::Full;
use prost::Message;
use serde_json::{Value, json};
use tonic::{Code, Status, body::Body};

use crate::{api::convert::status, transport::grpc::middleware::Response};

/// An error, and the HTTP status that it is sent with.
pub struct Refusal {
    http_status: StatusCode,
    status: Status,
}

impl Refusal {
    pub fn new(http_status: StatusCode, status: Status) -> Self {
        Self { http_status, status }
    }

    /// Browsers add an `Origin` header to every POST, and a page cannot remove it.
    pub fn from_a_web_page() -> Self {
        let why = "a call with an Origin header is refused, so that no web page can make one; \
                   call delayq from your server";
        Status::permission_denied(why).into()
    }
}

impl From<Status> for Refusal {
    fn from(status: Status) -> Self {
        let http_status = match status.code() {
            Code::InvalidArgument | Code::FailedPrecondition | Code::OutOfRange => 400,
            Code::Unauthenticated => 401,
            Code::PermissionDenied => 403,
            Code::NotFound => 404,
            Code::AlreadyExists | Code::Aborted => 409,
            Code::ResourceExhausted => 429,
            Code::Cancelled => 499,
            Code::Unimplemented => 501,
            Code::Unavailable => 503,
            Code::DeadlineExceeded => 504,
            Code::Ok | Code::Unknown | Code::Internal | Code::DataLoss => 500,
        };
        let http_status = StatusCode::from_u16(http_status);
        Self::new(http_status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), status)
    }
}

impl From<Refusal> for Response {
    fn from(Refusal { http_status, status }: Refusal) -> Self {
        let body = Full::<bytes::Bytes>::from(format!("{}\n", to_json(&status)));
        let mut response = Self::new(Body::new(body));
        *response.status_mut() = http_status;
        let mut add =
            |name, value| response.headers_mut().insert(name, HeaderValue::from_static(value));
        add(CONTENT_TYPE, "application/json");
        match http_status {
            StatusCode::METHOD_NOT_ALLOWED => add(ALLOW, "POST"),
            StatusCode::UNAUTHORIZED => add(WWW_AUTHENTICATE, "Bearer"),
            _ => None,
        };
        response
    }
}

pub fn to_json(status: &Status) -> Value {
    let code = match status.code() {
        Code::Cancelled => "canceled".into(),
        other => status::name(other).to_ascii_lowercase(),
    };
    let mut error = json!({ "code": code, "message": status.message() });
    let details = tonic_types::Status::decode(status.details()).unwrap_or_default().details;
    let detail = |any: &prost_types::Any| json!({ "type": any.type_url.rsplit('/').next(), "value": STANDARD_NO_PAD.encode(&any.value) });
    if !details.is_empty() {
        error["details"] = details.iter().map(detail).collect();
    }
    error
}
