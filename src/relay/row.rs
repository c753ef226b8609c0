//! Reads the request in a row of the table.

use std::hash::{DefaultHasher, Hash, Hasher};

use prost::{Message, Name};
use prost_types::Timestamp;

use super::{backlog::Target, database::StoredRow};
use crate::{
    domain::{
        digest::key_or_id,
        error::{Error, Quoted, Result},
        names::QueueName,
        spelling::closest,
    },
    json_request,
    proto::{OutboxKey, OutboxRow, outbox_row::Request, reflection},
};

const METHODS: [&str; 7] =
    ["Schedule", "Cancel", "CancelByTag", "Reschedule", "Hold", "Resume", "Update"];

pub struct Row {
    pub seq: i64,
    pub created: i64,
    pub request: Request,
    pub target: Target,
}

pub fn timestamp(micros: i64) -> Timestamp {
    Timestamp {
        seconds: micros.div_euclid(1_000_000),
        nanos: micros.rem_euclid(1_000_000) as i32 * 1_000,
    }
}

fn decode<M: Message + Name + Default>(json: &[u8]) -> Result<M> {
    let bytes = json_request::to_protobuf(reflection::descriptor::<M>(), json)?;
    M::decode(bytes).map_err(|error| Error::invalid("request", error.to_string()))
}

fn request(method: &str, json: &[u8]) -> Result<Request> {
    let method = method.trim();
    Ok(match METHODS.into_iter().find(|it| it.eq_ignore_ascii_case(method)) {
        Some("Schedule") => Request::Schedule(decode(json)?),
        Some("Cancel") => Request::Cancel(decode(json)?),
        Some("CancelByTag") => Request::CancelByTag(decode(json)?),
        Some("Reschedule") => Request::Reschedule(decode(json)?),
        Some("Hold") => Request::Hold(decode(json)?),
        Some("Resume") => Request::Resume(decode(json)?),
        Some("Update") => Request::Update(decode(json)?),
        _ => {
            let advice = match closest(method, METHODS) {
                Some(meant) => format!("did you mean {meant}?"),
                None => format!("the methods are {}", METHODS.join(", ")),
            };
            return Err(Error::invalid(
                "method",
                format!("{} is not known; {advice}", Quoted(method)),
            ));
        }
    })
}

fn target(request: &Request) -> Result<Target> {
    let (queue, id) = match request {
        Request::Schedule(it) => {
            (&it.queue, it.digest.as_ref().map_or(&it.id, |digest| &digest.key))
        }
        Request::Cancel(it) => (&it.queue, &it.id),
        Request::Reschedule(it) => (&it.queue, &it.id),
        Request::Hold(it) => (&it.queue, &it.id),
        Request::Resume(it) => (&it.queue, &it.id),
        Request::Update(it) => (&it.queue, &it.id),
        Request::CancelByTag(it) => {
            let pattern =
                |text: &String| text.parse().map_err(|why: &str| Error::invalid("queues", why));
            return it.queues.iter().map(pattern).collect::<Result<_>>().map(Target::Tag);
        }
    };
    let mut hasher = DefaultHasher::new();
    (queue, key_or_id(id)).hash(&mut hasher);
    Ok(Target::Message {
        queue: QueueName::new(queue)?,
        id: (!id.is_empty()).then(|| hasher.finish()),
        is_cancel: matches!(request, Request::Cancel(_)),
    })
}

impl Row {
    /// The server checks the rest.
    pub fn parse(stored: &StoredRow) -> Result<Self> {
        let too_long = || Error::invalid("request", "must be JSON of at most 8 MiB");
        let request = request(&stored.method, stored.request.as_ref().ok_or_else(too_long)?)?;
        Ok(Self { seq: stored.seq, created: stored.created, target: target(&request)?, request })
    }

    pub fn key(&self) -> OutboxKey {
        OutboxKey { seq: self.seq, create_time: Some(timestamp(self.created)) }
    }

    pub fn to_wire(&self) -> OutboxRow {
        OutboxRow { key: Some(self.key()), request: Some(self.request.clone()) }
    }
}
