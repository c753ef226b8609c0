//! Records the duration and the status of each call of delayq's own services.

use std::{sync::Arc, time::Instant};

use tonic::{Code, Status};

use super::middleware::{Call, Handler, Middleware, Response, early_status};
use crate::{api::convert::status, metrics::Metrics, proto::reflection};

pub struct RecordCalls {
    metrics: Arc<Metrics>,
    /// Each method's name, by its path. Other paths are not recorded, which bounds the labels.
    methods: Vec<(String, &'static str)>,
}

impl RecordCalls {
    pub fn new(metrics: Arc<Metrics>) -> Self {
        let methods = reflection::methods().into_iter();
        Self {
            metrics,
            methods: methods.map(|(path, it)| (path, &*it.name().to_owned().leak())).collect(),
        }
    }
}

impl Middleware for RecordCalls {
    async fn handle(&self, call: &mut Call, inner: &impl Handler) -> Result<Response, Status> {
        let path = call.request.uri().path();
        let Some(&(_, method)) = self.methods.iter().find(|(known, _)| known == path) else {
            return Ok(inner.respond(call).await);
        };
        let mut timer = CallTimer {
            metrics: &self.metrics,
            method,
            code: Code::Cancelled,
            started: Instant::now(),
        };
        let response = inner.respond(call).await;
        timer.code = early_status(&response);
        Ok(response)
    }
}

/// Records a call when it is dropped, so that a call whose client hangs up counts too.
struct CallTimer<'a> {
    metrics: &'a Metrics,
    method: &'static str,
    code: Code,
    started: Instant,
}

impl Drop for CallTimer<'_> {
    fn drop(&mut self) {
        self.metrics.call(self.method, status::name(self.code), self.started.elapsed());
    }
}
