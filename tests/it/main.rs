//! Tests of the real binary on a real Redis, one file for each thing that users rely on.
#![allow(clippy::unwrap_used)]

mod support;

mod admin;
mod answers;
mod bad_input;
mod bulk;
mod cancel;
mod command_line;
mod damage;
mod fan_out;
mod grpcurl;
mod lifecycle;
mod model;
mod outages;
mod own_redis;
mod pull;
mod punctuality;
mod rate_limit;
mod recurring;
mod replicas;
mod resources;
mod retries;
mod sandbox;
mod schedule;
mod streams;
