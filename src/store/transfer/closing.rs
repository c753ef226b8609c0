//! Keeps servers out of a store while it is copied or filled, so that two stores never deliver the same messages.
//!
//! Each change of phase is a compare-and-set in one registry, and a try has a random id. So a command can be killed
//! anywhere, and the next one takes over from it. A target is opened only after its source has become `Moved`, and a
//! source that has is opened again only after its target has been abandoned.

use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, sleep};

use crate::{
    domain::{
        error::{Error, Result},
        finding::{Finding, Severity},
    },
    store::{
        queues::registry::Registry,
        schema::{
            declare::Binary,
            scripts::transfer::{ChangeTransfer, ClosePartition, ReadTransfer},
            stored::transfer::{Closure, TransferPhase as Phase, TransferState},
        },
    },
};

const LEASE_POLL_INTERVAL: Duration = Duration::from_millis(100);
const OPEN_POLL_INTERVAL: Duration = Duration::from_millis(250);

/// Stands for one try at a move or a restore.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ticket([u8; 8]);

type State = Option<(Phase, Ticket)>;

fn refused(why: &str) -> Error {
    Error::FailedPrecondition(why.into())
}

fn changed_meanwhile() -> Error {
    refused("another restore or move, or a server, has changed the store meanwhile")
}

fn encode(state: State) -> Option<Bytes> {
    state.map(|(phase, Ticket(id))| TransferState::encode(&TransferState { phase, id }).into())
}

fn decode(stored: Option<Bytes>) -> State {
    let TransferState { phase, id } = TransferState::decode(stored?)?;
    Some((phase, Ticket(id)))
}

impl Ticket {
    fn new() -> Self {
        Self(fastrand::u64(..).to_be_bytes())
    }
}

impl Registry {
    async fn transfer_state(&self) -> Result<State> {
        Ok(decode(self.run(&ReadTransfer {}).await?.state))
    }

    /// Returns this store's phase as the target of a try, if it is that. One that has begun to move onward counts as
    /// `Served`.
    async fn phase_as_target(&self, ticket: Ticket) -> Result<Option<Phase>> {
        let read = self.run(&ReadTransfer {}).await?;
        let state = decode(read.state).filter(|state| state.1 == ticket);
        let is_target = read.filled_by.is_some_and(|id| id == ticket.0[..]);
        Ok(is_target.then(|| state.map_or(Phase::Served, |state| state.0)))
    }

    async fn change_state(&self, from: State, to: State) -> Result<()> {
        self.run_change(from, to, false).await
    }

    async fn run_change(&self, from: State, to: State, clears_audit_log: bool) -> Result<()> {
        let (expected, new) = (encode(from), encode(to));
        let script = ChangeTransfer { expected, new, needs_no_queues: false, clears_audit_log };
        self.run(&script).await?.then_some(()).ok_or_else(changed_meanwhile)
    }

    /// Returns how many leases have not run out.
    async fn close_partitions(&self, closure: Option<Closure>) -> Result<u64> {
        let queues = self.all_definitions().await?;
        let leases = self
            .on_all_partitions(&queues, async |it| it.run(&ClosePartition { closure }).await)
            .await?;
        Ok(leases.iter().map(|(_, count)| count).sum())
    }

    /// Returns once a server may use the store.
    pub async fn until_open(&self) -> Result<()> {
        let mut logged = String::new();
        loop {
            match self.transfer_state().await {
                Err(Error::Unavailable(why)) if why != logged => {
                    tracing::warn!("waiting, because {why}");
                    logged = why;
                }
                Err(Error::Unavailable(_)) => sleep(OPEN_POLL_INTERVAL).await,
                other => return other.map(drop),
            }
        }
    }

    /// Returns a finding if a move or a restore keeps the store from delivering.
    pub async fn describe_closure(&self) -> Option<Finding> {
        let observed = match self.transfer_state().await {
            Ok(None | Some((Phase::Arrived | Phase::Served, _))) => return None,
            Ok(Some((phase, _))) => phase.refusal().into(),
            Err(error) => error.to_string(),
        };
        let (severity, advice) = (Severity::Danger, "Nothing is delivered from this store.");
        Some(Finding { node: String::new(), check: "store", severity, observed, advice })
    }

    /// Fails if a restore or a move to this store has not finished.
    pub async fn check_is_whole(&self) -> Result<()> {
        match self.transfer_state().await? {
            Some((phase @ (Phase::Receiving | Phase::Abandoned), _)) => {
                Err(refused(phase.refusal()))
            }
            _ => Ok(()),
        }
    }

    pub async fn is_moved(&self) -> Result<bool> {
        Ok(matches!(self.transfer_state().await?, Some((Phase::Moved, _))))
    }

    /// Closes an empty store so that it can be filled, and removes what an earlier try has left in it.
    pub async fn begin_filling(&self) -> Result<Ticket> {
        let (state, ticket) = (self.transfer_state().await?, Ticket::new());
        let is_left = matches!(state, Some((Phase::Receiving | Phase::Abandoned, _)));
        let (expected, new) = (encode(state), encode(Some((Phase::Receiving, ticket))));
        let script =
            ChangeTransfer { expected, new, needs_no_queues: !is_left, clears_audit_log: is_left };
        if !self.run(&script).await? {
            return Err(refused(match state {
                Some((Phase::Moved, _)) => {
                    "the target is not empty, since it has the old copy of a store; repeat the move away from it with --delete-source"
                }
                _ => {
                    "the target is not empty, since it has queues; name another Redis or another prefix"
                }
            }));
        }
        self.remove_queues().await.map(|()| ticket)
    }

    async fn remove_queues(&self) -> Result<()> {
        let queues = self.all_definitions().await?;
        self.on_all_partitions(&queues, async |partition| partition.delete().await).await?;
        for (name, definition) in &queues {
            self.unregister(name, definition).await?;
        }
        Ok(())
    }

    /// Lets servers use a store that has been filled.
    pub async fn open_filled(&self, ticket: Ticket) -> Result<()> {
        self.change_state(Some((Phase::Receiving, ticket)), Some((Phase::Arrived, ticket))).await
    }

    /// Removes all that a try has stored in its target, unless that has served. The target stays closed.
    pub async fn give_up_filling(&self, ticket: Ticket) -> Result<()> {
        self.abandon(ticket).await?;
        self.empty(Some((Phase::Abandoned, ticket))).await
    }

    /// Removes all that a store has kept since it was moved to `target`. It stays closed, but can be filled again.
    pub async fn delete_moved(&self, target: &Self) -> Result<()> {
        let state @ Some((Phase::Moved, ticket)) = self.transfer_state().await? else {
            return Err(refused(
                "the source has not been moved; run this without --delete-source first",
            ));
        };
        match target.phase_as_target(ticket).await? {
            Some(Phase::Served) => self.empty(state).await,
            Some(_) => Err(refused("no server has used the target yet, so the source is kept")),
            None => Err(refused("this is not the target that the source was moved to")),
        }
    }

    async fn empty(&self, state: State) -> Result<()> {
        self.run_change(state, state, true).await?;
        self.remove_queues().await
    }

    /// Returns whether this store has been moved. If a move was killed at its very end, this opens its target.
    pub async fn has_moved_to(&self, target: &Self) -> Result<bool> {
        let Some((Phase::Moved, ticket)) = self.transfer_state().await? else { return Ok(false) };
        match target.phase_as_target(ticket).await? {
            Some(Phase::Receiving) => target.open_filled(ticket).await.map(|()| true),
            Some(Phase::Abandoned) => {
                Err(refused("the move is being aborted; run it with --abort again"))
            }
            Some(_) => Ok(true),
            None => {
                Err(refused("the source has already been moved, to another target than this one"))
            }
        }
    }

    /// Stops the claims of a move's source, and waits up to `grace` for its leases to end.
    pub async fn drain(&self, ticket: Ticket, grace: Duration) -> Result<()> {
        let (state, deadline) = (self.transfer_state().await?, Instant::now() + grace);
        match state {
            Some((Phase::Closed, _)) => {
                return self.change_state(state, Some((Phase::Closed, ticket))).await;
            }
            Some((phase @ (Phase::Moved | Phase::Receiving | Phase::Abandoned), _)) => {
                return Err(refused(phase.refusal()));
            }
            _ => self.change_state(state, Some((Phase::Draining, ticket))).await?,
        }
        while self.close_partitions(Some(Closure::ToClaims)).await? > 0 && Instant::now() < deadline
        {
            sleep(LEASE_POLL_INTERVAL).await;
        }
        Ok(())
    }

    /// Closes a drained source to servers. The registry goes first, so that no queue can be added.
    pub async fn close(&self, ticket: Ticket) -> Result<()> {
        if self.transfer_state().await? != Some((Phase::Closed, ticket)) {
            self.change_state(Some((Phase::Draining, ticket)), Some((Phase::Closed, ticket)))
                .await?;
        }
        self.close_partitions(Some(Closure::ToServers)).await.map(drop)
    }

    /// Gives a closed source up for good, and opens its target.
    pub async fn hand_over(&self, target: &Self, ticket: Ticket) -> Result<()> {
        self.change_state(Some((Phase::Closed, ticket)), Some((Phase::Moved, ticket))).await?;
        target.open_filled(ticket).await
    }

    /// Closes the target of a move and opens its source again. Returns the try, if one had begun. The target
    /// is needed only if the move has got to its end. With `only`, it leaves any other try alone.
    pub async fn abort_move(
        &self,
        target: Result<&Self>,
        only: Option<Ticket>,
    ) -> Result<Option<Ticket>> {
        let state = self
            .transfer_state()
            .await?
            .filter(|state| only.is_none_or(|ticket| ticket == state.1));
        let Some((phase @ (Phase::Draining | Phase::Closed | Phase::Moved), ticket)) = state else {
            return Ok(None);
        };
        if phase == Phase::Moved {
            target.clone()?.abandon(ticket).await?;
        }
        // A move that is still running can no longer finish.
        let reopening = Some((Phase::Draining, Ticket::new()));
        self.change_state(state, reopening).await?;
        self.close_partitions(None).await?;
        self.change_state(reopening, None).await?;
        Ok(Some(ticket))
    }

    async fn abandon(&self, ticket: Ticket) -> Result<()> {
        match self.phase_as_target(ticket).await? {
            Some(phase @ (Phase::Receiving | Phase::Arrived | Phase::Abandoned)) => {
                self.change_state(Some((phase, ticket)), Some((Phase::Abandoned, ticket))).await
            }
            Some(_) => Err(refused(
                "a server has used the target, so the source is out of date and stays closed",
            )),
            None => Err(refused(
                "this is not the target that the source was moved to, so that one may be serving; if it is lost, back the source up and restore it elsewhere",
            )),
        }
    }
}
