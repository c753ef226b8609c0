//! What a check of Redis found.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Fine,
    Warning,
    Danger,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub node: String,
    pub check: &'static str,
    pub severity: Severity,
    pub observed: String,
    /// What could be lost, and how to mend it. Empty if all is fine.
    pub advice: &'static str,
}
