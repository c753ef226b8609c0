//! Runs one case with one fault, on a queue of its own.

use std::collections::BTreeSet;

use fastrand::Rng;
use tokio_util::task::AbortOnDropHandle;

use super::cases::{Case, Step};
use crate::support::*;

pub const PROTOS: [(&str, &str); 2] = [
    ("DelayQueue", include_str!("../../../../proto/delayq/v1/delay_queue.proto")),
    ("Admin", include_str!("../../../../proto/delayq/v1/admin.proto")),
];
const AT_FIRST: &str =
    "+waiting:SCHEDULED +held:HELD +leased:LEASED +dead:DEAD +due:SCHEDULED +schedule:daily";
/// These requests have no field `queue`.
const WITHOUT_QUEUE: [&str; 8] = [
    "ApplyOutbox",
    "ScheduleBatch",
    "CancelByTag",
    "Erase",
    "ListQueues",
    "FindMessages",
    "Diagnose",
    "PutRecurring",
];

/// A server that reaches its Redis through a proxy.
pub struct Fixture {
    server: Server,
    proxy: Proxy,
    redis: Redis,
    settings: QueueSettings,
    has_groups: bool,
    endpoint_url: String,
    _endpoint: AbortOnDropHandle<()>,
}

impl Fixture {
    pub async fn start(rng: &mut Rng) -> Self {
        let redis = Redis::start(&[]).await;
        let proxy = Proxy::to(Target::Unix(redis.socket())).await;
        let mut endpoint = Endpoint::start().await;
        let has_groups = rng.bool();
        let settings = QueueSettings {
            keep_done: span(HOUR).filter(|_| rng.bool()),
            keep_history: span(HOUR).filter(|_| rng.bool()),
            ..Default::default()
        };
        Self {
            server: Server::on(&proxy.url(), &ALLOW_LOOPBACK).await,
            proxy,
            redis,
            settings: if has_groups { settings } else { by_group(rng.u32(1..=2), settings) },
            has_groups,
            endpoint_url: endpoint.url.clone(),
            _endpoint: AbortOnDropHandle::new(tokio::spawn(async move {
                loop {
                    endpoint.next_ever().await.reply(200);
                }
            })),
        }
    }

    /// Lets `passing` calls on the queue pass, and injects `fault` into the next. Returns false if the case had
    /// ended before that.
    pub async fn try_with_fault(&mut self, case: &Case, passing: usize, fault: CallFault) -> bool {
        let queue = format!("trial-{passing:02}");
        let receipt = self.fill(&self.server.api().on(&queue), case).await;
        self.proxy.plan_fault(queue.as_bytes(), passing, fault);
        let mut must_die = fault == CallFault::Silence;
        for step in case.steps {
            loop {
                let dying = until("the fault", async || self.proxy.has_injected_the_fault());
                tokio::select! {
                    () = self.run(step, &queue, &receipt) => break,
                    () = dying, if must_die => must_die = false,
                }
                self.restart().await;
            }
        }
        let was_injected = self.proxy.end_plan();
        if was_injected && must_die {
            self.restart().await;
        }
        self.check(case, &self.server.api().on(&queue)).await;
        was_injected
    }

    async fn restart(&mut self) {
        self.server.process.kill();
        self.server = Server::on(&self.proxy.url(), &ALLOW_LOOPBACK).await;
    }

    /// Returns the receipt of `leased`.
    async fn fill(&self, api: &Api, case: &Case) -> String {
        api.create(self.settings.clone()).await;
        let request = |id: &str, delay| {
            api.request(id, delay).with_group(if self.has_groups { id } else { "" })
        };
        api.send(request("dead", NOW)).await;
        api.nack(&[api.take(HOUR).await], NackAction::Dead, None).await;
        api.send(request("leased", NOW)).await;
        let leased = api.take(HOUR).await;
        api.send_all([
            request("waiting", HOUR).with_tag("t"),
            request("held", HOUR),
            request("due", NOW),
        ])
        .await;
        api.hold("held").await.unwrap();
        api.put(Recurring { paused: Some(true), ..api.every("daily", 24 * HOUR) }).await;
        if case.steps.iter().any(|step| matches!(step, Step::UntilPacked)) {
            api.fill(200, HOUR).await;
        }
        leased.receipt
    }

    async fn run(&self, step: &Step, queue: &str, receipt: &str) {
        match *step {
            Step::Call(rpc, fields) => {
                let fields =
                    fields.replace("$RECEIPT", receipt).replace("$URL", &self.endpoint_url);
                self.call(rpc, &fields.replace("$Q", queue), queue).await;
            }
            Step::UntilSize(key, size) => {
                until(&format!("{key} has {size}"), async || self.size(queue, key) == size).await;
            }
            Step::UntilPacked => until("it packs", async || self.size(queue, "pages") > 0).await,
            Step::Subscribe => {
                let api = self.server.api().on(queue);
                until("it is acknowledged", async || {
                    self.size(queue, "records") == 4 || self.work_once(&api).await.is_ok()
                })
                .await;
            }
        }
    }

    /// Repeats a call for as long as Redis is unavailable, as a client would.
    async fn call(&self, rpc: &str, fields: &str, queue: &str) {
        let (service, _) = PROTOS.iter().find(|it| it.1.contains(&format!("rpc {rpc}("))).unwrap();
        let mut request: serde_json::Value =
            serde_json::from_str(&format!("{{{fields}}}")).unwrap();
        if !WITHOUT_QUEUE.contains(&rpc) && request["queue"].is_null() {
            request["queue"] = queue.into();
        }
        let mut is_repeat = false;
        until(&format!("{rpc} is answered"), async || {
            let reply =
                self.server.call(&format!("{service}/{rpc}"), &request.to_string(), &[]).await;
            // The calls of a batch fail one by one, with the number of UNAVAILABLE.
            let is_unavailable = reply.status == 503 || reply.text.contains(r#""code":14"#);
            // A repeat finds what the first try has already created or deleted.
            let is_done = [404, 409].contains(&reply.status)
                && (is_repeat || self.proxy.has_injected_the_fault());
            assert!(is_unavailable || is_done || reply.status == 200, "{rpc}: {}", reply.text);
            is_repeat = true;
            !is_unavailable
        })
        .await;
    }

    async fn work_once(&self, api: &Api) -> Result<(), tonic::Status> {
        let (queue, lease, renew_for) = (api.queue.clone(), span(ms(300)), span(HOUR));
        let request =
            SubscribeRequest { queue: queue.clone(), lease, renew_for, ..Default::default() };
        let mut stream = api.rpc().subscribe(request).await?.into_inner();
        let mut deliveries = Vec::new();
        while deliveries.is_empty() {
            deliveries = soon(stream.message()).await?.unwrap().deliveries;
        }
        let ends = || {
            let keys: Vec<String> = self.redis.ask(&format!("KEYS delayq:{{{queue}/*:lease-ends"));
            let read = |key| self.redis.ask(&format!("ZRANGE {key} 0 -1 WITHSCORES"));
            keys.iter().map(read).collect::<BTreeSet<Vec<Vec<u8>>>>()
        };
        let first = ends();
        until("the lease is renewed or ends", async || ends() != first).await;
        let ack = AckRequest { queue: queue.clone(), receipts: receipts(&deliveries) };
        match api.rpc().ack(ack).await?.into_inner().stale_receipts.is_empty() {
            true => Ok(()),
            false => Err(tonic::Status::aborted("the lease had ended")),
        }
    }

    fn size(&self, queue: &str, name: &str) -> u64 {
        let keys: Vec<String> = self.redis.ask(&format!("KEYS delayq:{{{queue}/*:{name}"));
        let ask = |command: &str, key| self.redis.query::<u64>(words(&format!("{command} {key}")));
        keys.iter().map(|key| ask("HLEN", key).or_else(|_| ask("ZCARD", key)).unwrap()).sum()
    }

    async fn check(&self, case: &Case, api: &Api) {
        let mut expected = BTreeSet::new();
        for change in AT_FIRST.split(' ').chain(case.changes.split_whitespace()) {
            match change.split_at(1) {
                ("+", fact) => assert!(expected.insert(fact.to_owned())),
                (_, fact) => assert!(expected.remove(fact)),
            }
        }
        let (other, mut last) = (api.on(&format!("{}-other", api.queue)), None);
        until(&format!("the queue has {expected:?}"), async || {
            let found = async {
                let copies = facts(&other).await?.into_iter().map(|fact| format!("other/{fact}"));
                Ok::<BTreeSet<_>, tonic::Status>(copies.chain(facts(api).await?).collect())
            };
            let found = found.await.ok();
            if found != last && found.as_ref().is_some_and(|found| *found != expected) {
                println!("{} ({}) has {found:?}", api.queue, case.changes);
            }
            last = found;
            last.as_ref() == Some(&expected)
        })
        .await;
        assert_eq!(api.problems().await, NONE, "{} ({})", api.queue, case.changes);
        for api in [api, &other] {
            let is_gone = |status: tonic::Status| status.code() == Code::NotFound;
            until("it is deleted", async || api.delete(true).await.err().is_none_or(is_gone)).await;
        }
        let keys: Vec<String> = self.redis.ask(&format!("KEYS delayq:{{{}*", api.queue));
        assert!(keys.iter().all(|key| key.ends_with(":meta")), "{keys:?}");
    }
}

/// Lists what a queue has, apart from the numbered messages that are only there to fill a page.
async fn facts(api: &Api) -> Result<Vec<String>, tonic::Status> {
    let (mut admin, queue) = (api.admin(), || api.queue.clone());
    let settings = match admin.get_queue(GetQueueRequest { queue: queue() }).await {
        Err(status) if status.code() == Code::NotFound => return Ok(Vec::new()),
        other => other?.into_inner().queue.unwrap().settings.unwrap(),
    };
    let mut facts = Vec::from_iter(settings.paused().then(|| "paused".to_owned()));
    let list = ListMessagesRequest { queue: queue(), page_size: 1_000, ..Default::default() };
    let messages = admin.list_messages(list).await?.into_inner().messages;
    let (numbered, named): (Vec<_>, _) =
        messages.iter().partition(|it| it.id.parse::<u8>().is_ok());
    assert!([0, 200].contains(&numbered.len()));
    for message in named {
        let state = message.state().as_str_name().trim_start_matches("STATE_");
        facts.push(format!("{}:{state}", message.id.split('@').next().unwrap()));
    }
    let list = ListGroupsRequest { queue: queue(), ..Default::default() };
    let groups = admin.list_groups(list).await?.into_inner().groups;
    facts.extend(groups.iter().filter(|it| it.paused).map(|it| format!("paused:{}", it.name)));
    let list = ListRecurringRequest { queue: queue(), ..Default::default() };
    let schedules = admin.list_recurring(list).await?.into_inner().recurring;
    facts.extend(schedules.iter().map(|it| format!("schedule:{}", it.name)));
    assert_eq!(facts.len(), BTreeSet::from_iter(&facts).len(), "{facts:?}");
    Ok(facts)
}
