//! Digests and their items, to and from the wire.

use super::values::optional_time;
use crate::{
    domain::{
        digest::{DigestOptions, checked_key},
        error::{Error, Result},
        limits,
        message::{Body, Digest, Item, Payload},
    },
    proto as wire,
};

pub fn options(request: &mut wire::ScheduleRequest) -> Result<Option<Box<DigestOptions>>> {
    let Some(wire::Digest { key, max_items }) = request.digest.take() else { return Ok(None) };
    if request.on_conflict != 0 {
        let reason = "cannot be given with digest, since a repeated item is always kept";
        return Err(Error::invalid("on_conflict", reason));
    } else if request.origin.is_some() {
        let reason =
            "cannot be given with digest; a digest that is moved comes whole, in origin.items";
        return Err(Error::invalid("origin", reason));
    }
    Ok(Some(DigestOptions::new(key, max_items)?.into()))
}

/// Takes the items of a digest that is being imported out of its request.
pub fn imported(request: &mut wire::ScheduleRequest) -> Result<Option<Box<Digest>>> {
    let is_digest = |it: &&mut wire::Origin| !(it.items.is_empty() && it.digest_key.is_empty());
    let Some(origin) = request.origin.as_mut().filter(is_digest) else { return Ok(None) };
    if origin.items.is_empty() {
        return Err(Error::invalid("origin.items", "is required with origin.digest_key"));
    } else if request.body.is_some() {
        return Err(Error::invalid("origin.items", "cannot be given with text or data"));
    }
    limits::at_most("origin.items", origin.items.len(), limits::DIGEST_ITEMS, "items")?;
    let key = checked_key("origin.digest_key", origin.digest_key.clone())?.into_string();
    let items = (origin.items.drain(..).enumerate())
        .map(|(index, it)| item(it).map_err(|error| error.at(format!("origin.items[{index}]"))))
        .collect::<Result<Vec<_>>>()?;
    if items.len() > 1 {
        let bytes = items.iter().map(Item::size).sum();
        limits::at_most("origin.items", bytes, limits::DIGEST_BYTES, "bytes in all")?;
    }
    Ok(Some(Digest { key, items }.into()))
}

fn item(wire: wire::Item) -> Result<Item> {
    limits::at_most("id", wire.id.len(), limits::ID_BYTES, "bytes of id")?;
    let body = wire.body.map(|body| match body {
        wire::item::Body::Data(data) => Body::Data(data),
        wire::item::Body::Text(text) => Body::Text(text),
    });
    let created = optional_time("create_time", wire.create_time)?;
    let created = created.ok_or_else(|| Error::invalid("create_time", "needs a create_time"))?;
    Ok(Item { id: wire.id, payload: Payload::new(body, wire.headers)?, created })
}

impl From<Item> for wire::Item {
    fn from(Item { id, payload, created }: Item) -> Self {
        let body = payload.body.map(|body| match body {
            Body::Data(data) => wire::item::Body::Data(data),
            Body::Text(text) => wire::item::Body::Text(text),
        });
        Self { id, body, headers: payload.headers, create_time: Some(created.into()) }
    }
}
