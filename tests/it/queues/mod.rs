//! The operator's calls on queues.

mod bulk;
mod delay_causes;
mod put_queue;
mod scans;
mod settings;
mod status;
