//! The actions on all the messages that a list has counted.

use std::time::Duration;

use super::target::Target;
use crate::{
    dashboard::{filter_form, filter_form::FilterForm, notice::Notice, text},
    domain::{
        error::{Error, Result},
        message::State,
        selection::{BulkAction, BulkRequest, Cursor, Selection},
    },
};

/// How long one press works before it reports back.
const TIME_LIMIT: Duration = Duration::from_secs(20);

impl Target<'_> {
    pub(super) async fn redrive_all(&self, form: &FilterForm, start: &str) -> Result<Notice> {
        let done = match form.state() {
            State::Dead => "Redrove",
            State::Done => "Replayed",
            _ => return Err(Error::invalid("state", "must be dead or done")),
        };
        self.run_bulk(form, start, BulkAction::Redrive { spread: Duration::ZERO }, done).await
    }

    pub(super) async fn purge_all(&self, form: &FilterForm, start: &str) -> Result<Notice> {
        let done = if form.state() == State::Dead { "Discarded" } else { "Purged" };
        self.run_bulk(form, start, BulkAction::Purge, done).await
    }

    async fn run_bulk(
        &self,
        form: &FilterForm,
        start: &str,
        action: BulkAction,
        done: &str,
    ) -> Result<Notice> {
        let filter = form.filter(self.viewer)?;
        let request = BulkRequest {
            action,
            resume: Cursor::decode("start", start, self.queue, &filter)?,
            selection: Selection::Matching(filter.clone()),
            dry_run: false,
            time_limit: Some(TIME_LIMIT),
        };
        let (count, rest) =
            match self.api.admin.run_bulk(&self.viewer.caller, self.queue, request).await {
                Err(Error::Exhausted(cause)) => {
                    return Ok(Notice::problem(format!(
                        "It stopped, and may have changed only some of the messages: {cause}."
                    )));
                }
                other => other?,
            };
        let what = filter_form::describe(self.viewer, self.queue, &filter, &text::count(count));
        Ok(match rest.is_empty() {
            true => Notice::done(format!("{done} {what}.")),
            false => Notice::problem(format!("{done} {what} so far. Press again for the rest.")),
        })
    }
}
