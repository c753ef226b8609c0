//! Authorisation: which rights a caller has on which queues.

use std::{str::FromStr, sync::Arc};

use super::{
    error::{Error, Result},
    names::QueueName,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Right {
    Produce,
    Consume,
    Read,
    /// Includes all the other rights.
    Admin,
}

impl Right {
    fn name(self) -> &'static str {
        match self {
            Self::Produce => "produce",
            Self::Consume => "consume",
            Self::Read => "read",
            Self::Admin => "admin",
        }
    }
}

/// Rights over queue patterns, written as `produce,read=orders,mail.*`.
#[derive(Clone, Debug)]
pub struct Grant {
    rights: Vec<Right>,
    patterns: Vec<QueuePattern>,
}

impl FromStr for Grant {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (rights, patterns) = text
            .split_once('=')
            .ok_or("a grant is RIGHTS=QUEUES, such as produce,read=orders.*")?;
        let right = |word| {
            let all = [Right::Produce, Right::Consume, Right::Read, Right::Admin];
            let found = all.into_iter().find(|right| right.name() == word);
            found.ok_or("the rights are produce, consume, read and admin")
        };
        Ok(Self {
            rights: rights.split(',').map(right).collect::<Result<_, _>>()?,
            patterns: patterns.split(',').map(str::parse).collect::<Result<_, _>>()?,
        })
    }
}

/// A queue's name, in which `*` stands for any characters.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct QueuePattern(String);

impl FromStr for QueuePattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match QueueName::new(&text.replace('*', "x")) {
            Ok(_) => Ok(Self(text.into())),
            Err(_) => Err("a pattern is a queue's name, with * for any characters"),
        }
    }
}

impl QueuePattern {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the one queue that it names, if it has no `*`.
    pub fn as_name(&self) -> Option<QueueName> {
        QueueName::new(&self.0).ok()
    }

    pub fn matches(&self, name: &str) -> bool {
        matches(&self.0, name)
    }
}

/// Whether `name` matches `pattern`, in which `*` stands for any characters.
pub(super) fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    let find = |name, part| str::split_once(name, part).map(|(_, after)| after);
    inside.and_then(|inside| middle.split('*').try_fold(inside, find)).is_some()
}

/// The holder of a token, and what the token grants.
#[derive(Debug)]
pub struct Identity {
    pub name: Arc<str>,
    pub grants: Vec<Grant>,
}

/// What the caller of one request may do.
#[derive(Clone, Debug)]
pub enum Access {
    /// The server has no tokens configured, so every call is allowed.
    Everything,
    Token(Arc<Identity>),
}

impl Access {
    pub fn token_name(&self) -> Option<Arc<str>> {
        match self {
            Self::Everything => None,
            Self::Token(holder) => Some(holder.name.clone()),
        }
    }

    pub fn allows(&self, right: Right, queue: &QueueName) -> bool {
        self.lacking(right, queue.as_str()).is_none()
    }

    pub fn check(&self, right: Right, queue: &QueueName) -> Result<()> {
        self.require(right, queue.as_str())
    }

    pub fn administers_any_queue(&self) -> bool {
        let Self::Token(holder) = self else { return true };
        holder.grants.iter().any(|grant| grant.rights.contains(&Right::Admin))
    }

    /// Checks a right on the whole server. It needs a grant on the pattern `*`, which is the only
    /// one that matches the name `*`.
    pub fn check_everywhere(&self, right: Right) -> Result<()> {
        self.require(right, "*")
    }

    /// Checks a right on every queue that a pattern could cover. Only a `*` in a grant matches one in the pattern.
    pub fn check_pattern(&self, right: Right, pattern: &QueuePattern) -> Result<()> {
        self.require(right, pattern.as_str())
    }

    fn require(&self, right: Right, name: &str) -> Result<()> {
        let Some(holder) = self.lacking(right, name) else { return Ok(()) };
        let why = format!("token {} lacks the grant {}={name}", holder.name, right.name());
        Err(Error::PermissionDenied(why))
    }

    /// Returns the caller's identity if it does not have `right` on `name`.
    fn lacking(&self, right: Right, name: &str) -> Option<&Identity> {
        let Self::Token(holder) = self else { return None };
        let granted = holder.grants.iter().any(|grant| {
            grant.rights.iter().any(|held| [right, Right::Admin].contains(held))
                && grant.patterns.iter().any(|pattern| pattern.matches(name))
        });
        (!granted).then_some(holder)
    }

    /// Parses a request's queue name and checks the right to it. Handlers get their queue names
    /// only from here, so that none can skip the check.
    pub fn queue(&self, right: Right, name: &str) -> Result<QueueName> {
        let queue = QueueName::new(name)?;
        self.check(right, &queue)?;
        Ok(queue)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_characters() {
        for (pattern, yes, no) in [
            ("orders", "orders", "orders2"),
            ("mail.*", "mail.", "email.a"),
            ("*.eu", "a.eu", "a.eu2"),
            ("a*a", "aa", "a"),
            ("a*b*c*d", "a-b-c-d", "a-c-b-d"),
        ] {
            assert!(
                matches(pattern, yes) && matches("*", no) && !matches(pattern, no),
                "{pattern}"
            );
        }
    }
}
