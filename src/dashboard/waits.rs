//! Says what a scheduled message will wait for once it is due.

use super::{user_text, viewer::Viewer};
use crate::{
    api::Api,
    domain::{
        group::{Block, GroupQuery},
        message::{Message, State},
        queue::QueueReport,
        window::Window,
    },
};

/// Two windows may take a few steps to be open together.
const MAX_STEPS: usize = 32;

/// Returns a sentence for each thing. What cannot be read just now is left out.
pub async fn explain(
    api: &Api,
    viewer: &Viewer,
    report: Option<&QueueReport>,
    message: &Message,
) -> Vec<String> {
    let (Some(report), State::Scheduled) = (report, message.state) else { return Vec::new() };
    let (due, mut sentences) = (message.due.max(viewer.now), Vec::new());
    let at = |time| viewer.format(time, "%F %T");
    if report.settings.paused {
        sentences.push("It waits until the queue is resumed.".into());
    }
    let windows = [report.settings.window.as_ref(), message.window.as_ref().map(|own| &own.window)];
    let open = |time, window: &Window| window.opening(time);
    let opening =
        (0..MAX_STEPS).fold(due, |time, _| windows.into_iter().flatten().fold(time, open));
    if opening > due {
        sentences.push(format!(
            "It waits until {}, because the window is closed before that.",
            at(opening)
        ));
    }
    let mut next_probe = report
        .stats
        .iter()
        .flat_map(|it| &it.failing_endpoints.listed)
        .find(|it| it.group.is_none())
        .and_then(|it| it.next_probe);
    if let Some(name) = &message.attributes.group {
        let only = GroupQuery::only(name);
        let page = api.admin.group_page(&viewer.caller, &report.name, &only, 1).await;
        if let Some(group) = page.ok().and_then(|mut page| page.groups.pop()) {
            next_probe = group.next_probe;
            let first = group.first_retry.filter(|(id, _)| *id != message.id);
            sentences.extend(match (group.block, first) {
                (Some(Block::Paused), _) => Some("It waits until its group is resumed.".into()),
                (Some(Block::NoEndpoint), _) => {
                    Some("It waits until its group has a push endpoint.".into())
                }
                (_, Some((id, _))) => Some(format!(
                    "It waits for {}, which is first in its group.",
                    user_text::quoted(id.as_str())
                )),
                _ => None,
            });
        }
    }
    let next_probe = next_probe.filter(|time| *time > opening);
    sentences.extend(
        next_probe.map(|time| format!("Its endpoint gets no request before {}.", at(time))),
    );
    sentences
}
