from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import field_mask_pb2 as _field_mask_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STATE_UNSPECIFIED: _ClassVar[State]
    STATE_SCHEDULED: _ClassVar[State]
    STATE_LEASED: _ClassVar[State]
    STATE_DEAD: _ClassVar[State]
    STATE_DONE: _ClassVar[State]
    STATE_CANCELLED: _ClassVar[State]
    STATE_HELD: _ClassVar[State]

class OnConflict(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ON_CONFLICT_UNSPECIFIED: _ClassVar[OnConflict]
    ON_CONFLICT_KEEP: _ClassVar[OnConflict]
    ON_CONFLICT_REPLACE: _ClassVar[OnConflict]
    ON_CONFLICT_EARLIEST: _ClassVar[OnConflict]
    ON_CONFLICT_FAIL: _ClassVar[OnConflict]

class ScheduleOutcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SCHEDULE_OUTCOME_UNSPECIFIED: _ClassVar[ScheduleOutcome]
    SCHEDULE_OUTCOME_CREATED: _ClassVar[ScheduleOutcome]
    SCHEDULE_OUTCOME_KEPT: _ClassVar[ScheduleOutcome]
    SCHEDULE_OUTCOME_REPLACED: _ClassVar[ScheduleOutcome]
    SCHEDULE_OUTCOME_APPENDED: _ClassVar[ScheduleOutcome]

class CancelOutcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CANCEL_OUTCOME_UNSPECIFIED: _ClassVar[CancelOutcome]
    CANCEL_OUTCOME_CANCELLED: _ClassVar[CancelOutcome]
    CANCEL_OUTCOME_INTERRUPTED: _ClassVar[CancelOutcome]
    CANCEL_OUTCOME_ALREADY_DONE: _ClassVar[CancelOutcome]
    CANCEL_OUTCOME_NOT_FOUND: _ClassVar[CancelOutcome]

class EventKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    EVENT_KIND_UNSPECIFIED: _ClassVar[EventKind]
    EVENT_KIND_SCHEDULED: _ClassVar[EventKind]
    EVENT_KIND_REPLACED: _ClassVar[EventKind]
    EVENT_KIND_RESCHEDULED: _ClassVar[EventKind]
    EVENT_KIND_HELD: _ClassVar[EventKind]
    EVENT_KIND_RESUMED: _ClassVar[EventKind]
    EVENT_KIND_DELIVERED: _ClassVar[EventKind]
    EVENT_KIND_RETRIED: _ClassVar[EventKind]
    EVENT_KIND_POSTPONED: _ClassVar[EventKind]
    EVENT_KIND_LAPSED: _ClassVar[EventKind]
    EVENT_KIND_DEAD: _ClassVar[EventKind]
    EVENT_KIND_REDRIVEN: _ClassVar[EventKind]
    EVENT_KIND_ACKNOWLEDGED: _ClassVar[EventKind]
    EVENT_KIND_CANCELLED: _ClassVar[EventKind]
    EVENT_KIND_EXPIRED: _ClassVar[EventKind]
    EVENT_KIND_PURGED: _ClassVar[EventKind]
    EVENT_KIND_UPDATED: _ClassVar[EventKind]
    EVENT_KIND_APPENDED: _ClassVar[EventKind]

class RevocationReason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REVOCATION_REASON_UNSPECIFIED: _ClassVar[RevocationReason]
    REVOCATION_REASON_CANCELLED: _ClassVar[RevocationReason]
    REVOCATION_REASON_REPLACED: _ClassVar[RevocationReason]
    REVOCATION_REASON_PURGED: _ClassVar[RevocationReason]
    REVOCATION_REASON_LAPSED: _ClassVar[RevocationReason]

class NackAction(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    NACK_ACTION_UNSPECIFIED: _ClassVar[NackAction]
    NACK_ACTION_RETRY: _ClassVar[NackAction]
    NACK_ACTION_POSTPONE: _ClassVar[NackAction]
    NACK_ACTION_DEAD: _ClassVar[NackAction]
    NACK_ACTION_RELEASE: _ClassVar[NackAction]
STATE_UNSPECIFIED: State
STATE_SCHEDULED: State
STATE_LEASED: State
STATE_DEAD: State
STATE_DONE: State
STATE_CANCELLED: State
STATE_HELD: State
ON_CONFLICT_UNSPECIFIED: OnConflict
ON_CONFLICT_KEEP: OnConflict
ON_CONFLICT_REPLACE: OnConflict
ON_CONFLICT_EARLIEST: OnConflict
ON_CONFLICT_FAIL: OnConflict
SCHEDULE_OUTCOME_UNSPECIFIED: ScheduleOutcome
SCHEDULE_OUTCOME_CREATED: ScheduleOutcome
SCHEDULE_OUTCOME_KEPT: ScheduleOutcome
SCHEDULE_OUTCOME_REPLACED: ScheduleOutcome
SCHEDULE_OUTCOME_APPENDED: ScheduleOutcome
CANCEL_OUTCOME_UNSPECIFIED: CancelOutcome
CANCEL_OUTCOME_CANCELLED: CancelOutcome
CANCEL_OUTCOME_INTERRUPTED: CancelOutcome
CANCEL_OUTCOME_ALREADY_DONE: CancelOutcome
CANCEL_OUTCOME_NOT_FOUND: CancelOutcome
EVENT_KIND_UNSPECIFIED: EventKind
EVENT_KIND_SCHEDULED: EventKind
EVENT_KIND_REPLACED: EventKind
EVENT_KIND_RESCHEDULED: EventKind
EVENT_KIND_HELD: EventKind
EVENT_KIND_RESUMED: EventKind
EVENT_KIND_DELIVERED: EventKind
EVENT_KIND_RETRIED: EventKind
EVENT_KIND_POSTPONED: EventKind
EVENT_KIND_LAPSED: EventKind
EVENT_KIND_DEAD: EventKind
EVENT_KIND_REDRIVEN: EventKind
EVENT_KIND_ACKNOWLEDGED: EventKind
EVENT_KIND_CANCELLED: EventKind
EVENT_KIND_EXPIRED: EventKind
EVENT_KIND_PURGED: EventKind
EVENT_KIND_UPDATED: EventKind
EVENT_KIND_APPENDED: EventKind
REVOCATION_REASON_UNSPECIFIED: RevocationReason
REVOCATION_REASON_CANCELLED: RevocationReason
REVOCATION_REASON_REPLACED: RevocationReason
REVOCATION_REASON_PURGED: RevocationReason
REVOCATION_REASON_LAPSED: RevocationReason
NACK_ACTION_UNSPECIFIED: NackAction
NACK_ACTION_RETRY: NackAction
NACK_ACTION_POSTPONE: NackAction
NACK_ACTION_DEAD: NackAction
NACK_ACTION_RELEASE: NackAction

class Message(_message.Message):
    __slots__ = ("queue", "id", "data", "text", "headers", "due_time", "create_time", "state", "attempt", "last_error", "retry", "expire_time", "seen", "group", "priority", "tags", "first_in_group", "uid", "remaining", "deadline_time", "window", "count_open_time", "items", "digest_key", "body_kept", "deaths")
    class HeadersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    HEADERS_FIELD_NUMBER: _ClassVar[int]
    DUE_TIME_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    LAST_ERROR_FIELD_NUMBER: _ClassVar[int]
    RETRY_FIELD_NUMBER: _ClassVar[int]
    EXPIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    SEEN_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    PRIORITY_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    FIRST_IN_GROUP_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    REMAINING_FIELD_NUMBER: _ClassVar[int]
    DEADLINE_TIME_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    COUNT_OPEN_TIME_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    DIGEST_KEY_FIELD_NUMBER: _ClassVar[int]
    BODY_KEPT_FIELD_NUMBER: _ClassVar[int]
    DEATHS_FIELD_NUMBER: _ClassVar[int]
    queue: str
    id: str
    data: bytes
    text: str
    headers: _containers.ScalarMap[str, str]
    due_time: _timestamp_pb2.Timestamp
    create_time: _timestamp_pb2.Timestamp
    state: State
    attempt: int
    last_error: str
    retry: RetryPolicy
    expire_time: _timestamp_pb2.Timestamp
    seen: bool
    group: str
    priority: int
    tags: _containers.RepeatedScalarFieldContainer[str]
    first_in_group: bool
    uid: str
    remaining: _duration_pb2.Duration
    deadline_time: _timestamp_pb2.Timestamp
    window: Window
    count_open_time: bool
    items: _containers.RepeatedCompositeFieldContainer[Item]
    digest_key: str
    body_kept: bool
    deaths: int
    def __init__(self, queue: _Optional[str] = ..., id: _Optional[str] = ..., data: _Optional[bytes] = ..., text: _Optional[str] = ..., headers: _Optional[_Mapping[str, str]] = ..., due_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., create_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., state: _Optional[_Union[State, str]] = ..., attempt: _Optional[int] = ..., last_error: _Optional[str] = ..., retry: _Optional[_Union[RetryPolicy, _Mapping]] = ..., expire_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., seen: bool = ..., group: _Optional[str] = ..., priority: _Optional[int] = ..., tags: _Optional[_Iterable[str]] = ..., first_in_group: bool = ..., uid: _Optional[str] = ..., remaining: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., deadline_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., window: _Optional[_Union[Window, _Mapping]] = ..., count_open_time: bool = ..., items: _Optional[_Iterable[_Union[Item, _Mapping]]] = ..., digest_key: _Optional[str] = ..., body_kept: bool = ..., deaths: _Optional[int] = ...) -> None: ...

class Item(_message.Message):
    __slots__ = ("id", "data", "text", "headers", "create_time")
    class HeadersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    HEADERS_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    id: str
    data: bytes
    text: str
    headers: _containers.ScalarMap[str, str]
    create_time: _timestamp_pb2.Timestamp
    def __init__(self, id: _Optional[str] = ..., data: _Optional[bytes] = ..., text: _Optional[str] = ..., headers: _Optional[_Mapping[str, str]] = ..., create_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Digest(_message.Message):
    __slots__ = ("key", "max_items")
    KEY_FIELD_NUMBER: _ClassVar[int]
    MAX_ITEMS_FIELD_NUMBER: _ClassVar[int]
    key: str
    max_items: int
    def __init__(self, key: _Optional[str] = ..., max_items: _Optional[int] = ...) -> None: ...

class Window(_message.Message):
    __slots__ = ("time_zone", "open", "closed_dates")
    TIME_ZONE_FIELD_NUMBER: _ClassVar[int]
    OPEN_FIELD_NUMBER: _ClassVar[int]
    CLOSED_DATES_FIELD_NUMBER: _ClassVar[int]
    time_zone: str
    open: _containers.RepeatedScalarFieldContainer[str]
    closed_dates: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, time_zone: _Optional[str] = ..., open: _Optional[_Iterable[str]] = ..., closed_dates: _Optional[_Iterable[str]] = ...) -> None: ...

class Delivery(_message.Message):
    __slots__ = ("message", "receipt", "lease_end_time")
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    RECEIPT_FIELD_NUMBER: _ClassVar[int]
    LEASE_END_TIME_FIELD_NUMBER: _ClassVar[int]
    message: Message
    receipt: str
    lease_end_time: _timestamp_pb2.Timestamp
    def __init__(self, message: _Optional[_Union[Message, _Mapping]] = ..., receipt: _Optional[str] = ..., lease_end_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class RetryPolicy(_message.Message):
    __slots__ = ("max_attempts", "delays", "jitter")
    MAX_ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    DELAYS_FIELD_NUMBER: _ClassVar[int]
    JITTER_FIELD_NUMBER: _ClassVar[int]
    max_attempts: int
    delays: _containers.RepeatedCompositeFieldContainer[_duration_pb2.Duration]
    jitter: float
    def __init__(self, max_attempts: _Optional[int] = ..., delays: _Optional[_Iterable[_Union[_duration_pb2.Duration, _Mapping]]] = ..., jitter: _Optional[float] = ...) -> None: ...

class ScheduleRequest(_message.Message):
    __slots__ = ("queue", "id", "data", "text", "headers", "delay", "due_time", "when", "on_conflict", "retry", "expire_after", "jitter", "origin", "group", "priority", "tags", "max_delay", "window", "count_open_time", "digest")
    class HeadersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    HEADERS_FIELD_NUMBER: _ClassVar[int]
    DELAY_FIELD_NUMBER: _ClassVar[int]
    DUE_TIME_FIELD_NUMBER: _ClassVar[int]
    WHEN_FIELD_NUMBER: _ClassVar[int]
    ON_CONFLICT_FIELD_NUMBER: _ClassVar[int]
    RETRY_FIELD_NUMBER: _ClassVar[int]
    EXPIRE_AFTER_FIELD_NUMBER: _ClassVar[int]
    JITTER_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    PRIORITY_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    MAX_DELAY_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    COUNT_OPEN_TIME_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    queue: str
    id: str
    data: bytes
    text: str
    headers: _containers.ScalarMap[str, str]
    delay: _duration_pb2.Duration
    due_time: _timestamp_pb2.Timestamp
    when: str
    on_conflict: OnConflict
    retry: RetryPolicy
    expire_after: _duration_pb2.Duration
    jitter: _duration_pb2.Duration
    origin: Origin
    group: str
    priority: int
    tags: _containers.RepeatedScalarFieldContainer[str]
    max_delay: _duration_pb2.Duration
    window: Window
    count_open_time: bool
    digest: Digest
    def __init__(self, queue: _Optional[str] = ..., id: _Optional[str] = ..., data: _Optional[bytes] = ..., text: _Optional[str] = ..., headers: _Optional[_Mapping[str, str]] = ..., delay: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., due_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., when: _Optional[str] = ..., on_conflict: _Optional[_Union[OnConflict, str]] = ..., retry: _Optional[_Union[RetryPolicy, _Mapping]] = ..., expire_after: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., jitter: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., origin: _Optional[_Union[Origin, _Mapping]] = ..., group: _Optional[str] = ..., priority: _Optional[int] = ..., tags: _Optional[_Iterable[str]] = ..., max_delay: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., window: _Optional[_Union[Window, _Mapping]] = ..., count_open_time: bool = ..., digest: _Optional[_Union[Digest, _Mapping]] = ...) -> None: ...

class Origin(_message.Message):
    __slots__ = ("create_time", "attempt", "last_error", "dead", "seen", "first_in_group", "remaining", "deadline_time", "uid", "items", "digest_key", "done", "deaths")
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    LAST_ERROR_FIELD_NUMBER: _ClassVar[int]
    DEAD_FIELD_NUMBER: _ClassVar[int]
    SEEN_FIELD_NUMBER: _ClassVar[int]
    FIRST_IN_GROUP_FIELD_NUMBER: _ClassVar[int]
    REMAINING_FIELD_NUMBER: _ClassVar[int]
    DEADLINE_TIME_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    DIGEST_KEY_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    DEATHS_FIELD_NUMBER: _ClassVar[int]
    create_time: _timestamp_pb2.Timestamp
    attempt: int
    last_error: str
    dead: bool
    seen: bool
    first_in_group: bool
    remaining: _duration_pb2.Duration
    deadline_time: _timestamp_pb2.Timestamp
    uid: str
    items: _containers.RepeatedCompositeFieldContainer[Item]
    digest_key: str
    done: bool
    deaths: int
    def __init__(self, create_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., attempt: _Optional[int] = ..., last_error: _Optional[str] = ..., dead: bool = ..., seen: bool = ..., first_in_group: bool = ..., remaining: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., deadline_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., uid: _Optional[str] = ..., items: _Optional[_Iterable[_Union[Item, _Mapping]]] = ..., digest_key: _Optional[str] = ..., done: bool = ..., deaths: _Optional[int] = ...) -> None: ...

class ScheduleResponse(_message.Message):
    __slots__ = ("id", "due_time", "outcome", "state", "uid")
    ID_FIELD_NUMBER: _ClassVar[int]
    DUE_TIME_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    id: str
    due_time: _timestamp_pb2.Timestamp
    outcome: ScheduleOutcome
    state: State
    uid: str
    def __init__(self, id: _Optional[str] = ..., due_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., outcome: _Optional[_Union[ScheduleOutcome, str]] = ..., state: _Optional[_Union[State, str]] = ..., uid: _Optional[str] = ...) -> None: ...

class ScheduleBatchRequest(_message.Message):
    __slots__ = ("requests",)
    REQUESTS_FIELD_NUMBER: _ClassVar[int]
    requests: _containers.RepeatedCompositeFieldContainer[ScheduleRequest]
    def __init__(self, requests: _Optional[_Iterable[_Union[ScheduleRequest, _Mapping]]] = ...) -> None: ...

class ScheduleBatchResponse(_message.Message):
    __slots__ = ("results",)
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[ScheduleResult]
    def __init__(self, results: _Optional[_Iterable[_Union[ScheduleResult, _Mapping]]] = ...) -> None: ...

class ScheduleResult(_message.Message):
    __slots__ = ("response", "error")
    RESPONSE_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    response: ScheduleResponse
    error: Error
    def __init__(self, response: _Optional[_Union[ScheduleResponse, _Mapping]] = ..., error: _Optional[_Union[Error, _Mapping]] = ...) -> None: ...

class Error(_message.Message):
    __slots__ = ("code", "message")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    code: int
    message: str
    def __init__(self, code: _Optional[int] = ..., message: _Optional[str] = ...) -> None: ...

class CancelRequest(_message.Message):
    __slots__ = ("queue", "id", "if_uid")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    IF_UID_FIELD_NUMBER: _ClassVar[int]
    queue: str
    id: str
    if_uid: str
    def __init__(self, queue: _Optional[str] = ..., id: _Optional[str] = ..., if_uid: _Optional[str] = ...) -> None: ...

class CancelResponse(_message.Message):
    __slots__ = ("outcome",)
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    outcome: CancelOutcome
    def __init__(self, outcome: _Optional[_Union[CancelOutcome, str]] = ...) -> None: ...

class CancelBatchRequest(_message.Message):
    __slots__ = ("queue", "ids")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    queue: str
    ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, queue: _Optional[str] = ..., ids: _Optional[_Iterable[str]] = ...) -> None: ...

class CancelBatchResponse(_message.Message):
    __slots__ = ("outcomes",)
    OUTCOMES_FIELD_NUMBER: _ClassVar[int]
    outcomes: _containers.RepeatedScalarFieldContainer[CancelOutcome]
    def __init__(self, outcomes: _Optional[_Iterable[_Union[CancelOutcome, str]]] = ...) -> None: ...

class CancelByTagRequest(_message.Message):
    __slots__ = ("tag", "queues", "resume_token")
    TAG_FIELD_NUMBER: _ClassVar[int]
    QUEUES_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    tag: str
    queues: _containers.RepeatedScalarFieldContainer[str]
    resume_token: str
    def __init__(self, tag: _Optional[str] = ..., queues: _Optional[_Iterable[str]] = ..., resume_token: _Optional[str] = ...) -> None: ...

class CancelByTagResponse(_message.Message):
    __slots__ = ("cancelled", "interrupted", "interrupted_messages", "resume_token", "missing_queues")
    CANCELLED_FIELD_NUMBER: _ClassVar[int]
    INTERRUPTED_FIELD_NUMBER: _ClassVar[int]
    INTERRUPTED_MESSAGES_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    MISSING_QUEUES_FIELD_NUMBER: _ClassVar[int]
    cancelled: int
    interrupted: int
    interrupted_messages: _containers.RepeatedCompositeFieldContainer[MessageRef]
    resume_token: str
    missing_queues: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, cancelled: _Optional[int] = ..., interrupted: _Optional[int] = ..., interrupted_messages: _Optional[_Iterable[_Union[MessageRef, _Mapping]]] = ..., resume_token: _Optional[str] = ..., missing_queues: _Optional[_Iterable[str]] = ...) -> None: ...

class MessageRef(_message.Message):
    __slots__ = ("queue", "id")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    queue: str
    id: str
    def __init__(self, queue: _Optional[str] = ..., id: _Optional[str] = ...) -> None: ...

class RescheduleRequest(_message.Message):
    __slots__ = ("queue", "id", "delay", "due_time", "when", "if_uid", "give_up_place")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    DELAY_FIELD_NUMBER: _ClassVar[int]
    DUE_TIME_FIELD_NUMBER: _ClassVar[int]
    WHEN_FIELD_NUMBER: _ClassVar[int]
    IF_UID_FIELD_NUMBER: _ClassVar[int]
    GIVE_UP_PLACE_FIELD_NUMBER: _ClassVar[int]
    queue: str
    id: str
    delay: _duration_pb2.Duration
    due_time: _timestamp_pb2.Timestamp
    when: str
    if_uid: str
    give_up_place: bool
    def __init__(self, queue: _Optional[str] = ..., id: _Optional[str] = ..., delay: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., due_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., when: _Optional[str] = ..., if_uid: _Optional[str] = ..., give_up_place: bool = ...) -> None: ...

class RescheduleResponse(_message.Message):
    __slots__ = ("due_time",)
    DUE_TIME_FIELD_NUMBER: _ClassVar[int]
    due_time: _timestamp_pb2.Timestamp
    def __init__(self, due_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class UpdateRequest(_message.Message):
    __slots__ = ("queue", "id", "if_uid", "data", "text", "headers", "update_mask", "set_headers", "remove_headers")
    class HeadersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class SetHeadersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    IF_UID_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    HEADERS_FIELD_NUMBER: _ClassVar[int]
    UPDATE_MASK_FIELD_NUMBER: _ClassVar[int]
    SET_HEADERS_FIELD_NUMBER: _ClassVar[int]
    REMOVE_HEADERS_FIELD_NUMBER: _ClassVar[int]
    queue: str
    id: str
    if_uid: str
    data: bytes
    text: str
    headers: _containers.ScalarMap[str, str]
    update_mask: _field_mask_pb2.FieldMask
    set_headers: _containers.ScalarMap[str, str]
    remove_headers: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, queue: _Optional[str] = ..., id: _Optional[str] = ..., if_uid: _Optional[str] = ..., data: _Optional[bytes] = ..., text: _Optional[str] = ..., headers: _Optional[_Mapping[str, str]] = ..., update_mask: _Optional[_Union[_field_mask_pb2.FieldMask, _Mapping]] = ..., set_headers: _Optional[_Mapping[str, str]] = ..., remove_headers: _Optional[_Iterable[str]] = ...) -> None: ...

class UpdateResponse(_message.Message):
    __slots__ = ("due_time", "state", "uid")
    DUE_TIME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    due_time: _timestamp_pb2.Timestamp
    state: State
    uid: str
    def __init__(self, due_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., state: _Optional[_Union[State, str]] = ..., uid: _Optional[str] = ...) -> None: ...

class HoldRequest(_message.Message):
    __slots__ = ("queue", "id", "if_uid")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    IF_UID_FIELD_NUMBER: _ClassVar[int]
    queue: str
    id: str
    if_uid: str
    def __init__(self, queue: _Optional[str] = ..., id: _Optional[str] = ..., if_uid: _Optional[str] = ...) -> None: ...

class HoldResponse(_message.Message):
    __slots__ = ("remaining",)
    REMAINING_FIELD_NUMBER: _ClassVar[int]
    remaining: _duration_pb2.Duration
    def __init__(self, remaining: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class ResumeRequest(_message.Message):
    __slots__ = ("queue", "id", "if_uid")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    IF_UID_FIELD_NUMBER: _ClassVar[int]
    queue: str
    id: str
    if_uid: str
    def __init__(self, queue: _Optional[str] = ..., id: _Optional[str] = ..., if_uid: _Optional[str] = ...) -> None: ...

class ResumeResponse(_message.Message):
    __slots__ = ("due_time", "state")
    DUE_TIME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    due_time: _timestamp_pb2.Timestamp
    state: State
    def __init__(self, due_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., state: _Optional[_Union[State, str]] = ...) -> None: ...

class GetRequest(_message.Message):
    __slots__ = ("queue", "id")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    queue: str
    id: str
    def __init__(self, queue: _Optional[str] = ..., id: _Optional[str] = ...) -> None: ...

class GetResponse(_message.Message):
    __slots__ = ("message",)
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    message: Message
    def __init__(self, message: _Optional[_Union[Message, _Mapping]] = ...) -> None: ...

class GetHistoryRequest(_message.Message):
    __slots__ = ("queue", "id")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    queue: str
    id: str
    def __init__(self, queue: _Optional[str] = ..., id: _Optional[str] = ...) -> None: ...

class GetHistoryResponse(_message.Message):
    __slots__ = ("events",)
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[Event]
    def __init__(self, events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("time", "kind", "due_time", "attempt", "actor", "error")
    TIME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    DUE_TIME_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    time: _timestamp_pb2.Timestamp
    kind: EventKind
    due_time: _timestamp_pb2.Timestamp
    attempt: int
    actor: str
    error: str
    def __init__(self, time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., kind: _Optional[_Union[EventKind, str]] = ..., due_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., attempt: _Optional[int] = ..., actor: _Optional[str] = ..., error: _Optional[str] = ...) -> None: ...

class SubscribeRequest(_message.Message):
    __slots__ = ("queue", "max_in_flight", "lease", "auto_ack", "consumer", "renew_for", "prefetch")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    MAX_IN_FLIGHT_FIELD_NUMBER: _ClassVar[int]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    AUTO_ACK_FIELD_NUMBER: _ClassVar[int]
    CONSUMER_FIELD_NUMBER: _ClassVar[int]
    RENEW_FOR_FIELD_NUMBER: _ClassVar[int]
    PREFETCH_FIELD_NUMBER: _ClassVar[int]
    queue: str
    max_in_flight: int
    lease: _duration_pb2.Duration
    auto_ack: bool
    consumer: str
    renew_for: _duration_pb2.Duration
    prefetch: bool
    def __init__(self, queue: _Optional[str] = ..., max_in_flight: _Optional[int] = ..., lease: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., auto_ack: bool = ..., consumer: _Optional[str] = ..., renew_for: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., prefetch: bool = ...) -> None: ...

class SubscribeResponse(_message.Message):
    __slots__ = ("deliveries", "revocations")
    DELIVERIES_FIELD_NUMBER: _ClassVar[int]
    REVOCATIONS_FIELD_NUMBER: _ClassVar[int]
    deliveries: _containers.RepeatedCompositeFieldContainer[Delivery]
    revocations: _containers.RepeatedCompositeFieldContainer[Revocation]
    def __init__(self, deliveries: _Optional[_Iterable[_Union[Delivery, _Mapping]]] = ..., revocations: _Optional[_Iterable[_Union[Revocation, _Mapping]]] = ...) -> None: ...

class Revocation(_message.Message):
    __slots__ = ("receipt", "id", "reason")
    RECEIPT_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    receipt: str
    id: str
    reason: RevocationReason
    def __init__(self, receipt: _Optional[str] = ..., id: _Optional[str] = ..., reason: _Optional[_Union[RevocationReason, str]] = ...) -> None: ...

class PullRequest(_message.Message):
    __slots__ = ("queue", "max_messages", "wait", "lease", "consumer")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    MAX_MESSAGES_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    CONSUMER_FIELD_NUMBER: _ClassVar[int]
    queue: str
    max_messages: int
    wait: _duration_pb2.Duration
    lease: _duration_pb2.Duration
    consumer: str
    def __init__(self, queue: _Optional[str] = ..., max_messages: _Optional[int] = ..., wait: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., lease: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., consumer: _Optional[str] = ...) -> None: ...

class PullResponse(_message.Message):
    __slots__ = ("deliveries",)
    DELIVERIES_FIELD_NUMBER: _ClassVar[int]
    deliveries: _containers.RepeatedCompositeFieldContainer[Delivery]
    def __init__(self, deliveries: _Optional[_Iterable[_Union[Delivery, _Mapping]]] = ...) -> None: ...

class AckRequest(_message.Message):
    __slots__ = ("queue", "receipts")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    RECEIPTS_FIELD_NUMBER: _ClassVar[int]
    queue: str
    receipts: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, queue: _Optional[str] = ..., receipts: _Optional[_Iterable[str]] = ...) -> None: ...

class AckResponse(_message.Message):
    __slots__ = ("stale_receipts",)
    STALE_RECEIPTS_FIELD_NUMBER: _ClassVar[int]
    stale_receipts: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, stale_receipts: _Optional[_Iterable[str]] = ...) -> None: ...

class NackRequest(_message.Message):
    __slots__ = ("queue", "receipts", "action", "delay", "error")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    RECEIPTS_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    DELAY_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    queue: str
    receipts: _containers.RepeatedScalarFieldContainer[str]
    action: NackAction
    delay: _duration_pb2.Duration
    error: str
    def __init__(self, queue: _Optional[str] = ..., receipts: _Optional[_Iterable[str]] = ..., action: _Optional[_Union[NackAction, str]] = ..., delay: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., error: _Optional[str] = ...) -> None: ...

class NackResponse(_message.Message):
    __slots__ = ("stale_receipts",)
    STALE_RECEIPTS_FIELD_NUMBER: _ClassVar[int]
    stale_receipts: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, stale_receipts: _Optional[_Iterable[str]] = ...) -> None: ...

class ExtendRequest(_message.Message):
    __slots__ = ("queue", "receipts", "lease")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    RECEIPTS_FIELD_NUMBER: _ClassVar[int]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    queue: str
    receipts: _containers.RepeatedScalarFieldContainer[str]
    lease: _duration_pb2.Duration
    def __init__(self, queue: _Optional[str] = ..., receipts: _Optional[_Iterable[str]] = ..., lease: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class ExtendResponse(_message.Message):
    __slots__ = ("stale_receipts", "lease_end_time")
    STALE_RECEIPTS_FIELD_NUMBER: _ClassVar[int]
    LEASE_END_TIME_FIELD_NUMBER: _ClassVar[int]
    stale_receipts: _containers.RepeatedScalarFieldContainer[str]
    lease_end_time: _timestamp_pb2.Timestamp
    def __init__(self, stale_receipts: _Optional[_Iterable[str]] = ..., lease_end_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...
