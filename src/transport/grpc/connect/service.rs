//! Answers the requests on the API port that are not gRPC.

use bytes::Bytes;
use http::{
    HeaderValue, Method, StatusCode,
    header::{CONTENT_TYPE, ORIGIN},
};
use http_body::Body as _;
use http_body_util::Full;
use prost_reflect::MethodDescriptor;
use tonic::{Status, body::Body};

use super::{errors::Refusal, format::Format, openapi, response};
use crate::{
    api::{auth, auth::Authenticator},
    domain::{
        error::{Error, Quoted},
        limits,
        spelling::closest,
    },
    proto::reflection,
    transport::grpc::{
        middleware::{Call, Handler, Request, Response},
        request_budget::too_large,
    },
};

pub struct Connect {
    /// Each method, by its path.
    methods: Vec<(String, MethodDescriptor)>,
    openapi: Bytes,
    authenticator: Authenticator,
}

impl Connect {
    pub fn new(authenticator: Authenticator) -> anyhow::Result<Self> {
        let methods = reflection::methods();
        let openapi = serde_json::to_vec_pretty(&openapi::document(&methods))?.into();
        Ok(Self { methods, openapi, authenticator })
    }

    /// Translates a call to gRPC, passes it to `inner`, and translates the response back.
    pub async fn respond(&self, call: &mut Call, inner: &impl Handler) -> Response {
        let request = &mut call.request;
        if request.uri().path() == "/openapi.json" && request.method() == Method::GET {
            return self.describe(request).unwrap_or_else(Into::into);
        }
        let format = match self.check(request) {
            Ok(format) => format,
            Err(refusal) => return refusal.into(),
        };
        let answer = match translate_head(request, &format) {
            Ok(()) => inner.respond(call).await,
            Err(error) => Status::from(error).into_http(),
        };
        response::translate(answer, format, call.connection.clone()).await
    }

    /// The document needs a token wherever gRPC reflection does.
    fn describe(&self, request: &Request) -> Result<Response, Refusal> {
        let token = auth::credentials(request.headers(), "Bearer");
        self.authenticator.authenticate(token).map_err(Status::from)?;
        let mut response = Response::new(Body::new(Full::new(self.openapi.clone())));
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        Ok(response)
    }

    fn check(&self, request: &Request) -> Result<Format, Refusal> {
        let path = request.uri().path();
        let Some((_, method)) = self.methods.iter().find(|(known, _)| known == path) else {
            return Err(self.no_such_call(path));
        };
        if request.method() != Method::POST {
            let why =
                format!("send {} as a POST with a JSON body, as curl --json does", method.name());
            return Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, Status::unimplemented(why)));
        }
        let format = Format::new(method.clone(), request.headers())?;
        match request.headers().contains_key(ORIGIN) {
            true => Err(Refusal::from_a_web_page()),
            false => Ok(format),
        }
    }

    fn no_such_call(&self, path: &str) -> Refusal {
        let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let name = closest(name, self.methods.iter().map(|(_, method)| method.name()));
        let advice = match self.methods.iter().find(|(_, method)| Some(method.name()) == name) {
            Some((known, _)) => format!("did you mean {known}?"),
            None => "calls have paths such as /delayq.v1.DelayQueue/Schedule, and /openapi.json \
                     lists them. The dashboard and the probes are on the --http-listen port"
                .into(),
        };
        let why = format!("there is no call at {}; {advice}", Quoted(path));
        Refusal::new(StatusCode::NOT_FOUND, Status::unimplemented(why))
    }
}

/// Makes the request's headers those of a gRPC call.
fn translate_head(request: &mut Request, format: &Format) -> Result<(), Error> {
    // Refusing it now spares the client the upload, during which it might not read the answer.
    if request.body().size_hint().lower() > limits::REQUEST_BYTES as u64 {
        return Err(too_large());
    }
    request.extensions_mut().insert(format.clone());
    let headers = request.headers_mut();
    if headers.get("connect-protocol-version").is_some_and(|version| version != "1") {
        return Err(Error::invalid("connect-protocol-version", "must be 1"));
    }
    if let Some(timeout) = headers.get("connect-timeout-ms") {
        let malformed = || Error::invalid("connect-timeout-ms", "must be a whole number");
        let millis = timeout.to_str().ok().and_then(|text| text.parse::<u64>().ok());
        let timeout = millis.and_then(|millis| format!("{millis}m").try_into().ok());
        headers.insert("grpc-timeout", timeout.ok_or_else(malformed)?);
    }
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
    Ok(())
}
