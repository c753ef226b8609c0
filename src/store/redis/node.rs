//! One Redis process, and the connections kept to it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use redis::{Cmd, RedisResult, Value, aio::MultiplexedConnection};
use tokio::{sync::Mutex, time::Instant};

use super::{
    connect::{Connection, Connector},
    error::Failure,
    responsiveness::Responsiveness,
    url::Address,
};

const REPLY_TIMEOUT: Duration = Duration::from_secs(3);
const WAIT_MILLIS: u32 = 1_000;
const RECONNECT_PAUSE: Duration = Duration::from_millis(50);

/// Which of a node's connections a command uses. They are separate so that claims do not wait
/// behind a burst of writes, or behind their wait for replicas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// Schedule, Cancel and Reschedule.
    Produce,
    /// Claims, Ack, Nack and Extend.
    Deliver,
    /// Get, the operator's calls, and maintenance.
    Admin,
}

#[derive(Default)]
enum ConnectionState {
    #[default]
    Closed,
    Open(Arc<Connection>),
    /// A recent failure to connect, which the callers that were waiting for it share.
    Failed(Instant, Failure),
}

pub struct Node {
    pub address: Address,
    pub connector: Connector,
    pub responsiveness: Responsiveness,
    connections: [Mutex<ConnectionState>; 3],
    /// When each script was last loaded, by the address of its source.
    loaded: Mutex<HashMap<usize, Instant>>,
}

impl Node {
    pub fn new(address: Address, connector: Connector) -> Self {
        Self {
            address,
            connector,
            responsiveness: Responsiveness::default(),
            connections: Default::default(),
            loaded: Mutex::default(),
        }
    }

    pub async fn send(&self, lane: Lane, command: &Cmd) -> Result<Value, Failure> {
        self.send_confirmed(lane, command, 0).await
    }

    /// Like `send`, for an EVALSHA of `source` whose writes must reach `replicas` replicas.
    pub async fn run(
        &self,
        lane: Lane,
        command: &Cmd,
        source: &str,
        replicas: u16,
    ) -> Result<Value, Failure> {
        let sent = Instant::now();
        match self.send_confirmed(lane, command, replicas).await {
            Err(Failure::NoScript) => {
                Box::pin(self.load(lane, source, sent)).await.map_err(Failure::before_sending)?;
                self.send_confirmed(lane, command, replicas).await
            }
            reply => reply,
        }
    }

    /// Loads a script that a call found missing, unless another call has done so since that one was `sent`.
    /// A bundle is large, and Redis serves nobody while it compiles one.
    async fn load(&self, lane: Lane, source: &str, sent: Instant) -> Result<(), Failure> {
        let (mut loaded, key) = (self.loaded.lock().await, source.as_ptr().addr());
        if loaded.get(&key).is_none_or(|at| *at < sent) {
            self.send(lane, redis::cmd("SCRIPT").arg("LOAD").arg(source)).await?;
            loaded.insert(key, Instant::now());
        }
        Ok(())
    }

    /// Logs in again on each open connection, if the password has changed.
    pub async fn renew_logins(&self) {
        for state in &self.connections {
            let open = match state.try_lock().as_deref() {
                Ok(ConnectionState::Open(connection)) => connection.clone(),
                _ => continue,
            };
            let _ = tokio::time::timeout(REPLY_TIMEOUT, self.connector.renew_login(&open)).await;
        }
    }

    async fn send_confirmed(
        &self,
        lane: Lane,
        command: &Cmd,
        replicas: u16,
    ) -> Result<Value, Failure> {
        let commands = |mut connection: MultiplexedConnection| async move {
            let reply = connection.send_packed_command(command).await?.extract_error()?;
            if replicas == 0 {
                return Ok((reply, Value::Int(0)));
            }
            // WAIT covers only its own connection. The command has run, so no error from here on
            // may pass for one that is safe to try again.
            let wait = redis::cmd("WAIT").arg(replicas).arg(WAIT_MILLIS).to_owned();
            Ok((reply, connection.send_packed_command(&wait).await?))
        };
        match self.exchange(lane, commands).await? {
            (reply, Value::Int(confirmed)) if confirmed >= replicas.into() => Ok(reply),
            (_, Value::ServerError(error)) => Err(Failure::Unknown(format!(
                "Redis at {} took the write, but refused the WAIT that --min-replicas needs: {} {}",
                self.address,
                error.code(),
                error.details().unwrap_or("")
            ))),
            (_, Value::Int(confirmed)) => Err(Failure::Unknown(format!(
                "{confirmed} of the {replicas} replicas required confirmed the write to Redis at {}",
                self.address
            ))),
            _ => Err(Failure::Unknown(format!(
                "Redis at {} gave an unexpected reply to WAIT",
                self.address
            ))),
        }
    }

    async fn exchange<T, F: Future<Output = RedisResult<T>>>(
        &self,
        lane: Lane,
        commands: impl FnOnce(MultiplexedConnection) -> F,
    ) -> Result<T, Failure> {
        let connection = self.connection(lane).await?;
        let reply =
            tokio::time::timeout(REPLY_TIMEOUT, commands(connection.commands.clone())).await;
        let (fault, disconnect) = match reply {
            Ok(Ok(reply)) => return Ok(reply),
            // Behind a proxy or a DNS name, a new connection may reach the new primary.
            Ok(Err(error)) => (
                Failure::of(&error, &self.address),
                matches!(error.code(), None | Some("READONLY")),
            ),
            Err(_) => {
                let why = format!("Redis at {} did not answer in {REPLY_TIMEOUT:?}", self.address);
                (Failure::Unknown(why), true)
            }
        };
        if disconnect {
            connection.driver.abort();
            let mut state = self.connections[lane as usize].lock().await;
            if matches!(&*state, ConnectionState::Open(open) if Arc::ptr_eq(open, &connection)) {
                *state = ConnectionState::Closed;
            }
        }
        Err(fault)
    }

    async fn connection(&self, lane: Lane) -> Result<Arc<Connection>, Failure> {
        let mut state = self.connections[lane as usize].lock().await;
        match &*state {
            ConnectionState::Open(connection) if !connection.driver.is_finished() => {
                return Ok(connection.clone());
            }
            ConnectionState::Failed(at, fault) if at.elapsed() < RECONNECT_PAUSE => {
                return Err(fault.clone());
            }
            _ => {}
        }
        let connected = Box::pin(self.connector.connect(&self.address)).await.map(Arc::new);
        *state = match &connected {
            Ok(connection) => ConnectionState::Open(connection.clone()),
            Err(fault) => ConnectionState::Failed(Instant::now(), fault.clone()),
        };
        connected
    }
}
