//! The ways in which a call can fail, as a caller sees them.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{field}: {reason}")]
    Invalid { field: String, reason: String },
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    AlreadyExists(String),
    #[error("{0}")]
    FailedPrecondition(String),
    #[error("{0}")]
    Exhausted(String),
    #[error("{0}")]
    Unauthenticated(String),
    #[error("{0}")]
    PermissionDenied(String),
    /// The call may or may not have taken effect.
    #[error("{0}")]
    Unavailable(String),
    #[error("{0}")]
    Internal(String),
}

impl Error {
    pub fn invalid(field: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::Invalid { field: field.into(), reason: reason.into() }
    }

    pub fn redis_full() -> Self {
        Self::Exhausted("Redis is out of memory".into())
    }

    pub fn replay_at_capacity(queue: impl fmt::Display) -> Self {
        Self::Exhausted(format!(
            "queue {queue} is at its capacity, so the replay has stopped part of the way"
        ))
    }

    pub fn stopping() -> Self {
        Self::Unavailable("the server is stopping".into())
    }

    pub fn late_outbox_request() -> Self {
        Self::Unavailable("the request came too late, and another relay may have taken over".into())
    }

    /// Renames the field of an `Invalid` error, for a value that was validated under a more general
    /// name.
    pub fn at(self, field: impl Into<String>) -> Self {
        match self {
            Self::Invalid { reason, .. } => Self::invalid(field, reason),
            other => other,
        }
    }
}

/// Shows a user's text in an error: quoted, escaped, and cut short enough to fit a gRPC status
/// trailer.
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = &self.0[..self.0.floor_char_boundary(64)];
        let cut = if shown.len() < self.0.len() { "..." } else { "" };
        write!(f, "{shown:?}{cut}")
    }
}
