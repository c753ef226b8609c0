//! The status of a queue or a group, to the wire.

use crate::{
    domain::status::{Condition, Status},
    proto as wire,
};

impl From<Status> for wire::DeliveryStatus {
    fn from(Status { condition, summary, error, behind, .. }: Status) -> Self {
        Self {
            condition: wire::Condition::from(condition).into(),
            in_trouble: condition.is_trouble(),
            summary,
            error,
            behind: Some(wire::wire_duration(behind)),
        }
    }
}

impl From<Condition> for wire::Condition {
    fn from(condition: Condition) -> Self {
        match condition {
            Condition::Unreachable => Self::Unreachable,
            Condition::Damaged => Self::Damaged,
            Condition::Failing => Self::Failing,
            Condition::Stalled => Self::Stalled,
            Condition::Behind => Self::Behind,
            Condition::GroupsFailing => Self::GroupsFailing,
            Condition::GroupsBehind => Self::GroupsBehind,
            Condition::DeadLetters => Self::DeadLetters,
            Condition::Paused => Self::Paused,
            Condition::WindowClosed => Self::WindowClosed,
            Condition::RateLimited => Self::RateLimited,
            Condition::OnTime => Self::OnTime,
        }
    }
}
