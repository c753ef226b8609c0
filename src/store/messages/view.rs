//! Reads a message as the scripts show it.

use crate::{
    domain::{
        message::{Lease, Message},
        message_window::MessageWindow,
        uid::Acceptance,
    },
    store::schema::{
        scripts::messages::MessageView,
        stored::{
            fields::Fields, payload::salvage_payload, retry::read_policy, window::read_window,
        },
    },
};

impl From<MessageView> for Message {
    fn from(view: MessageView) -> Self {
        let fields = view.fields.map(Fields::decode).unwrap_or_default();
        let counts_open_time = fields.window.as_ref().is_some_and(|it| it.counts_open_time);
        let window = view.window.and_then(|definition| read_window(&definition));
        Self {
            id: view.id,
            acceptance: Acceptance(view.accepted),
            state: view.state,
            due: view.due,
            created: view.created,
            ended: view.ended,
            lease: view.lease.map(|it| {
                Box::new(Lease { began: it.began, ends: it.ends, subscriber: it.subscriber })
            }),
            attempt: view.attempt,
            last_error: view.error,
            payload: salvage_payload(view.payload),
            retry: view.policy.and_then(read_policy),
            expires: view.expires,
            seen: view.seen,
            first_in_group: view.is_first_in_group,
            is_kept: view.is_kept,
            deaths: fields.deaths.unwrap_or(0),
            attributes: fields.attributes(),
            remaining: fields.hold.map(|hold| hold.remaining),
            deadline: view.deadline,
            window: window.map(|window| MessageWindow { window, counts_open_time }),
        }
    }
}
