//! What an action applies to, and who asks for it.

use crate::{
    api::Api,
    dashboard::{user_text, viewer::Viewer},
    domain::{error::Result, names::QueueName},
};

pub struct Target<'a> {
    pub api: &'a Api,
    pub viewer: &'a Viewer,
    pub queue: &'a QueueName,
    /// The id of a message, or the name of a group or a schedule. It is empty for the whole queue.
    pub id: &'a str,
    /// The uid of the message that the page showed, or nothing for any.
    pub uid: &'a str,
}

impl Target<'_> {
    pub(super) fn named(&self) -> String {
        user_text::quoted(self.id)
    }

    /// Records a call of the `DelayQueue` service in the audit log, if `has_changed` says so of its response.
    pub async fn audited<T>(
        &self,
        method: &str,
        call: impl Future<Output = Result<T>>,
        has_changed: impl FnOnce(&T) -> bool,
    ) -> Result<T> {
        let event = self.api.admin.audit(&self.viewer.caller, method, Some(self.queue));
        let summary = match self.uid {
            "" => "one message, on the dashboard".into(),
            uid => format!("the message with uid {uid}, on the dashboard"),
        };
        event.finish(call.await, |response| has_changed(response).then_some(summary)).await
    }
}
