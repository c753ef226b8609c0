//! The server as a process: starting, limits, rights and monitoring.

mod audit;
mod diagnosis;
mod lifecycle;
mod observability;
mod overload;
mod sandbox;
mod security;
