//! Schedule and ScheduleBatch. A batch is split by queue, and its results are put back in order.

use std::{collections::HashMap, sync::Arc};

use futures_util::future::join_all;

use super::{caller::Caller, convert::responses};
use crate::{
    domain::{
        access::{Access, Right},
        error::Result,
        message::NewMessage,
        names::QueueName,
    },
    engine::Messages,
    proto::{ScheduleRequest, ScheduleResponse},
};

/// The valid requests for one queue, and the position of each in the batch.
struct Share {
    queue: QueueName,
    messages: Vec<NewMessage>,
    positions: Vec<usize>,
}

pub async fn batch(
    engine: &Messages,
    caller: &Caller,
    requests: Vec<ScheduleRequest>,
) -> Vec<Result<ScheduleResponse>> {
    let mut results = Vec::with_capacity(requests.len());
    let mut shares = HashMap::new();
    for (position, request) in requests.into_iter().enumerate() {
        results.push(
            add_to_share(&caller.access, &mut shares, position, request)
                .map(|()| ScheduleResponse::default()),
        );
    }
    let scheduling = shares.into_values().map(|share| async move {
        share
            .positions
            .into_iter()
            .zip(on_queue(engine, caller, &share.queue, share.messages).await)
    });
    for (position, result) in join_all(scheduling).await.into_iter().flatten() {
        results[position] = result;
    }
    results
}

fn add_to_share(
    access: &Access,
    shares: &mut HashMap<String, Share>,
    position: usize,
    mut request: ScheduleRequest,
) -> Result<()> {
    use std::collections::hash_map::Entry;
    let share = match shares.entry(std::mem::take(&mut request.queue)) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => {
            let queue = access.queue(Right::Produce, entry.key())?;
            entry.insert(Share { queue, messages: Vec::new(), positions: Vec::new() })
        }
    };
    share.messages.push(request.try_into()?);
    share.positions.push(position);
    Ok(())
}

pub async fn on_queue(
    engine: &Messages,
    caller: &Caller,
    queue: &QueueName,
    mut messages: Vec<NewMessage>,
) -> Vec<Result<ScheduleResponse>> {
    if messages.is_empty() {
        return Vec::new();
    }
    messages.iter_mut().for_each(|message| caller.add_trace_context(&mut message.payload));
    let messages = Arc::new(messages);
    let results = engine.schedule(queue, &messages).await;
    let hash = queue.into();
    let pairs = Arc::unwrap_or_clone(messages).into_iter().zip(results);
    pairs.map(|(message, result)| Ok(responses::scheduled(hash, message, result?))).collect()
}
