//! Splits a batch by queue, and puts its results back in order.

use std::{collections::HashMap, sync::Arc};

use futures_util::future::join_all;

use crate::{
    domain::{error::Result, message::NewMessage, names::QueueName},
    engine::Engine,
    proto::{ScheduleRequest, ScheduleResponse, responses},
};

/// The valid requests for one queue, and where each stood in the batch.
struct Group {
    queue: QueueName,
    messages: Vec<NewMessage>,
    positions: Vec<usize>,
}

pub async fn run(
    engine: &Arc<Engine>,
    requests: Vec<ScheduleRequest>,
) -> Vec<Result<ScheduleResponse>> {
    let mut results = Vec::with_capacity(requests.len());
    let mut groups = HashMap::new();
    for (position, request) in requests.into_iter().enumerate() {
        results.push(sort(&mut groups, position, request).map(|()| ScheduleResponse::default()));
    }
    let scheduling = groups.into_values().map(|group| async move {
        group.positions.into_iter().zip(schedule(engine, &group.queue, group.messages).await)
    });
    for (position, result) in join_all(scheduling).await.into_iter().flatten() {
        results[position] = result;
    }
    results
}

fn sort(
    groups: &mut HashMap<String, Group>,
    position: usize,
    mut request: ScheduleRequest,
) -> Result<()> {
    use std::collections::hash_map::Entry;
    let group = match groups.entry(std::mem::take(&mut request.queue)) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => {
            let queue = QueueName::new(entry.key())?;
            entry.insert(Group { queue, messages: Vec::new(), positions: Vec::new() })
        }
    };
    group.messages.push(request.try_into()?);
    group.positions.push(position);
    Ok(())
}

pub async fn schedule(
    engine: &Arc<Engine>,
    queue: &QueueName,
    messages: Vec<NewMessage>,
) -> Vec<Result<ScheduleResponse>> {
    if messages.is_empty() {
        return Vec::new();
    }
    let messages = Arc::new(messages);
    let results = engine.schedule(queue, &messages).await;
    let pairs = Arc::unwrap_or_clone(messages).into_iter().zip(results);
    pairs.map(|(message, result)| Ok(responses::scheduled(message.id, result?))).collect()
}
