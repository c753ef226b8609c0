use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::{TcpListener, TcpStream, UnixStream},
    task::JoinSet,
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

/// A loopback proxy that can cut connections, silence them, or lose one reply.
pub struct Proxy {
    pub address: String,
    rules: Arc<Rules>,
    _accepting: AbortOnDropHandle<()>,
}

#[derive(Clone)]
pub enum Target {
    Unix(PathBuf),
    Tcp(String),
}

#[derive(Default)]
struct Rules {
    links: Mutex<Vec<Arc<Link>>>,
    /// The reply to the next request that contains these bytes is lost, with its connection.
    doomed: Mutex<Option<Vec<u8>>>,
}

#[derive(Default)]
struct Link {
    cut: CancellationToken,
    silent: AtomicBool,
    subscriber: AtomicBool,
    doomed: AtomicBool,
}

fn contains(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

impl Proxy {
    pub async fn to(target: Target) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, rules) =
            (listener.local_addr().unwrap().to_string(), Arc::<Rules>::default());
        let shared = rules.clone();
        let accepting = tokio::spawn(async move {
            let mut links = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                links.spawn(connect(client, target.clone(), shared.clone()));
            }
        });
        Self { address, rules, _accepting: AbortOnDropHandle::new(accepting) }
    }

    pub fn url(&self) -> String {
        format!("redis://{}", self.address)
    }

    pub fn lose_reply_to(&self, request_part: &[u8]) {
        *self.rules.doomed.lock() = Some(request_part.into());
    }

    pub fn has_lost_the_reply(&self) -> bool {
        self.rules.doomed.lock().is_none()
    }

    /// Open connections stay open, and carry nothing more.
    pub fn silence(&self, subscribers_only: bool) {
        for link in self.rules.links.lock().iter() {
            link.silent.fetch_or(!subscribers_only || link.subscriber.load(SeqCst), SeqCst);
        }
    }

    pub fn cut(&self) {
        self.rules.links.lock().drain(..).for_each(|link| link.cut.cancel());
    }

    pub fn connections(&self) -> usize {
        self.rules.links.lock().iter().filter(|link| !link.cut.is_cancelled()).count()
    }
}

async fn connect(client: TcpStream, target: Target, rules: Arc<Rules>) -> std::io::Result<()> {
    client.set_nodelay(true)?;
    match target {
        Target::Unix(path) => carry(client, UnixStream::connect(path).await?, &rules).await,
        Target::Tcp(address) => {
            let server = TcpStream::connect(address).await?;
            server.set_nodelay(true)?;
            carry(client, server, &rules).await;
        }
    }
    Ok(())
}

async fn carry(client: TcpStream, server: impl AsyncRead + AsyncWrite, rules: &Rules) {
    let link = Arc::<Link>::default();
    rules.links.lock().push(link.clone());
    let ((from_client, to_client), (from_server, to_server)) =
        (client.into_split(), tokio::io::split(server));
    let requests = pump(from_client, to_server, &link, |bytes| {
        link.subscriber.fetch_or(contains(bytes, b"SUBSCRIBE"), SeqCst);
        let doomed = rules.doomed.lock().take_if(|part| contains(bytes, part));
        link.doomed.fetch_or(doomed.is_some(), SeqCst);
        true
    });
    let replies = pump(from_server, to_client, &link, |_| !link.doomed.load(SeqCst));
    tokio::select! {
        () = requests => {}
        () = replies => {}
        () = link.cut.cancelled() => {}
    }
    link.cut.cancel();
}

async fn pump(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    link: &Link,
    go_on: impl Fn(&[u8]) -> bool,
) {
    let mut buffer = vec![0; 65_536];
    while let Ok(length @ 1..) = from.read(&mut buffer).await {
        let bytes = &buffer[..length];
        if !link.silent.load(SeqCst) && (!go_on(bytes) || to.write_all(bytes).await.is_err()) {
            return;
        }
    }
}
