from delayq.v1 import delay_queue_pb2 as _delay_queue_pb2
from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import field_mask_pb2 as _field_mask_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Condition(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CONDITION_UNSPECIFIED: _ClassVar[Condition]
    CONDITION_UNREACHABLE: _ClassVar[Condition]
    CONDITION_DAMAGED: _ClassVar[Condition]
    CONDITION_FAILING: _ClassVar[Condition]
    CONDITION_STALLED: _ClassVar[Condition]
    CONDITION_BEHIND: _ClassVar[Condition]
    CONDITION_GROUPS_FAILING: _ClassVar[Condition]
    CONDITION_GROUPS_BEHIND: _ClassVar[Condition]
    CONDITION_DEAD_LETTERS: _ClassVar[Condition]
    CONDITION_PAUSED: _ClassVar[Condition]
    CONDITION_WINDOW_CLOSED: _ClassVar[Condition]
    CONDITION_RATE_LIMITED: _ClassVar[Condition]
    CONDITION_ON_TIME: _ClassVar[Condition]

class DelayCause(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DELAY_CAUSE_UNSPECIFIED: _ClassVar[DelayCause]
    DELAY_CAUSE_PAUSED: _ClassVar[DelayCause]
    DELAY_CAUSE_WINDOW_CLOSED: _ClassVar[DelayCause]
    DELAY_CAUSE_NO_SUBSCRIBER: _ClassVar[DelayCause]
    DELAY_CAUSE_SUBSCRIBERS_FULL: _ClassVar[DelayCause]
    DELAY_CAUSE_SUBSCRIBERS_STUCK: _ClassVar[DelayCause]
    DELAY_CAUSE_RATE_LIMIT: _ClassVar[DelayCause]
    DELAY_CAUSE_GROUPS_BLOCKED: _ClassVar[DelayCause]
    DELAY_CAUSE_FAN_OUT_FAILING: _ClassVar[DelayCause]
    DELAY_CAUSE_ENDPOINT_FAILING: _ClassVar[DelayCause]
    DELAY_CAUSE_RETRY_AFTER: _ClassVar[DelayCause]
    DELAY_CAUSE_NO_ENDPOINT: _ClassVar[DelayCause]
    DELAY_CAUSE_DEAD_COPIES_FAILING: _ClassVar[DelayCause]
    DELAY_CAUSE_MOVING: _ClassVar[DelayCause]

class PartitionBy(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PARTITION_BY_UNSPECIFIED: _ClassVar[PartitionBy]
    PARTITION_BY_ID: _ClassVar[PartitionBy]
    PARTITION_BY_GROUP: _ClassVar[PartitionBy]

class BlockReason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    BLOCK_REASON_UNSPECIFIED: _ClassVar[BlockReason]
    BLOCK_REASON_PAUSED: _ClassVar[BlockReason]
    BLOCK_REASON_CONCURRENCY: _ClassVar[BlockReason]
    BLOCK_REASON_RETRY: _ClassVar[BlockReason]
    BLOCK_REASON_RATE_LIMIT: _ClassVar[BlockReason]
    BLOCK_REASON_ENDPOINT: _ClassVar[BlockReason]
    BLOCK_REASON_NO_ENDPOINT: _ClassVar[BlockReason]

class CatchUp(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CATCH_UP_UNSPECIFIED: _ClassVar[CatchUp]
    CATCH_UP_LATEST: _ClassVar[CatchUp]
    CATCH_UP_ALL: _ClassVar[CatchUp]
    CATCH_UP_NONE: _ClassVar[CatchUp]

class Overlap(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OVERLAP_UNSPECIFIED: _ClassVar[Overlap]
    OVERLAP_ALLOW: _ClassVar[Overlap]
    OVERLAP_SKIP: _ClassVar[Overlap]
    OVERLAP_REPLACE: _ClassVar[Overlap]

class Severity(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SEVERITY_UNSPECIFIED: _ClassVar[Severity]
    SEVERITY_FINE: _ClassVar[Severity]
    SEVERITY_WARNING: _ClassVar[Severity]
    SEVERITY_DANGER: _ClassVar[Severity]
CONDITION_UNSPECIFIED: Condition
CONDITION_UNREACHABLE: Condition
CONDITION_DAMAGED: Condition
CONDITION_FAILING: Condition
CONDITION_STALLED: Condition
CONDITION_BEHIND: Condition
CONDITION_GROUPS_FAILING: Condition
CONDITION_GROUPS_BEHIND: Condition
CONDITION_DEAD_LETTERS: Condition
CONDITION_PAUSED: Condition
CONDITION_WINDOW_CLOSED: Condition
CONDITION_RATE_LIMITED: Condition
CONDITION_ON_TIME: Condition
DELAY_CAUSE_UNSPECIFIED: DelayCause
DELAY_CAUSE_PAUSED: DelayCause
DELAY_CAUSE_WINDOW_CLOSED: DelayCause
DELAY_CAUSE_NO_SUBSCRIBER: DelayCause
DELAY_CAUSE_SUBSCRIBERS_FULL: DelayCause
DELAY_CAUSE_SUBSCRIBERS_STUCK: DelayCause
DELAY_CAUSE_RATE_LIMIT: DelayCause
DELAY_CAUSE_GROUPS_BLOCKED: DelayCause
DELAY_CAUSE_FAN_OUT_FAILING: DelayCause
DELAY_CAUSE_ENDPOINT_FAILING: DelayCause
DELAY_CAUSE_RETRY_AFTER: DelayCause
DELAY_CAUSE_NO_ENDPOINT: DelayCause
DELAY_CAUSE_DEAD_COPIES_FAILING: DelayCause
DELAY_CAUSE_MOVING: DelayCause
PARTITION_BY_UNSPECIFIED: PartitionBy
PARTITION_BY_ID: PartitionBy
PARTITION_BY_GROUP: PartitionBy
BLOCK_REASON_UNSPECIFIED: BlockReason
BLOCK_REASON_PAUSED: BlockReason
BLOCK_REASON_CONCURRENCY: BlockReason
BLOCK_REASON_RETRY: BlockReason
BLOCK_REASON_RATE_LIMIT: BlockReason
BLOCK_REASON_ENDPOINT: BlockReason
BLOCK_REASON_NO_ENDPOINT: BlockReason
CATCH_UP_UNSPECIFIED: CatchUp
CATCH_UP_LATEST: CatchUp
CATCH_UP_ALL: CatchUp
CATCH_UP_NONE: CatchUp
OVERLAP_UNSPECIFIED: Overlap
OVERLAP_ALLOW: Overlap
OVERLAP_SKIP: Overlap
OVERLAP_REPLACE: Overlap
SEVERITY_UNSPECIFIED: Severity
SEVERITY_FINE: Severity
SEVERITY_WARNING: Severity
SEVERITY_DANGER: Severity

class Queue(_message.Message):
    __slots__ = ("name", "settings", "stats", "subscribers", "subscriber_count", "format", "push_status", "window_status", "delay_causes", "dead_copy_error", "status")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    STATS_FIELD_NUMBER: _ClassVar[int]
    SUBSCRIBERS_FIELD_NUMBER: _ClassVar[int]
    SUBSCRIBER_COUNT_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    PUSH_STATUS_FIELD_NUMBER: _ClassVar[int]
    WINDOW_STATUS_FIELD_NUMBER: _ClassVar[int]
    DELAY_CAUSES_FIELD_NUMBER: _ClassVar[int]
    DEAD_COPY_ERROR_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    name: str
    settings: QueueSettings
    stats: QueueStats
    subscribers: _containers.RepeatedCompositeFieldContainer[Subscriber]
    subscriber_count: int
    format: int
    push_status: PushStatus
    window_status: WindowStatus
    delay_causes: _containers.RepeatedScalarFieldContainer[DelayCause]
    dead_copy_error: str
    status: DeliveryStatus
    def __init__(self, name: _Optional[str] = ..., settings: _Optional[_Union[QueueSettings, _Mapping]] = ..., stats: _Optional[_Union[QueueStats, _Mapping]] = ..., subscribers: _Optional[_Iterable[_Union[Subscriber, _Mapping]]] = ..., subscriber_count: _Optional[int] = ..., format: _Optional[int] = ..., push_status: _Optional[_Union[PushStatus, _Mapping]] = ..., window_status: _Optional[_Union[WindowStatus, _Mapping]] = ..., delay_causes: _Optional[_Iterable[_Union[DelayCause, str]]] = ..., dead_copy_error: _Optional[str] = ..., status: _Optional[_Union[DeliveryStatus, _Mapping]] = ...) -> None: ...

class DeliveryStatus(_message.Message):
    __slots__ = ("condition", "in_trouble", "summary", "error", "behind")
    CONDITION_FIELD_NUMBER: _ClassVar[int]
    IN_TROUBLE_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    BEHIND_FIELD_NUMBER: _ClassVar[int]
    condition: Condition
    in_trouble: bool
    summary: str
    error: str
    behind: _duration_pb2.Duration
    def __init__(self, condition: _Optional[_Union[Condition, str]] = ..., in_trouble: bool = ..., summary: _Optional[str] = ..., error: _Optional[str] = ..., behind: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class WindowStatus(_message.Message):
    __slots__ = ("open", "change_time")
    OPEN_FIELD_NUMBER: _ClassVar[int]
    CHANGE_TIME_FIELD_NUMBER: _ClassVar[int]
    open: bool
    change_time: _timestamp_pb2.Timestamp
    def __init__(self, open: bool = ..., change_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class QueueSettings(_message.Message):
    __slots__ = ("paused", "retry", "capacity", "keep_done", "keep_dead", "partitions", "rate_limit", "copy_to", "groups", "partition_by", "push", "window", "keep_history", "pack_after", "keep_done_bodies", "copy_dead_to")
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    RETRY_FIELD_NUMBER: _ClassVar[int]
    CAPACITY_FIELD_NUMBER: _ClassVar[int]
    KEEP_DONE_FIELD_NUMBER: _ClassVar[int]
    KEEP_DEAD_FIELD_NUMBER: _ClassVar[int]
    PARTITIONS_FIELD_NUMBER: _ClassVar[int]
    RATE_LIMIT_FIELD_NUMBER: _ClassVar[int]
    COPY_TO_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    PARTITION_BY_FIELD_NUMBER: _ClassVar[int]
    PUSH_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    KEEP_HISTORY_FIELD_NUMBER: _ClassVar[int]
    PACK_AFTER_FIELD_NUMBER: _ClassVar[int]
    KEEP_DONE_BODIES_FIELD_NUMBER: _ClassVar[int]
    COPY_DEAD_TO_FIELD_NUMBER: _ClassVar[int]
    paused: bool
    retry: _delay_queue_pb2.RetryPolicy
    capacity: int
    keep_done: _duration_pb2.Duration
    keep_dead: _duration_pb2.Duration
    partitions: int
    rate_limit: RateLimit
    copy_to: _containers.RepeatedScalarFieldContainer[str]
    groups: GroupSettings
    partition_by: PartitionBy
    push: Push
    window: _delay_queue_pb2.Window
    keep_history: _duration_pb2.Duration
    pack_after: _duration_pb2.Duration
    keep_done_bodies: bool
    copy_dead_to: str
    def __init__(self, paused: bool = ..., retry: _Optional[_Union[_delay_queue_pb2.RetryPolicy, _Mapping]] = ..., capacity: _Optional[int] = ..., keep_done: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., keep_dead: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., partitions: _Optional[int] = ..., rate_limit: _Optional[_Union[RateLimit, _Mapping]] = ..., copy_to: _Optional[_Iterable[str]] = ..., groups: _Optional[_Union[GroupSettings, _Mapping]] = ..., partition_by: _Optional[_Union[PartitionBy, str]] = ..., push: _Optional[_Union[Push, _Mapping]] = ..., window: _Optional[_Union[_delay_queue_pb2.Window, _Mapping]] = ..., keep_history: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., pack_after: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., keep_done_bodies: bool = ..., copy_dead_to: _Optional[str] = ...) -> None: ...

class Push(_message.Message):
    __slots__ = ("url", "secrets", "headers", "timeout", "concurrency", "clear_secrets", "clear_headers", "secret_count", "header_count", "groups_only")
    class HeadersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    URL_FIELD_NUMBER: _ClassVar[int]
    SECRETS_FIELD_NUMBER: _ClassVar[int]
    HEADERS_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    CONCURRENCY_FIELD_NUMBER: _ClassVar[int]
    CLEAR_SECRETS_FIELD_NUMBER: _ClassVar[int]
    CLEAR_HEADERS_FIELD_NUMBER: _ClassVar[int]
    SECRET_COUNT_FIELD_NUMBER: _ClassVar[int]
    HEADER_COUNT_FIELD_NUMBER: _ClassVar[int]
    GROUPS_ONLY_FIELD_NUMBER: _ClassVar[int]
    url: str
    secrets: _containers.RepeatedScalarFieldContainer[str]
    headers: _containers.ScalarMap[str, str]
    timeout: _duration_pb2.Duration
    concurrency: int
    clear_secrets: bool
    clear_headers: bool
    secret_count: int
    header_count: int
    groups_only: bool
    def __init__(self, url: _Optional[str] = ..., secrets: _Optional[_Iterable[str]] = ..., headers: _Optional[_Mapping[str, str]] = ..., timeout: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., concurrency: _Optional[int] = ..., clear_secrets: bool = ..., clear_headers: bool = ..., secret_count: _Optional[int] = ..., header_count: _Optional[int] = ..., groups_only: bool = ...) -> None: ...

class PushStatus(_message.Message):
    __slots__ = ("outcomes", "mean_response_time", "longest_response_time", "failing_endpoint_count", "failing_endpoints")
    class OutcomesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    OUTCOMES_FIELD_NUMBER: _ClassVar[int]
    MEAN_RESPONSE_TIME_FIELD_NUMBER: _ClassVar[int]
    LONGEST_RESPONSE_TIME_FIELD_NUMBER: _ClassVar[int]
    FAILING_ENDPOINT_COUNT_FIELD_NUMBER: _ClassVar[int]
    FAILING_ENDPOINTS_FIELD_NUMBER: _ClassVar[int]
    outcomes: _containers.ScalarMap[str, int]
    mean_response_time: _duration_pb2.Duration
    longest_response_time: _duration_pb2.Duration
    failing_endpoint_count: int
    failing_endpoints: _containers.RepeatedCompositeFieldContainer[FailingEndpoint]
    def __init__(self, outcomes: _Optional[_Mapping[str, int]] = ..., mean_response_time: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., longest_response_time: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., failing_endpoint_count: _Optional[int] = ..., failing_endpoints: _Optional[_Iterable[_Union[FailingEndpoint, _Mapping]]] = ...) -> None: ...

class FailingEndpoint(_message.Message):
    __slots__ = ("group", "url", "failures", "start_time", "next_probe_time", "last_error")
    GROUP_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    FAILURES_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    NEXT_PROBE_TIME_FIELD_NUMBER: _ClassVar[int]
    LAST_ERROR_FIELD_NUMBER: _ClassVar[int]
    group: str
    url: str
    failures: int
    start_time: _timestamp_pb2.Timestamp
    next_probe_time: _timestamp_pb2.Timestamp
    last_error: str
    def __init__(self, group: _Optional[str] = ..., url: _Optional[str] = ..., failures: _Optional[int] = ..., start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., next_probe_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., last_error: _Optional[str] = ...) -> None: ...

class GroupSettings(_message.Message):
    __slots__ = ("concurrency", "rate_limit", "ordered")
    CONCURRENCY_FIELD_NUMBER: _ClassVar[int]
    RATE_LIMIT_FIELD_NUMBER: _ClassVar[int]
    ORDERED_FIELD_NUMBER: _ClassVar[int]
    concurrency: int
    rate_limit: RateLimit
    ordered: bool
    def __init__(self, concurrency: _Optional[int] = ..., rate_limit: _Optional[_Union[RateLimit, _Mapping]] = ..., ordered: bool = ...) -> None: ...

class RateLimit(_message.Message):
    __slots__ = ("count", "per")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    PER_FIELD_NUMBER: _ClassVar[int]
    count: int
    per: _duration_pb2.Duration
    def __init__(self, count: _Optional[int] = ..., per: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class QueueStats(_message.Message):
    __slots__ = ("scheduled", "overdue", "leased", "dead", "next_due_time", "totals", "recurring", "groups", "blocked_groups", "held", "packed", "packed_bytes", "saved_bytes", "damaged_pages", "waiting_dead_copies", "failing_groups")
    SCHEDULED_FIELD_NUMBER: _ClassVar[int]
    OVERDUE_FIELD_NUMBER: _ClassVar[int]
    LEASED_FIELD_NUMBER: _ClassVar[int]
    DEAD_FIELD_NUMBER: _ClassVar[int]
    NEXT_DUE_TIME_FIELD_NUMBER: _ClassVar[int]
    TOTALS_FIELD_NUMBER: _ClassVar[int]
    RECURRING_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    BLOCKED_GROUPS_FIELD_NUMBER: _ClassVar[int]
    HELD_FIELD_NUMBER: _ClassVar[int]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    PACKED_BYTES_FIELD_NUMBER: _ClassVar[int]
    SAVED_BYTES_FIELD_NUMBER: _ClassVar[int]
    DAMAGED_PAGES_FIELD_NUMBER: _ClassVar[int]
    WAITING_DEAD_COPIES_FIELD_NUMBER: _ClassVar[int]
    FAILING_GROUPS_FIELD_NUMBER: _ClassVar[int]
    scheduled: int
    overdue: int
    leased: int
    dead: int
    next_due_time: _timestamp_pb2.Timestamp
    totals: QueueTotals
    recurring: int
    groups: int
    blocked_groups: int
    held: int
    packed: int
    packed_bytes: int
    saved_bytes: int
    damaged_pages: int
    waiting_dead_copies: int
    failing_groups: int
    def __init__(self, scheduled: _Optional[int] = ..., overdue: _Optional[int] = ..., leased: _Optional[int] = ..., dead: _Optional[int] = ..., next_due_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., totals: _Optional[_Union[QueueTotals, _Mapping]] = ..., recurring: _Optional[int] = ..., groups: _Optional[int] = ..., blocked_groups: _Optional[int] = ..., held: _Optional[int] = ..., packed: _Optional[int] = ..., packed_bytes: _Optional[int] = ..., saved_bytes: _Optional[int] = ..., damaged_pages: _Optional[int] = ..., waiting_dead_copies: _Optional[int] = ..., failing_groups: _Optional[int] = ...) -> None: ...

class QueueTotals(_message.Message):
    __slots__ = ("scheduled", "delivered", "acknowledged", "retried", "postponed", "lapsed", "dead", "redriven", "cancelled", "replaced", "expired", "purged", "ticked", "forgotten", "updated", "appended")
    SCHEDULED_FIELD_NUMBER: _ClassVar[int]
    DELIVERED_FIELD_NUMBER: _ClassVar[int]
    ACKNOWLEDGED_FIELD_NUMBER: _ClassVar[int]
    RETRIED_FIELD_NUMBER: _ClassVar[int]
    POSTPONED_FIELD_NUMBER: _ClassVar[int]
    LAPSED_FIELD_NUMBER: _ClassVar[int]
    DEAD_FIELD_NUMBER: _ClassVar[int]
    REDRIVEN_FIELD_NUMBER: _ClassVar[int]
    CANCELLED_FIELD_NUMBER: _ClassVar[int]
    REPLACED_FIELD_NUMBER: _ClassVar[int]
    EXPIRED_FIELD_NUMBER: _ClassVar[int]
    PURGED_FIELD_NUMBER: _ClassVar[int]
    TICKED_FIELD_NUMBER: _ClassVar[int]
    FORGOTTEN_FIELD_NUMBER: _ClassVar[int]
    UPDATED_FIELD_NUMBER: _ClassVar[int]
    APPENDED_FIELD_NUMBER: _ClassVar[int]
    scheduled: int
    delivered: int
    acknowledged: int
    retried: int
    postponed: int
    lapsed: int
    dead: int
    redriven: int
    cancelled: int
    replaced: int
    expired: int
    purged: int
    ticked: int
    forgotten: int
    updated: int
    appended: int
    def __init__(self, scheduled: _Optional[int] = ..., delivered: _Optional[int] = ..., acknowledged: _Optional[int] = ..., retried: _Optional[int] = ..., postponed: _Optional[int] = ..., lapsed: _Optional[int] = ..., dead: _Optional[int] = ..., redriven: _Optional[int] = ..., cancelled: _Optional[int] = ..., replaced: _Optional[int] = ..., expired: _Optional[int] = ..., purged: _Optional[int] = ..., ticked: _Optional[int] = ..., forgotten: _Optional[int] = ..., updated: _Optional[int] = ..., appended: _Optional[int] = ...) -> None: ...

class Subscriber(_message.Message):
    __slots__ = ("consumer", "address", "in_flight", "max_in_flight", "stuck")
    CONSUMER_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    IN_FLIGHT_FIELD_NUMBER: _ClassVar[int]
    MAX_IN_FLIGHT_FIELD_NUMBER: _ClassVar[int]
    STUCK_FIELD_NUMBER: _ClassVar[int]
    consumer: str
    address: str
    in_flight: int
    max_in_flight: int
    stuck: bool
    def __init__(self, consumer: _Optional[str] = ..., address: _Optional[str] = ..., in_flight: _Optional[int] = ..., max_in_flight: _Optional[int] = ..., stuck: bool = ...) -> None: ...

class ListQueuesRequest(_message.Message):
    __slots__ = ("page_size", "page_token")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListQueuesResponse(_message.Message):
    __slots__ = ("queues", "next_page_token")
    QUEUES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    queues: _containers.RepeatedCompositeFieldContainer[Queue]
    next_page_token: str
    def __init__(self, queues: _Optional[_Iterable[_Union[Queue, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class GetQueueRequest(_message.Message):
    __slots__ = ("queue",)
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    queue: str
    def __init__(self, queue: _Optional[str] = ...) -> None: ...

class GetQueueResponse(_message.Message):
    __slots__ = ("queue",)
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    queue: Queue
    def __init__(self, queue: _Optional[_Union[Queue, _Mapping]] = ...) -> None: ...

class CreateQueueRequest(_message.Message):
    __slots__ = ("queue", "settings")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    queue: str
    settings: QueueSettings
    def __init__(self, queue: _Optional[str] = ..., settings: _Optional[_Union[QueueSettings, _Mapping]] = ...) -> None: ...

class CreateQueueResponse(_message.Message):
    __slots__ = ("queue",)
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    queue: Queue
    def __init__(self, queue: _Optional[_Union[Queue, _Mapping]] = ...) -> None: ...

class UpdateQueueRequest(_message.Message):
    __slots__ = ("queue", "settings", "update_mask")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    UPDATE_MASK_FIELD_NUMBER: _ClassVar[int]
    queue: str
    settings: QueueSettings
    update_mask: _field_mask_pb2.FieldMask
    def __init__(self, queue: _Optional[str] = ..., settings: _Optional[_Union[QueueSettings, _Mapping]] = ..., update_mask: _Optional[_Union[_field_mask_pb2.FieldMask, _Mapping]] = ...) -> None: ...

class UpdateQueueResponse(_message.Message):
    __slots__ = ("queue",)
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    queue: Queue
    def __init__(self, queue: _Optional[_Union[Queue, _Mapping]] = ...) -> None: ...

class PutQueueRequest(_message.Message):
    __slots__ = ("queue", "settings", "dry_run")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    queue: str
    settings: QueueSettings
    dry_run: bool
    def __init__(self, queue: _Optional[str] = ..., settings: _Optional[_Union[QueueSettings, _Mapping]] = ..., dry_run: bool = ...) -> None: ...

class PutQueueResponse(_message.Message):
    __slots__ = ("queue", "created", "changes")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    CREATED_FIELD_NUMBER: _ClassVar[int]
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    queue: Queue
    created: bool
    changes: _containers.RepeatedCompositeFieldContainer[SettingChange]
    def __init__(self, queue: _Optional[_Union[Queue, _Mapping]] = ..., created: bool = ..., changes: _Optional[_Iterable[_Union[SettingChange, _Mapping]]] = ...) -> None: ...

class SettingChange(_message.Message):
    __slots__ = ("setting", "old_value", "new_value")
    SETTING_FIELD_NUMBER: _ClassVar[int]
    OLD_VALUE_FIELD_NUMBER: _ClassVar[int]
    NEW_VALUE_FIELD_NUMBER: _ClassVar[int]
    setting: str
    old_value: str
    new_value: str
    def __init__(self, setting: _Optional[str] = ..., old_value: _Optional[str] = ..., new_value: _Optional[str] = ...) -> None: ...

class DeleteQueueRequest(_message.Message):
    __slots__ = ("queue", "force")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    queue: str
    force: bool
    def __init__(self, queue: _Optional[str] = ..., force: bool = ...) -> None: ...

class DeleteQueueResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class MessageFilter(_message.Message):
    __slots__ = ("state", "id_prefix", "due_after", "due_before", "tag", "group", "error_contains")
    STATE_FIELD_NUMBER: _ClassVar[int]
    ID_PREFIX_FIELD_NUMBER: _ClassVar[int]
    DUE_AFTER_FIELD_NUMBER: _ClassVar[int]
    DUE_BEFORE_FIELD_NUMBER: _ClassVar[int]
    TAG_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    ERROR_CONTAINS_FIELD_NUMBER: _ClassVar[int]
    state: _delay_queue_pb2.State
    id_prefix: str
    due_after: _timestamp_pb2.Timestamp
    due_before: _timestamp_pb2.Timestamp
    tag: str
    group: str
    error_contains: str
    def __init__(self, state: _Optional[_Union[_delay_queue_pb2.State, str]] = ..., id_prefix: _Optional[str] = ..., due_after: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., due_before: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., tag: _Optional[str] = ..., group: _Optional[str] = ..., error_contains: _Optional[str] = ...) -> None: ...

class ListMessagesRequest(_message.Message):
    __slots__ = ("queue", "filter", "page_size", "page_token")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    queue: str
    filter: MessageFilter
    page_size: int
    page_token: str
    def __init__(self, queue: _Optional[str] = ..., filter: _Optional[_Union[MessageFilter, _Mapping]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListMessagesResponse(_message.Message):
    __slots__ = ("messages", "next_page_token")
    MESSAGES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    messages: _containers.RepeatedCompositeFieldContainer[_delay_queue_pb2.Message]
    next_page_token: str
    def __init__(self, messages: _Optional[_Iterable[_Union[_delay_queue_pb2.Message, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ScanIdsRequest(_message.Message):
    __slots__ = ("queue", "filter", "page_token")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    queue: str
    filter: MessageFilter
    page_token: str
    def __init__(self, queue: _Optional[str] = ..., filter: _Optional[_Union[MessageFilter, _Mapping]] = ..., page_token: _Optional[str] = ...) -> None: ...

class ScanIdsResponse(_message.Message):
    __slots__ = ("ids", "next_page_token")
    IDS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[str]
    next_page_token: str
    def __init__(self, ids: _Optional[_Iterable[str]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class FindMessagesRequest(_message.Message):
    __slots__ = ("id", "tag", "page_size", "page_token")
    ID_FIELD_NUMBER: _ClassVar[int]
    TAG_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    id: str
    tag: str
    page_size: int
    page_token: str
    def __init__(self, id: _Optional[str] = ..., tag: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class FindMessagesResponse(_message.Message):
    __slots__ = ("messages", "next_page_token", "queues_with_history", "unreachable_queues")
    MESSAGES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    QUEUES_WITH_HISTORY_FIELD_NUMBER: _ClassVar[int]
    UNREACHABLE_QUEUES_FIELD_NUMBER: _ClassVar[int]
    messages: _containers.RepeatedCompositeFieldContainer[_delay_queue_pb2.Message]
    next_page_token: str
    queues_with_history: _containers.RepeatedScalarFieldContainer[str]
    unreachable_queues: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, messages: _Optional[_Iterable[_Union[_delay_queue_pb2.Message, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., queues_with_history: _Optional[_Iterable[str]] = ..., unreachable_queues: _Optional[_Iterable[str]] = ...) -> None: ...

class PurgeRequest(_message.Message):
    __slots__ = ("queue", "ids", "filter", "all", "dry_run", "time_limit", "resume_token")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    ALL_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    TIME_LIMIT_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    queue: str
    ids: _containers.RepeatedScalarFieldContainer[str]
    filter: MessageFilter
    all: bool
    dry_run: bool
    time_limit: _duration_pb2.Duration
    resume_token: str
    def __init__(self, queue: _Optional[str] = ..., ids: _Optional[_Iterable[str]] = ..., filter: _Optional[_Union[MessageFilter, _Mapping]] = ..., all: bool = ..., dry_run: bool = ..., time_limit: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., resume_token: _Optional[str] = ...) -> None: ...

class PurgeResponse(_message.Message):
    __slots__ = ("count", "resume_token")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    count: int
    resume_token: str
    def __init__(self, count: _Optional[int] = ..., resume_token: _Optional[str] = ...) -> None: ...

class RedriveRequest(_message.Message):
    __slots__ = ("queue", "ids", "filter", "all", "dry_run", "time_limit", "resume_token", "spread")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    ALL_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    TIME_LIMIT_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    SPREAD_FIELD_NUMBER: _ClassVar[int]
    queue: str
    ids: _containers.RepeatedScalarFieldContainer[str]
    filter: MessageFilter
    all: bool
    dry_run: bool
    time_limit: _duration_pb2.Duration
    resume_token: str
    spread: _duration_pb2.Duration
    def __init__(self, queue: _Optional[str] = ..., ids: _Optional[_Iterable[str]] = ..., filter: _Optional[_Union[MessageFilter, _Mapping]] = ..., all: bool = ..., dry_run: bool = ..., time_limit: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., resume_token: _Optional[str] = ..., spread: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class RedriveResponse(_message.Message):
    __slots__ = ("count", "resume_token")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    count: int
    resume_token: str
    def __init__(self, count: _Optional[int] = ..., resume_token: _Optional[str] = ...) -> None: ...

class ForecastRequest(_message.Message):
    __slots__ = ("queue", "start_time", "end_time", "bucket")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    BUCKET_FIELD_NUMBER: _ClassVar[int]
    queue: str
    start_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    bucket: _duration_pb2.Duration
    def __init__(self, queue: _Optional[str] = ..., start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., bucket: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class ForecastResponse(_message.Message):
    __slots__ = ("buckets", "earlier", "later", "held", "has_more_ticks")
    BUCKETS_FIELD_NUMBER: _ClassVar[int]
    EARLIER_FIELD_NUMBER: _ClassVar[int]
    LATER_FIELD_NUMBER: _ClassVar[int]
    HELD_FIELD_NUMBER: _ClassVar[int]
    HAS_MORE_TICKS_FIELD_NUMBER: _ClassVar[int]
    buckets: _containers.RepeatedCompositeFieldContainer[ForecastBucket]
    earlier: int
    later: int
    held: int
    has_more_ticks: bool
    def __init__(self, buckets: _Optional[_Iterable[_Union[ForecastBucket, _Mapping]]] = ..., earlier: _Optional[int] = ..., later: _Optional[int] = ..., held: _Optional[int] = ..., has_more_ticks: bool = ...) -> None: ...

class ForecastBucket(_message.Message):
    __slots__ = ("start_time", "count", "closed", "ticks")
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    CLOSED_FIELD_NUMBER: _ClassVar[int]
    TICKS_FIELD_NUMBER: _ClassVar[int]
    start_time: _timestamp_pb2.Timestamp
    count: int
    closed: bool
    ticks: int
    def __init__(self, start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., count: _Optional[int] = ..., closed: bool = ..., ticks: _Optional[int] = ...) -> None: ...

class Group(_message.Message):
    __slots__ = ("name", "scheduled", "running", "dead", "next_due_time", "block_reason", "blocking_id", "blocked_until_time", "paused", "concurrency", "rate_limit", "push", "push_error", "status")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SCHEDULED_FIELD_NUMBER: _ClassVar[int]
    RUNNING_FIELD_NUMBER: _ClassVar[int]
    DEAD_FIELD_NUMBER: _ClassVar[int]
    NEXT_DUE_TIME_FIELD_NUMBER: _ClassVar[int]
    BLOCK_REASON_FIELD_NUMBER: _ClassVar[int]
    BLOCKING_ID_FIELD_NUMBER: _ClassVar[int]
    BLOCKED_UNTIL_TIME_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    CONCURRENCY_FIELD_NUMBER: _ClassVar[int]
    RATE_LIMIT_FIELD_NUMBER: _ClassVar[int]
    PUSH_FIELD_NUMBER: _ClassVar[int]
    PUSH_ERROR_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    name: str
    scheduled: int
    running: int
    dead: int
    next_due_time: _timestamp_pb2.Timestamp
    block_reason: BlockReason
    blocking_id: str
    blocked_until_time: _timestamp_pb2.Timestamp
    paused: bool
    concurrency: int
    rate_limit: RateLimit
    push: Push
    push_error: str
    status: DeliveryStatus
    def __init__(self, name: _Optional[str] = ..., scheduled: _Optional[int] = ..., running: _Optional[int] = ..., dead: _Optional[int] = ..., next_due_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., block_reason: _Optional[_Union[BlockReason, str]] = ..., blocking_id: _Optional[str] = ..., blocked_until_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., paused: bool = ..., concurrency: _Optional[int] = ..., rate_limit: _Optional[_Union[RateLimit, _Mapping]] = ..., push: _Optional[_Union[Push, _Mapping]] = ..., push_error: _Optional[str] = ..., status: _Optional[_Union[DeliveryStatus, _Mapping]] = ...) -> None: ...

class PutGroupRequest(_message.Message):
    __slots__ = ("queue", "group", "paused", "concurrency", "rate_limit", "push", "dry_run")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    CONCURRENCY_FIELD_NUMBER: _ClassVar[int]
    RATE_LIMIT_FIELD_NUMBER: _ClassVar[int]
    PUSH_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    queue: str
    group: str
    paused: bool
    concurrency: int
    rate_limit: RateLimit
    push: Push
    dry_run: bool
    def __init__(self, queue: _Optional[str] = ..., group: _Optional[str] = ..., paused: bool = ..., concurrency: _Optional[int] = ..., rate_limit: _Optional[_Union[RateLimit, _Mapping]] = ..., push: _Optional[_Union[Push, _Mapping]] = ..., dry_run: bool = ...) -> None: ...

class PutGroupResponse(_message.Message):
    __slots__ = ("group", "would_change")
    GROUP_FIELD_NUMBER: _ClassVar[int]
    WOULD_CHANGE_FIELD_NUMBER: _ClassVar[int]
    group: Group
    would_change: bool
    def __init__(self, group: _Optional[_Union[Group, _Mapping]] = ..., would_change: bool = ...) -> None: ...

class ListGroupsRequest(_message.Message):
    __slots__ = ("queue", "page_size", "page_token", "prefix", "blocked_only")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    BLOCKED_ONLY_FIELD_NUMBER: _ClassVar[int]
    queue: str
    page_size: int
    page_token: str
    prefix: str
    blocked_only: bool
    def __init__(self, queue: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., prefix: _Optional[str] = ..., blocked_only: bool = ...) -> None: ...

class ListGroupsResponse(_message.Message):
    __slots__ = ("groups", "next_page_token")
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    groups: _containers.RepeatedCompositeFieldContainer[Group]
    next_page_token: str
    def __init__(self, groups: _Optional[_Iterable[_Union[Group, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class Recurring(_message.Message):
    __slots__ = ("queue", "name", "cron", "every", "time_zone", "start_time", "end_time", "data", "text", "headers", "paused", "catch_up", "next_times", "overlap", "group", "priority", "tags", "description")
    class HeadersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    CRON_FIELD_NUMBER: _ClassVar[int]
    EVERY_FIELD_NUMBER: _ClassVar[int]
    TIME_ZONE_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    HEADERS_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    CATCH_UP_FIELD_NUMBER: _ClassVar[int]
    NEXT_TIMES_FIELD_NUMBER: _ClassVar[int]
    OVERLAP_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    PRIORITY_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    queue: str
    name: str
    cron: str
    every: _duration_pb2.Duration
    time_zone: str
    start_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    data: bytes
    text: str
    headers: _containers.ScalarMap[str, str]
    paused: bool
    catch_up: CatchUp
    next_times: _containers.RepeatedCompositeFieldContainer[_timestamp_pb2.Timestamp]
    overlap: Overlap
    group: str
    priority: int
    tags: _containers.RepeatedScalarFieldContainer[str]
    description: str
    def __init__(self, queue: _Optional[str] = ..., name: _Optional[str] = ..., cron: _Optional[str] = ..., every: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., time_zone: _Optional[str] = ..., start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., data: _Optional[bytes] = ..., text: _Optional[str] = ..., headers: _Optional[_Mapping[str, str]] = ..., paused: bool = ..., catch_up: _Optional[_Union[CatchUp, str]] = ..., next_times: _Optional[_Iterable[_Union[_timestamp_pb2.Timestamp, _Mapping]]] = ..., overlap: _Optional[_Union[Overlap, str]] = ..., group: _Optional[str] = ..., priority: _Optional[int] = ..., tags: _Optional[_Iterable[str]] = ..., description: _Optional[str] = ...) -> None: ...

class PutRecurringRequest(_message.Message):
    __slots__ = ("recurring",)
    RECURRING_FIELD_NUMBER: _ClassVar[int]
    recurring: Recurring
    def __init__(self, recurring: _Optional[_Union[Recurring, _Mapping]] = ...) -> None: ...

class PutRecurringResponse(_message.Message):
    __slots__ = ("recurring", "warnings")
    RECURRING_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    recurring: Recurring
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, recurring: _Optional[_Union[Recurring, _Mapping]] = ..., warnings: _Optional[_Iterable[str]] = ...) -> None: ...

class ListRecurringRequest(_message.Message):
    __slots__ = ("queue", "page_size", "page_token")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    queue: str
    page_size: int
    page_token: str
    def __init__(self, queue: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListRecurringResponse(_message.Message):
    __slots__ = ("recurring", "next_page_token")
    RECURRING_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    recurring: _containers.RepeatedCompositeFieldContainer[Recurring]
    next_page_token: str
    def __init__(self, recurring: _Optional[_Iterable[_Union[Recurring, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class DeleteRecurringRequest(_message.Message):
    __slots__ = ("queue", "name")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    queue: str
    name: str
    def __init__(self, queue: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class DeleteRecurringResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class AdvanceClockRequest(_message.Message):
    __slots__ = ("by", "wait_for_handlers")
    BY_FIELD_NUMBER: _ClassVar[int]
    WAIT_FOR_HANDLERS_FIELD_NUMBER: _ClassVar[int]
    by: _duration_pb2.Duration
    wait_for_handlers: _duration_pb2.Duration
    def __init__(self, by: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., wait_for_handlers: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class AdvanceClockResponse(_message.Message):
    __slots__ = ("time", "catching_up")
    TIME_FIELD_NUMBER: _ClassVar[int]
    CATCHING_UP_FIELD_NUMBER: _ClassVar[int]
    time: _timestamp_pb2.Timestamp
    catching_up: bool
    def __init__(self, time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., catching_up: bool = ...) -> None: ...

class DiagnoseRequest(_message.Message):
    __slots__ = ("deep", "resume_token")
    DEEP_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    deep: bool
    resume_token: str
    def __init__(self, deep: bool = ..., resume_token: _Optional[str] = ...) -> None: ...

class DiagnoseResponse(_message.Message):
    __slots__ = ("findings", "resume_token")
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    findings: _containers.RepeatedCompositeFieldContainer[Finding]
    resume_token: str
    def __init__(self, findings: _Optional[_Iterable[_Union[Finding, _Mapping]]] = ..., resume_token: _Optional[str] = ...) -> None: ...

class Finding(_message.Message):
    __slots__ = ("node", "check", "severity", "observed", "advice")
    NODE_FIELD_NUMBER: _ClassVar[int]
    CHECK_FIELD_NUMBER: _ClassVar[int]
    SEVERITY_FIELD_NUMBER: _ClassVar[int]
    OBSERVED_FIELD_NUMBER: _ClassVar[int]
    ADVICE_FIELD_NUMBER: _ClassVar[int]
    node: str
    check: str
    severity: Severity
    observed: str
    advice: str
    def __init__(self, node: _Optional[str] = ..., check: _Optional[str] = ..., severity: _Optional[_Union[Severity, str]] = ..., observed: _Optional[str] = ..., advice: _Optional[str] = ...) -> None: ...

class ApplyOutboxRequest(_message.Message):
    __slots__ = ("outbox_id", "epoch", "call_number", "expire_time", "database_time", "rows", "forget")
    OUTBOX_ID_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    CALL_NUMBER_FIELD_NUMBER: _ClassVar[int]
    EXPIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    DATABASE_TIME_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    FORGET_FIELD_NUMBER: _ClassVar[int]
    outbox_id: str
    epoch: int
    call_number: int
    expire_time: _timestamp_pb2.Timestamp
    database_time: _timestamp_pb2.Timestamp
    rows: _containers.RepeatedCompositeFieldContainer[OutboxRow]
    forget: _containers.RepeatedCompositeFieldContainer[RememberedRows]
    def __init__(self, outbox_id: _Optional[str] = ..., epoch: _Optional[int] = ..., call_number: _Optional[int] = ..., expire_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., database_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., rows: _Optional[_Iterable[_Union[OutboxRow, _Mapping]]] = ..., forget: _Optional[_Iterable[_Union[RememberedRows, _Mapping]]] = ...) -> None: ...

class OutboxKey(_message.Message):
    __slots__ = ("seq", "create_time")
    SEQ_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    seq: int
    create_time: _timestamp_pb2.Timestamp
    def __init__(self, seq: _Optional[int] = ..., create_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class OutboxRow(_message.Message):
    __slots__ = ("key", "schedule", "cancel", "cancel_by_tag", "reschedule", "hold", "resume", "update")
    KEY_FIELD_NUMBER: _ClassVar[int]
    SCHEDULE_FIELD_NUMBER: _ClassVar[int]
    CANCEL_FIELD_NUMBER: _ClassVar[int]
    CANCEL_BY_TAG_FIELD_NUMBER: _ClassVar[int]
    RESCHEDULE_FIELD_NUMBER: _ClassVar[int]
    HOLD_FIELD_NUMBER: _ClassVar[int]
    RESUME_FIELD_NUMBER: _ClassVar[int]
    UPDATE_FIELD_NUMBER: _ClassVar[int]
    key: OutboxKey
    schedule: _delay_queue_pb2.ScheduleRequest
    cancel: _delay_queue_pb2.CancelRequest
    cancel_by_tag: _delay_queue_pb2.CancelByTagRequest
    reschedule: _delay_queue_pb2.RescheduleRequest
    hold: _delay_queue_pb2.HoldRequest
    resume: _delay_queue_pb2.ResumeRequest
    update: _delay_queue_pb2.UpdateRequest
    def __init__(self, key: _Optional[_Union[OutboxKey, _Mapping]] = ..., schedule: _Optional[_Union[_delay_queue_pb2.ScheduleRequest, _Mapping]] = ..., cancel: _Optional[_Union[_delay_queue_pb2.CancelRequest, _Mapping]] = ..., cancel_by_tag: _Optional[_Union[_delay_queue_pb2.CancelByTagRequest, _Mapping]] = ..., reschedule: _Optional[_Union[_delay_queue_pb2.RescheduleRequest, _Mapping]] = ..., hold: _Optional[_Union[_delay_queue_pb2.HoldRequest, _Mapping]] = ..., resume: _Optional[_Union[_delay_queue_pb2.ResumeRequest, _Mapping]] = ..., update: _Optional[_Union[_delay_queue_pb2.UpdateRequest, _Mapping]] = ...) -> None: ...

class RememberedRows(_message.Message):
    __slots__ = ("queue", "partition", "keys")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    PARTITION_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    queue: str
    partition: int
    keys: _containers.RepeatedCompositeFieldContainer[OutboxKey]
    def __init__(self, queue: _Optional[str] = ..., partition: _Optional[int] = ..., keys: _Optional[_Iterable[_Union[OutboxKey, _Mapping]]] = ...) -> None: ...

class ApplyOutboxResponse(_message.Message):
    __slots__ = ("results", "remembered", "late", "time")
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    REMEMBERED_FIELD_NUMBER: _ClassVar[int]
    LATE_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[OutboxResult]
    remembered: _containers.RepeatedCompositeFieldContainer[RememberedRows]
    late: bool
    time: _timestamp_pb2.Timestamp
    def __init__(self, results: _Optional[_Iterable[_Union[OutboxResult, _Mapping]]] = ..., remembered: _Optional[_Iterable[_Union[RememberedRows, _Mapping]]] = ..., late: bool = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class OutboxResult(_message.Message):
    __slots__ = ("refused", "waiting", "resume_token")
    REFUSED_FIELD_NUMBER: _ClassVar[int]
    WAITING_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    refused: _delay_queue_pb2.Error
    waiting: _delay_queue_pb2.Error
    resume_token: str
    def __init__(self, refused: _Optional[_Union[_delay_queue_pb2.Error, _Mapping]] = ..., waiting: _Optional[_Union[_delay_queue_pb2.Error, _Mapping]] = ..., resume_token: _Optional[str] = ...) -> None: ...

class ListAuditEventsRequest(_message.Message):
    __slots__ = ("queue", "page_size", "page_token")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    queue: str
    page_size: int
    page_token: str
    def __init__(self, queue: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListAuditEventsResponse(_message.Message):
    __slots__ = ("events", "next_page_token")
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[AuditEvent]
    next_page_token: str
    def __init__(self, events: _Optional[_Iterable[_Union[AuditEvent, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class AuditEvent(_message.Message):
    __slots__ = ("time", "actor", "address", "method", "queue", "summary")
    TIME_FIELD_NUMBER: _ClassVar[int]
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    time: _timestamp_pb2.Timestamp
    actor: str
    address: str
    method: str
    queue: str
    summary: str
    def __init__(self, time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., actor: _Optional[str] = ..., address: _Optional[str] = ..., method: _Optional[str] = ..., queue: _Optional[str] = ..., summary: _Optional[str] = ...) -> None: ...

class EraseRequest(_message.Message):
    __slots__ = ("tag", "queues", "resume_token")
    TAG_FIELD_NUMBER: _ClassVar[int]
    QUEUES_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    tag: str
    queues: _containers.RepeatedScalarFieldContainer[str]
    resume_token: str
    def __init__(self, tag: _Optional[str] = ..., queues: _Optional[_Iterable[str]] = ..., resume_token: _Optional[str] = ...) -> None: ...

class EraseResponse(_message.Message):
    __slots__ = ("messages", "histories", "schedules", "resume_token", "untagged_until")
    MESSAGES_FIELD_NUMBER: _ClassVar[int]
    HISTORIES_FIELD_NUMBER: _ClassVar[int]
    SCHEDULES_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    UNTAGGED_UNTIL_FIELD_NUMBER: _ClassVar[int]
    messages: int
    histories: int
    schedules: int
    resume_token: str
    untagged_until: _timestamp_pb2.Timestamp
    def __init__(self, messages: _Optional[int] = ..., histories: _Optional[int] = ..., schedules: _Optional[int] = ..., resume_token: _Optional[str] = ..., untagged_until: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...
