package delayq

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "delayq/v1"
)

// Dialect says how a database writes its placeholders.
type Dialect string

// MariaDB counts as MySQL.
const (
	Postgres Dialect = "($1, $2)"
	MySQL    Dialect = "(?, ?)"
)

// Tx is the application's transaction, such as a [*sql.Tx].
type Tx interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// Outbox writes calls to the outbox table, in the application's own transaction. Its methods take the same arguments
// as those of [Client]. They have no results, since a row takes effect after the commit.
type Outbox struct {
	// Dialect is required.
	Dialect Dialect
	// Table is "delayq_outbox" by default.
	Table string
}

var tableName = regexp.MustCompile(`^\w+(\.\w+)?$`)

// Schedule writes a row for [Client.Schedule].
func (o Outbox) Schedule(ctx context.Context, tx Tx, queue string, message NewMessage) error {
	request, err := message.request(queue)
	if err != nil {
		return err
	}
	ctx, end := traceSchedule(ctx, queue, request)
	checks := append(checkMessage(request), checkQueue(queue), checkID(request.Id), checkDue(message.Due))
	err = o.insert(ctx, tx, "Schedule", request, checks...)
	end(err)
	return err
}

// Cancel writes a row for [Client.Cancel].
func (o Outbox) Cancel(ctx context.Context, tx Tx, queue, id string, options ...Option) error {
	request := &pb.CancelRequest{Queue: queue, Id: id, IfUid: collect(options).ifUID}
	return o.insert(ctx, tx, "Cancel", request, checkQueue(queue), checkID(id))
}

// CancelByTag writes a row for [Client.CancelByTag].
func (o Outbox) CancelByTag(ctx context.Context, tx Tx, queues []string, tag string) error {
	checks := []error{checkTags(tag), require(len(queues) > 0, "name at least one queue")}
	for _, pattern := range queues {
		checks = append(checks, checkQueue(strings.ReplaceAll(pattern, "*", "x")))
	}
	return o.insert(ctx, tx, "CancelByTag", &pb.CancelByTagRequest{Queues: queues, Tag: tag}, checks...)
}

// Reschedule writes a row for [Client.Reschedule].
func (o Outbox) Reschedule(ctx context.Context, tx Tx, queue, id string, due Due, options ...Option) error {
	request := rescheduleRequest(queue, id, due, collect(options))
	return o.insert(ctx, tx, "Reschedule", request, checkQueue(queue), checkID(id), checkDue(due))
}

// Update writes a row for [Client.Update].
func (o Outbox) Update(ctx context.Context, tx Tx, queue, id string, change Change, options ...Option) error {
	request, err := change.request(queue, id, collect(options))
	if err != nil {
		return err
	}
	return o.insert(ctx, tx, "Update", request, checkQueue(queue), checkID(id), checkContent(request, request.Headers))
}

// Hold writes a row for [Client.Hold].
func (o Outbox) Hold(ctx context.Context, tx Tx, queue, id string, options ...Option) error {
	request := &pb.HoldRequest{Queue: queue, Id: id, IfUid: collect(options).ifUID}
	return o.insert(ctx, tx, "Hold", request, checkQueue(queue), checkID(id))
}

// Resume writes a row for [Client.Resume].
func (o Outbox) Resume(ctx context.Context, tx Tx, queue, id string, options ...Option) error {
	request := &pb.ResumeRequest{Queue: queue, Id: id, IfUid: collect(options).ifUID}
	return o.insert(ctx, tx, "Resume", request, checkQueue(queue), checkID(id))
}

func (o Outbox) insert(ctx context.Context, tx Tx, method string, request proto.Message, checks ...error) error {
	table := cmp.Or(o.Table, "delayq_outbox")
	_, isPool := tx.(*sql.DB)
	if err := cmp.Or(append(checks,
		require(o.Dialect == Postgres || o.Dialect == MySQL, "set the outbox's Dialect to Postgres or MySQL"),
		require(tableName.MatchString(table), "the table must be NAME or SCHEMA.NAME, of letters, digits and underscores"),
		require(!isPool, "give your transaction, not the pool"),
	)...); err != nil {
		return err
	}
	encoded, err := protojson.Marshal(request)
	if err != nil {
		return invalid("the request cannot be encoded: %v", err)
	}
	statement := "INSERT INTO " + table + " (method, request) VALUES " + string(o.Dialect)
	if _, err := tx.ExecContext(ctx, statement, method, string(encoded)); err != nil {
		return fmt.Errorf("delayq: cannot write to %s: %w", table, err)
	}
	return nil
}
