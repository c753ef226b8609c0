//! How the paths of gRPC's standard services start.

pub const STANDARD: &str = "/grpc.";
pub const HEALTH: &str = "/grpc.health.v1.Health/";
pub const REFLECTION: &str = "/grpc.reflection.";
