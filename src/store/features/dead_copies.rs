//! The script calls that take the copies of dead letters from their source, and report what became of them.

use bytes::Bytes;

use crate::{
    domain::{
        dead_copy::Death,
        error::Error,
        names::{MessageId, QueueName},
        uid::Acceptance,
    },
    store::{
        calls::partition::{Partition, StoreError},
        redis::reply,
        schema::{
            declare::Binary,
            scripts::dead_copies::{FinishDeadCopies, TakeDeadCopies},
            stored::{
                dead_copy::{DeadCopy, DeathKey},
                fields::Fields,
                payload::salvage_payload,
            },
        },
    },
};

pub struct DeadCopies {
    pub target: QueueName,
    /// The queue no longer has `copy_dead_to`.
    pub is_former_target: bool,
    /// What stands for each death in `finish_dead_copies`.
    pub keys: Vec<Bytes>,
    pub deaths: Vec<Death>,
}

#[derive(Clone, Debug)]
pub enum CopyResult {
    Finished,
    /// The target does not take this copy now, though it may take others.
    Refused(Error),
    /// The target is full or unreachable.
    Blocked(Error),
}

impl Partition {
    /// Returns `None` if there are none, or if another server is copying.
    pub async fn take_dead_copies(&self) -> Result<Option<DeadCopies>, StoreError> {
        let Some(taken) = self.run(&TakeDeadCopies {}).await? else { return Ok(None) };
        let deaths = taken.keys.iter().cloned().zip(taken.copies).map(read_death);
        Ok(Some(DeadCopies {
            target: QueueName::new(&taken.target)?,
            is_former_target: taken.is_former_target,
            deaths: deaths.collect::<Option<_>>().ok_or_else(reply::unexpected)?,
            keys: taken.keys,
        }))
    }

    pub async fn finish_dead_copies(
        &self,
        keys: &[Bytes],
        results: &[CopyResult],
    ) -> Result<(), StoreError> {
        let those = |is_one: fn(&CopyResult) -> bool| {
            keys.iter().zip(results).filter(|(_, it)| is_one(it)).map(|(key, _)| key).collect()
        };
        let error = results.iter().find_map(|result| match result {
            CopyResult::Finished => None,
            CopyResult::Refused(error) | CopyResult::Blocked(error) => Some(error.to_string()),
        });
        let script = FinishDeadCopies {
            finished: those(|it| matches!(it, CopyResult::Finished)),
            refused: those(|it| matches!(it, CopyResult::Refused(_))),
            needs_pause: results.iter().any(|it| matches!(it, CopyResult::Blocked(_))),
            error,
        };
        self.run(&script).await
    }
}

/// A copy that is damaged still reports its death, with what is left of it as the body.
fn read_death((key, copy): (Bytes, Bytes)) -> Option<Death> {
    let DeathKey { accepted, number, id } = DeathKey::decode(key)?;
    let damaged =
        DeadCopy { attempts: 0, error: Bytes::new(), fields: Bytes::new(), payload: copy.clone() };
    let DeadCopy { attempts, error, fields, payload } = DeadCopy::decode(copy).unwrap_or(damaged);
    Some(Death {
        id: MessageId::from_stored(id.into()),
        acceptance: Acceptance(accepted),
        number,
        attempts,
        // The error may have been cut inside a character.
        error: error.utf8_chunks().map(|chunk| chunk.valid()).collect(),
        attributes: Fields::decode(fields).attributes(),
        payload: salvage_payload(payload),
    })
}
