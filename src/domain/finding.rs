//! The results of checking whether Redis is set up to keep messages.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Fine,
    Warning,
    Danger,
}

/// The result of one check on one Redis node.
#[derive(Clone, Debug)]
pub struct Finding {
    /// It is empty if the check is of a queue.
    pub node: String,
    pub check: &'static str,
    pub severity: Severity,
    pub observed: String,
    /// What could be lost, and how to prevent that. It is empty if the check passed.
    pub advice: &'static str,
}
