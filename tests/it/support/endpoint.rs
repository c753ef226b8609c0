//! An HTTP endpoint on loopback. It hands each request to the test, which decides the reply.

use std::{fs, sync::Arc};

use base64::{Engine, engine::general_purpose::STANDARD};
use bytes::Bytes;
use delayq::proto::*;
use http::{Response, request::Parts};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use ring::hmac;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpListener,
    sync::{mpsc, oneshot},
    task::JoinSet,
};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};
use tokio_util::task::AbortOnDropHandle;

use super::{api::Api, certificates::Certificates, wait::soon, world::World};

pub const ALLOW_LOOPBACK: [&str; 2] = ["--push-allow", "127.0.0.1"];
pub const SECRET: &str = "whsec_dGhlIGZpcnN0IHNlY3JldCBvZiB0aGUgdGVzdHM=";
pub const OTHER_SECRET: &str = "whsec_YW5vdGhlciBzZWNyZXQgb2YgdGhlIHRlc3Rz";

pub struct Endpoint {
    /// With no slash at its end.
    pub url: String,
    requests: mpsc::UnboundedReceiver<Posted>,
    _listening: AbortOnDropHandle<()>,
}

/// A request that waits for its reply. Dropping it closes its connection.
pub struct Posted {
    pub head: Parts,
    pub body: Bytes,
    /// Which of the endpoint's connections it came on.
    pub connection: usize,
    reply: oneshot::Sender<Response<Full<Bytes>>>,
}

impl Endpoint {
    pub async fn start() -> Self {
        Self::listen("http", None).await
    }

    pub async fn with_tls(files: &Certificates) -> Self {
        let chain = vec![CertificateDer::from_pem_slice(&fs::read(&files.cert).unwrap()).unwrap()];
        let key = PrivateKeyDer::from_pem_slice(&fs::read(&files.key).unwrap()).unwrap();
        #[expect(deprecated, reason = "the server uses this provider too")]
        let provider = Arc::new(tokio_rustls::rustls::crypto::ring::default_provider());
        let config =
            ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let config = config.unwrap().with_no_client_auth().with_single_cert(chain, key);
        Self::listen("https", Some(Arc::new(config.unwrap()).into())).await
    }

    async fn listen(scheme: &str, tls: Option<TlsAcceptor>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let (sender, requests) = mpsc::unbounded_channel();
        let listening = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            for number in 0.. {
                let ((stream, _), sender) = (listener.accept().await.unwrap(), sender.clone());
                let tls = tls.clone();
                connections.spawn(async move {
                    let Some(tls) = tls else { return answer(stream, number, sender).await };
                    if let Ok(stream) = tls.accept(stream).await {
                        answer(stream, number, sender).await;
                    }
                });
            }
        });
        Self { url, requests, _listening: AbortOnDropHandle::new(listening) }
    }

    pub fn push(&self) -> Push {
        Push { url: self.url.clone(), ..Default::default() }
    }

    pub async fn next(&mut self) -> Posted {
        soon(self.next_ever()).await
    }

    /// Like `next`, with no limit on the wait.
    pub async fn next_ever(&mut self) -> Posted {
        self.requests.recv().await.unwrap()
    }

    /// Leaves the next `count` requests unanswered.
    pub async fn hold(&mut self, count: usize) -> Vec<Posted> {
        let mut held = Vec::new();
        while held.len() < count {
            held.push(self.next().await);
        }
        held
    }

    /// Gives the next `count` requests this status, and returns the ids of their messages.
    pub async fn answer(&mut self, count: usize, status: u16) -> Vec<String> {
        let mut ids = Vec::new();
        while ids.len() < count {
            let posted = self.next().await;
            ids.push(posted.id());
            posted.reply(status);
        }
        ids
    }

    pub fn is_idle(&self) -> bool {
        self.requests.is_empty()
    }
}

async fn answer(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    connection: usize,
    requests: mpsc::UnboundedSender<Posted>,
) {
    let service = service_fn(|request: http::Request<Incoming>| async {
        let ((head, body), (reply, replied)) = (request.into_parts(), oneshot::channel());
        let body = body.collect().await?.to_bytes();
        let _ = requests.send(Posted { head, body, connection, reply });
        anyhow::Ok(replied.await?)
    });
    let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
}

impl Posted {
    /// Empty if there is no such header.
    pub fn header(&self, name: &str) -> &str {
        assert!(self.head.headers.get_all(name).iter().count() <= 1, "{:?}", self.head);
        self.head.headers.get(name).map_or("", |value| str::from_utf8(value.as_bytes()).unwrap())
    }

    pub fn id(&self) -> String {
        percent_encoding::percent_decode_str(self.header("delayq-id")).decode_utf8().unwrap().into()
    }

    pub fn attempt(&self) -> u32 {
        self.header("delayq-attempt").parse().unwrap()
    }

    /// `tests/http` checks signatures with the official package.
    pub fn is_signed_with(&self, secret: &str) -> bool {
        let key = hmac::Key::new(hmac::HMAC_SHA256, &STANDARD.decode(&secret[6..]).unwrap());
        let start = format!("{}.{}.", self.header("webhook-id"), self.header("webhook-timestamp"));
        let expected = STANDARD.encode(hmac::sign(&key, &[start.as_bytes(), &self.body].concat()));
        self.header("webhook-signature").split(' ').any(|given| given == format!("v1,{expected}"))
    }

    pub fn reply(self, status: u16) {
        self.reply_with(status, &[], "");
    }

    pub fn reply_with(self, status: u16, headers: &[(&str, &str)], body: &str) {
        let head = headers.iter().fold(Response::builder(), |head, it| head.header(it.0, it.1));
        let _ = self.reply.send(head.status(status).body(body.to_owned().into()).unwrap());
    }
}

pub fn pushing(push: Push) -> QueueSettings {
    QueueSettings { push: Some(push), ..Default::default() }
}

pub fn signed(push: Push, secret: &str) -> Push {
    Push { secrets: vec![secret.into()], ..push }
}

/// A server that may push to loopback, and an endpoint there.
pub async fn push_world() -> (World, Endpoint) {
    (World::with(&ALLOW_LOOPBACK).await, Endpoint::start().await)
}

impl Api {
    pub async fn try_group_push(&self, group: &str, push: Push) -> Result<Group, tonic::Status> {
        self.put_group(group, PutGroupRequest { push: Some(push), ..Default::default() }).await
    }

    pub async fn push_status(&self) -> PushStatus {
        self.queue().await.push_status.unwrap()
    }

    /// Waits until a message has failed, and returns it.
    pub async fn failed(&self, id: &str) -> Message {
        let failed = async || self.get(id).await.filter(|message| !message.last_error.is_empty());
        super::wait::until_some(&format!("{id} has failed"), failed).await
    }
}
