//! The scripts of producers, and those that read one message.

use std::time::Duration;

use bytes::Bytes;

use crate::{
    domain::{
        message::{CancelOutcome, State},
        names::MessageId,
        time::{Due, Time},
        window::WindowId,
    },
    store::schema::{declare::*, stored::history::HistoryEvent},
};

schema! {
    script Schedule<'a> ["messages/schedule", Adding, Produce, RefuseUnlessAsked -> ScheduleReply] {
        /// Redis is full, and these are fan-out copies. If it is too full even for those, there are no results.
        is_past_cap: bool,
        /// Once a message has found no room, the later ones are refused in the same way.
        stops_when_full: bool,
        runs: Vec<Run<'a>>,
        /// Whether an id comes twice.
        has_repeats: bool,
        /// The highest sequence number that an imported message was accepted with.
        latest_imported: Option<u64>,
        /// The windows that the runs use.
        windows: Option<Vec<NewWindow>>,
        /// An item for a digest has its member of `item-ids` here.
        ids: Spread<'a>,
        payloads: Spread<'a>,
        /// If any are items, the key for each id, which is empty for a message.
        digest_keys: Spread<'a>,
    }

    /// The options of consecutive messages that share them.
    map Run<'a> {
        count: usize,
        on_conflict: Conflict,
        /// With `ReplaceOnly`, the sequence number of the message that may be replaced.
        replaces: Option<u64>,
        due: RequestedTime,
        /// What is added to the due time.
        jitter: Option<Duration>,
        /// Whether jitter was asked for, even if it came out as nothing.
        is_jittered: bool,
        expire_after: Option<Duration>,
        policy: Option<Bytes>,
        fields: Option<Bytes>,
        max_delay: Option<Duration>,
        /// With a window, the least requested time that the server has worked out.
        least_requested: Option<Time>,
        /// With a window, the least due time that the server has worked out.
        opening: Option<Time>,
        /// When an imported or copied message was created.
        created: Option<Time>,
        imported: Option<Imported<'a>>,
        /// They are items for digests.
        digest: Option<ItemOptions>,
    }

    map ItemOptions {
        max_items: usize,
        /// A hash of the group and the tags.
        attributes: [u8; 8],
    }

    /// It has either `delay` or `at`.
    map RequestedTime {
        delay: Option<Duration>,
        at: Option<Time>,
        /// A time in the past stays as it is.
        keeps_past: bool,
    }

    codes Conflict [char] {
        Keep = 'k',
        Replace = 'r',
        Earliest = 'e',
        Fail = 'f',
        ReplaceOnly = 'o',
        /// The message is not to be stored, whether or not its id is taken.
        Refuse = 'x',
    }

    /// What happened to an imported message before it was imported.
    map Imported<'a> {
        state: State,
        /// If it is held, the time that remains.
        remaining: Duration,
        seen: bool,
        is_first_in_group: bool,
        attempts: u32,
        error: &'a str,
    }

    #[derive(Clone)]
    map NewWindow {
        id: WindowId,
        definition: Bytes,
        timeline: Bytes,
    }

    reply ScheduleReply {
        results: Joined<ScheduleResult>,
        /// The sequence number of the first message that was stored, from which the others count up.
        first_sequence: u64,
        is_packing_behind: bool,
    }

    /// All but the outcome describe the message that has the id now.
    layout ScheduleResult {
        outcome: Insertion,
        state: State,
        due: Time,
        /// With `Kept` and `Appended`, the sequence number that it was accepted with. With `Occupied`, its current one.
        sequence: u64,
    }

    codes Insertion [char] {
        Created = 'c',
        Replaced = 'r',
        Kept = 'k',
        Appended = 'a',
        /// The item's group or tags are not those of the open digest.
        OtherAttributes = 't',
        Occupied = 'o',
        Exists = 'e',
        QueueFull = 'f',
        TooFarAhead = 'h',
        Refused = 'x',
        /// It has jitter or a window, and is in an ordered group.
        BreaksOrder = 'j',
        TooManyWindows = 'w',
        NoEndpoint = 'p',
        /// It is to arrive done, and the queue would not keep it.
        NotKept = 'n',
    }

    /// It replies with the definition of the queue's window.
    script PrepareSchedule ["messages/prepare_schedule", Transaction, Admin, Run -> Option<Bytes>] {}

    script Cancel<'a> ["messages/cancel", Transaction, Produce, Run -> Joined<CancelOutcome>] {
        ids: Spread<'a>,
    }

    script CancelIfUid<'a> ["messages/cancel_if_uid", Transaction, Produce, Run -> CancelOutcome] {
        id: &'a str,
        /// The sequence number that the message must have been accepted with.
        accepted: u64,
    }

    script CancelByTag<'a> ["messages/cancel_by_tag", Transaction, Produce, Run -> TagStep] {
        tag: &'a str,
        /// How long ago the call began.
        age: Duration,
        /// The mark from the previous step on this partition.
        mark: Option<u64>,
    }

    reply TagStep {
        /// What to pass to the next step, unless no message is left.
        mark: Option<u64>,
        cancelled: u64,
        interrupted: Vec<MessageId>,
    }

    script Reschedule<'a> ["messages/reschedule", Transaction, Produce, Run -> CountdownReply] {
        target: CountdownTarget<'a>,
        due: RequestedTime,
        gives_up_place: bool,
    }

    script Hold<'a> ["messages/hold", Transaction, Produce, Run -> CountdownReply] {
        target: CountdownTarget<'a>,
    }

    script Resume<'a> ["messages/resume", Transaction, Produce, Run -> CountdownReply] {
        target: CountdownTarget<'a>,
    }

    map CountdownTarget<'a> {
        id: &'a str,
        /// The sequence number that the message must have been accepted with.
        accepted: Option<u64>,
        plan: Option<WindowPlan>,
    }

    /// Only the server can count the hours of a window, so it works this out from the message's view.
    #[derive(Clone)]
    map WindowPlan {
        /// The `version` and `start` of the reply that it was made from.
        version: Bytes,
        start: Time,
        /// For Hold, the time that remains. Otherwise the least due time.
        micros: u64,
    }

    codes CountdownOutcome [char] {
        Done = 'd',
        Missing = 'm',
        /// The message's state rules the change out.
        WrongState = 's',
        TooFarAhead = 'h',
        /// The call must be repeated with something that the server works out from the message.
        NeedsPlan = 'p',
    }

    reply CountdownReply {
        outcome: CountdownOutcome,
        /// The message as it is now, without its payload.
        view: Option<MessageView>,
        /// It changes whenever the message's due time does.
        version: Option<Bytes>,
        /// The time that a plan counts from.
        start: Option<Time>,
    }

    /// Only the server can change a part of a payload. So the first call has the outcome `NeedsPlan`, and the
    /// second brings the new payload.
    script Update<'a> ["messages/update", Transaction, Produce, Refuse -> UpdateReply] {
        id: &'a str,
        /// The sequence number that the message must have been accepted with.
        accepted: Option<u64>,
        /// The `version` of the reply that the new payload was made from.
        version: Option<Bytes>,
        payload: &'a [u8],
    }

    reply UpdateReply {
        outcome: CountdownOutcome,
        /// It has the payload only with `NeedsPlan`.
        view: Option<MessageView>,
        /// It changes whenever the payload does.
        version: Option<Bytes>,
    }

    script Get<'a> ["messages/get", Transaction, Admin, Run -> Option<GetReply>] {
        id: &'a str,
        /// The view must have the payload even of a packed message.
        needs_payload: bool,
    }

    reply GetReply {
        view: MessageView,
        /// Where the payload is, if the view lacks it. Leaving that to the server saves a second call.
        packed_in: Option<super::call::WantedPage>,
    }

    /// A message as Get and ListMessages show it.
    reply MessageView {
        id: MessageId,
        /// The sequence number that it was accepted with, or 0 if that is not known.
        accepted: u64,
        state: State,
        due: Time,
        created: Time,
        /// When it became a dead letter, was acknowledged or was cancelled.
        ended: Option<Time>,
        lease: Option<LeaseView>,
        attempt: u32,
        error: String,
        payload: Bytes,
        fields: Option<Bytes>,
        policy: Option<Bytes>,
        expires: Option<Time>,
        seen: bool,
        is_first_in_group: bool,
        /// It is done, and whole.
        is_kept: bool,
        /// The deadline of `max_delay`, for as long as it counts.
        deadline: Option<Time>,
        /// The definition of its window.
        window: Option<Bytes>,
    }

    reply LeaseView {
        began: Option<Time>,
        ends: Time,
        subscriber: String,
    }

    script GetHistory<'a> ["messages/get_history", Transaction, Admin, Run -> Joined<HistoryEvent>] {
        id: &'a str,
    }
}

impl From<Due> for RequestedTime {
    fn from(due: Due) -> Self {
        match due {
            Due::After(delay) => Self { delay: Some(delay), at: None, keeps_past: false },
            Due::At(time) => Self { delay: None, at: Some(time), keeps_past: false },
            Due::Since(time) => Self { delay: None, at: Some(time), keeps_past: true },
        }
    }
}
