//! Runs the `delayq` binary, as a server or as a command.

use std::{env, path::PathBuf, process::Command};

use delayq::Client;
use tonic::transport::Channel;
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};

use super::{
    api::Api,
    consistency::assert_no_problems,
    process::{Finished, Process, Signal, free_port, run},
    wait::{until, until_some},
};

/// The binary, with none of the caller's settings. `scripts/mutate-lua` puts another in its place.
pub fn delayq() -> Command {
    without_settings(&env::var("TESTED_DELAYQ").unwrap_or(env!("CARGO_BIN_EXE_delayq").into()))
}

fn without_settings(program: &str) -> Command {
    let mut command = Command::new(program);
    for (name, _) in
        env::vars().filter(|(name, _)| name.starts_with("DELAYQ_") || name == "RUST_LOG")
    {
        command.env_remove(name);
    }
    command
}

/// `delayq serve` on ports of its own.
pub fn serve(flags: &[&str]) -> Command {
    serving(delayq(), flags)
}

/// Like `delayq`, with the binary of the latest release.
pub fn released() -> Command {
    without_settings(
        &env::var("RELEASED_DELAYQ").expect("scripts/test-release sets RELEASED_DELAYQ"),
    )
}

pub fn serve_released(flags: &[&str]) -> Command {
    serving(released(), flags)
}

fn serving(mut command: Command, flags: &[&str]) -> Command {
    command.env("DELAYQ_LISTEN", "127.0.0.1:0").env("DELAYQ_HTTP_LISTEN", "127.0.0.1:0");
    command.arg("serve").args(flags);
    command
}

pub struct Server {
    pub process: Process,
    pub address: String,
    /// The dashboard's URL, with no slash at its end.
    pub site: String,
    pub folder: Option<tempfile::TempDir>,
    /// Whether the stored data is checked when this is dropped.
    pub(super) is_checked: bool,
}

impl Drop for Server {
    fn drop(&mut self) {
        if self.is_checked && !std::thread::panicking() && self.process.exited().is_none() {
            assert_no_problems(&mut self.command(&["doctor", "--deep"]));
        }
    }
}

impl Server {
    pub async fn on(url: &str, flags: &[&str]) -> Self {
        Self::start(serve(flags).args(["--redis", url])).await
    }

    pub async fn start(command: &mut Command) -> Self {
        Self::try_start(command).await.unwrap_or_else(|stderr| panic!("it has exited: {stderr}"))
    }

    /// Returns what the server wrote to standard error if it exits instead.
    pub async fn try_start(command: &mut Command) -> Result<Self, String> {
        let mut process = Process::spawn(command);
        let banner = until_some("the server is ready", async || match process.exited() {
            Some(_) => Some(Err(process.stderr())),
            None => Some(process.stdout()).filter(|banner| banner.ends_with("Schedule\n")).map(Ok),
        })
        .await?;
        let after = |label| {
            banner.split_whitespace().skip_while(|word| *word != label).nth(1).unwrap().into()
        };
        let (address, site) = (after("gRPC"), after("dashboard"));
        Ok(Self { address, site, process, folder: None, is_checked: false })
    }

    /// Returns as soon as the server is alive, which may be long before it is ready.
    pub async fn starting(mut command: Command) -> Self {
        let [address, http] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
        let process = Process::spawn(command.args(["--listen", &address, "--http-listen", &http]));
        let site = format!("http://{http}");
        let server = Self { process, address, site, folder: None, is_checked: false };
        until("it is alive", async || server.fetch("/healthz", &[]).await.status == 200).await;
        server
    }

    /// Says that the test leaves the stored data damaged on purpose.
    pub fn expect_damage(&mut self) {
        self.is_checked = false;
    }

    /// The socket of a sandbox's Redis.
    pub fn own_socket(&self) -> PathBuf {
        let mut inside = self.folder.as_ref().unwrap().path().read_dir().unwrap();
        inside.next().unwrap().unwrap().path().join("redis.sock")
    }

    pub fn api(&self) -> Api {
        Api { client: Client::new(&self.address).unwrap(), queue: "q".into() }
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = delayq();
        command.env("DELAYQ_SERVER", &self.address).env("TZ", "UTC").args(arguments);
        command
    }

    pub async fn cli(&self, arguments: &[&str]) -> Finished {
        run(&mut self.command(arguments)).await
    }

    /// Stops it as an operator would, and returns its log.
    pub async fn stop(&mut self) -> String {
        self.process.signal(Signal::TERM);
        let finished = self.process.finish().await;
        assert_eq!(finished.code, Some(0), "{}", finished.stderr);
        finished.stderr
    }
}

pub async fn health(server: &Server) -> HealthClient<Channel> {
    HealthClient::new(
        Channel::from_shared(format!("http://{}", server.address))
            .unwrap()
            .connect()
            .await
            .unwrap(),
    )
}

pub async fn is_serving(server: &Server, service: &str) -> bool {
    let response = health(server).await.check(HealthCheckRequest { service: service.into() }).await;
    response.unwrap().into_inner().status() == ServingStatus::Serving
}
