//! What a server answers to every call that reads, apart from what changes with time or with the partitions.

use std::collections::BTreeMap;

use crate::support::*;

#[derive(PartialEq)]
pub struct Answers(BTreeMap<String, String>);

const STATES: [State; 6] =
    [State::Scheduled, State::Leased, State::Dead, State::Held, State::Done, State::Cancelled];

/// A held message's times count from now.
fn steady(message: Message) -> String {
    match message.state() {
        State::Held => format!("{:?}", Message { due_time: None, expire_time: None, ..message }),
        _ => format!("{message:?}"),
    }
}

async fn of_queue(q: &Api, all: &mut BTreeMap<String, String>) {
    let mut add = |what: &str, answer: String| all.insert(format!("{}: {what}", q.queue), answer);
    let Queue { settings, stats, .. } = q.queue().await;
    let settings = QueueSettings { partitions: 0, partition_by: 0, ..settings.unwrap() };
    let QueueStats { scheduled, leased, dead, held, groups, waiting_dead_copies, totals, .. } =
        stats.unwrap();
    add(
        "queue",
        format!(
            "{settings:?} {:?}",
            (scheduled, leased, dead, held, groups, waiting_dead_copies, totals)
        ),
    );
    for state in STATES {
        let mut request = ListMessagesRequest {
            queue: q.queue.clone(),
            filter: Some(in_state(state)),
            ..Default::default()
        };
        loop {
            let page = q.admin().list_messages(request.clone()).await.unwrap().into_inner();
            for message in page.messages {
                if settings.keep_history.is_some() {
                    add(
                        &format!("history of {}", message.id),
                        format!("{:?}", q.history(&message.id).await),
                    );
                }
                add(&message.id.clone(), steady(message));
            }
            request.page_token = page.next_page_token;
            if request.page_token.is_empty() {
                break;
            }
        }
    }
    let groups = q.groups(ListGroupsRequest::default()).await;
    add(
        "groups",
        format!("{:?}", Vec::from_iter(groups.into_iter().map(|it| Group { status: None, ..it }))),
    );
    let schedules = ListRecurringRequest { queue: q.queue.clone(), ..Default::default() };
    add(
        "schedules",
        format!("{:?}", q.admin().list_recurring(schedules).await.unwrap().into_inner()),
    );
}

impl Answers {
    pub async fn of(api: &Api) -> Self {
        let mut all = BTreeMap::new();
        for name in api.queue_names().await {
            of_queue(&api.on(&name), &mut all).await;
        }
        let tagged = FindMessagesRequest { tag: "t".into(), ..Default::default() };
        for message in api.admin().find_messages(tagged).await.unwrap().into_inner().messages {
            all.insert(format!("tagged: {} {}", message.queue, message.id), steady(message));
        }
        let events = api.admin().list_audit_events(ListAuditEventsRequest::default()).await;
        all.insert("audit log".into(), format!("{:?}", events.unwrap().into_inner()));
        Self(all)
    }

    /// Expects these messages, which are due, to count as seen from now on.
    pub fn with_seen(mut self, starts: &[&str]) -> Self {
        for (_, answer) in
            self.0.iter_mut().filter(|(what, _)| starts.iter().any(|it| what.starts_with(it)))
        {
            *answer = answer.replace("seen: false", "seen: true");
        }
        self
    }

    pub async fn assert_same(&self, api: &Api) {
        let now = Self::of(api).await;
        for what in self.0.keys().chain(now.0.keys()) {
            let (before, after) = (self.0.get(what), now.0.get(what));
            assert!(
                before == after,
                "{what}:\n{:.2000}\n{:.2000}",
                format!("{before:?}"),
                format!("{after:?}")
            );
        }
        assert_eq!(api.problems().await, NONE);
    }
}
