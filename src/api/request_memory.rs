//! The memory that the current call's request takes from the server's budget.
//!
//! The transport charges for the bytes that arrive. Only the codec learns their size after
//! decompression, and tonic gives a codec no access to its request, so the charge is task-local.

use std::{cell::RefCell, sync::Arc};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::domain::{
    error::{Error, Result},
    limits::KIB,
};

tokio::task_local! {
    static CURRENT: RefCell<RequestMemory>;
}

/// What a call costs besides its request.
const OVERHEAD: usize = 2 * KIB;

/// One call's share of a budget, which is given back on drop.
pub struct RequestMemory {
    permit: OwnedSemaphorePermit,
    decoded: bool,
}

impl RequestMemory {
    pub fn new(budget: Arc<Semaphore>) -> Result<Self> {
        Ok(Self { permit: acquire(budget, OVERHEAD)?, decoded: false })
    }

    /// Raises the charge to cover a request of `bytes`, or fails at once if the budget is used up.
    pub fn cover(&mut self, bytes: usize) -> Result<()> {
        if let missing @ 1.. = (OVERHEAD + bytes).saturating_sub(self.permit.num_permits()) {
            self.permit.merge(acquire(self.permit.semaphore().clone(), missing)?);
        }
        Ok(())
    }

    /// Runs `call` with this as the current charge. Also returns whether the request reached the codec.
    pub async fn scope<T>(self, call: impl Future<Output = T>) -> (T, bool) {
        let call = async { (call.await, CURRENT.with(|memory| memory.borrow().decoded)) };
        CURRENT.scope(RefCell::new(self), call).await
    }
}

fn acquire(budget: Arc<Semaphore>, bytes: usize) -> Result<OwnedSemaphorePermit> {
    let full = |_| Error::Exhausted("the server has too many calls under way; slow down".into());
    budget.try_acquire_many_owned(bytes as u32).map_err(full)
}

/// Charges the current call for its request's size after decompression.
pub fn cover_decoded(bytes: usize) -> Result<()> {
    let cover = |memory: &RefCell<RequestMemory>| {
        let mut memory = memory.borrow_mut();
        memory.decoded = true;
        memory.cover(bytes)
    };
    CURRENT.try_with(cover).unwrap_or(Ok(()))
}

/// Gives the current call's charge back early.
pub(super) fn release() {
    let _ = CURRENT.try_with(|memory| {
        let permit = &mut memory.borrow_mut().permit;
        drop(permit.split(permit.num_permits()));
    });
}
