//! Shorthand for the calls of the Admin service.

use std::time::{Duration, SystemTime};

use delayq::{
    Transport,
    proto::{admin_client::AdminClient, *},
};
use tonic::Status;

use super::{
    api::{Api, span, time},
    wait::HOUR,
};

pub fn in_state(state: State) -> MessageFilter {
    MessageFilter { state: state.into(), ..Default::default() }
}

pub fn keeping_bodies() -> QueueSettings {
    QueueSettings { keep_done: span(24 * HOUR), keep_done_bodies: Some(true), ..Default::default() }
}

pub fn copying_dead_to(target: &str) -> QueueSettings {
    QueueSettings { copy_dead_to: target.into(), ..Default::default() }
}

impl Api {
    /// Redrives the done messages that have these ids, or that match the filter if there are none.
    pub async fn replay(&self, ids: &[&str], filter: MessageFilter) -> Result<u64, Status> {
        let request = RedriveRequest {
            queue: self.queue.clone(),
            ids: ids.iter().map(|id| id.to_string()).collect(),
            filter: Some(MessageFilter { state: State::Done.into(), ..filter }),
            ..Default::default()
        };
        Ok(self.admin().redrive(request).await?.into_inner().count)
    }

    pub async fn redrive_all(&self) -> u64 {
        let request = RedriveRequest { queue: self.queue.clone(), all: true, ..Default::default() };
        self.admin().redrive(request).await.unwrap().into_inner().count
    }

    pub fn admin(&self) -> AdminClient<Transport> {
        self.client.admin()
    }

    pub async fn create(&self, settings: QueueSettings) {
        let request = CreateQueueRequest { queue: self.queue.clone(), settings: Some(settings) };
        self.admin().create_queue(request).await.unwrap();
    }

    pub async fn try_update(&self, settings: QueueSettings) -> Result<(), Status> {
        let request = UpdateQueueRequest {
            queue: self.queue.clone(),
            settings: Some(settings),
            update_mask: None,
        };
        self.admin().update_queue(request).await.map(drop)
    }

    pub async fn update(&self, settings: QueueSettings) {
        self.try_update(settings).await.unwrap();
    }

    /// The names of all queues, read one page of one at a time.
    pub async fn queue_names(&self) -> Vec<String> {
        let (mut request, mut names) =
            (ListQueuesRequest { page_size: 1, ..Default::default() }, Vec::new());
        loop {
            let page = self.admin().list_queues(request.clone()).await.unwrap().into_inner();
            names.extend(page.queues.into_iter().map(|queue| queue.name));
            request.page_token = page.next_page_token;
            if request.page_token.is_empty() {
                return names;
            }
        }
    }

    pub async fn delete(&self, force: bool) -> Result<(), Status> {
        self.admin()
            .delete_queue(DeleteQueueRequest { queue: self.queue.clone(), force })
            .await
            .map(drop)
    }

    pub async fn queue(&self) -> Queue {
        let response = self.admin().get_queue(GetQueueRequest { queue: self.queue.clone() }).await;
        response.unwrap().into_inner().queue.unwrap()
    }

    pub async fn stats(&self) -> QueueStats {
        self.queue().await.stats.unwrap()
    }

    pub async fn advance(&self, by: Duration) -> SystemTime {
        time(
            self.admin()
                .advance_clock(AdvanceClockRequest { by: span(by), ..Default::default() })
                .await
                .unwrap()
                .into_inner()
                .time,
        )
    }

    pub fn every(&self, name: &str, step: Duration) -> Recurring {
        let rule = span(step).map(recurring::Rule::Every);
        Recurring { queue: self.queue.clone(), name: name.into(), rule, ..Default::default() }
    }

    pub async fn try_put(&self, recurring: Recurring) -> Result<Recurring, Status> {
        let response =
            self.admin().put_recurring(PutRecurringRequest { recurring: Some(recurring) }).await;
        Ok(response?.into_inner().recurring.unwrap())
    }

    pub async fn put(&self, recurring: Recurring) -> Recurring {
        self.try_put(recurring).await.unwrap()
    }

    /// The ids on every page.
    pub async fn list(&self, filter: MessageFilter, page_size: u32) -> Vec<String> {
        let (queue, mut ids) = (self.queue.clone(), Vec::new());
        let mut request =
            ListMessagesRequest { queue, filter: Some(filter), page_size, ..Default::default() };
        loop {
            let page = self.admin().list_messages(request.clone()).await.unwrap().into_inner();
            assert!(page.messages.len() <= page_size as usize);
            ids.extend(page.messages.into_iter().map(|message| message.id));
            request.page_token = page.next_page_token;
            if request.page_token.is_empty() {
                return ids;
            }
        }
    }
}
