//! Every kind of Redis, and what can go wrong with it.

mod clock_steps;
mod each_call;
mod full;
mod isolation;
mod lost_claims;
mod managed_redis;
mod outages;
mod own_redis;
mod repeated_writes;
mod replicas;
mod resources;
mod topologies;
mod torn_writes;
