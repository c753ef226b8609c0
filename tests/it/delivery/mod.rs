//! How messages reach subscribers, and what their answers do.

mod ack_nack;
mod attempts;
mod dead_copies;
mod fan_out;
mod prefetch;
mod pull;
mod punctuality;
mod rate_limit;
mod renewal;
mod replay;
mod retries;
mod revocations;
mod several_servers;
mod streams;
