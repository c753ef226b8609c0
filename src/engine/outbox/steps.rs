//! Groups the rows of one partition into script calls.

use std::{collections::HashSet, mem::take};

use crate::{
    domain::outbox::{Action, MessageRow},
    engine::queues::Item,
    store::{MAX_SCRIPT_BYTES, MAX_SCRIPT_ITEMS},
};

/// A row, and its position in the request.
pub type Placed<'a> = (usize, &'a MessageRow);

/// Returns lists of Schedules, lists of Cancels without `if_uid`, and other rows that are each alone.
///
/// A Cancel may go before the Schedules of other ids. Otherwise a table in which the two alternate would need a
/// script call for each row.
pub fn steps<'a>(rows: impl Iterator<Item = Placed<'a>>) -> Vec<Vec<Placed<'a>>> {
    let (mut steps, mut cancels, mut schedules) = (Vec::new(), Vec::new(), Vec::new());
    let (mut scheduled_ids, mut bytes) = (HashSet::new(), 0);
    for (position, row) in rows {
        let fits = match &row.action {
            Action::Schedule(message) => {
                schedules.len() < MAX_SCRIPT_ITEMS && bytes + message.weight() <= MAX_SCRIPT_BYTES
            }
            Action::Cancel(_, None) => {
                cancels.len() < MAX_SCRIPT_ITEMS && !scheduled_ids.contains(row.action.subject())
            }
            _ => false,
        };
        if !fits {
            steps.extend([take(&mut cancels), take(&mut schedules)]);
            scheduled_ids.clear();
            bytes = 0;
        }
        match &row.action {
            Action::Schedule(message) => {
                scheduled_ids.insert(row.action.subject());
                bytes += message.weight();
                schedules.push((position, row));
            }
            Action::Cancel(_, None) => cancels.push((position, row)),
            _ => steps.push(vec![(position, row)]),
        }
    }
    steps.extend([cancels, schedules]);
    steps.retain(|step| !step.is_empty());
    steps
}
