//! Checks the bearer token, and adds the caller's rights to the call.

use tonic::Status;

use super::{
    middleware::{Call, Handler, Middleware, Response},
    paths,
};
use crate::api::{auth, auth::Authenticator};

pub struct Authenticate(pub Authenticator);

impl Middleware for Authenticate {
    async fn handle(&self, call: &mut Call, inner: &impl Handler) -> Result<Response, Status> {
        // Probes carry no token, so health checks need none.
        if !call.request.uri().path().starts_with(paths::HEALTH) {
            let access =
                self.0.authenticate(auth::credentials(call.request.headers(), "Bearer"))?;
            call.access = Some(access);
        }
        Ok(inner.respond(call).await)
    }
}
