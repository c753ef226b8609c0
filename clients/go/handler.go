package delayq

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	pb "delayq/v1"
)

// Handler works on one message. Returning nil acknowledges it. An error or a panic retries it by its policy, unless
// the error wraps one from [RetryAfter], [Postpone] or [GiveUp].
//
// The context ends, with the cause [ErrRevoked], when the message is cancelled, replaced or purged, or its lease is
// lost. The message is then not acknowledged. It does not end when the worker stops.
type Handler func(ctx context.Context, message *Message) error

// ErrRevoked is the cause with which a handler's context ends.
var ErrRevoked = errors.New("delayq: the message was removed, or its lease was lost")

// JSONHandler decodes each body for handle. A body that cannot be decoded is retried, since a newer worker may read it.
// So is a digest, which needs a plain [Handler] that reads [Message.Items].
func JSONHandler[Body any](handle func(ctx context.Context, message *Message, body Body) error) Handler {
	return func(ctx context.Context, message *Message) error {
		var body Body
		if err := message.JSON(&body); err != nil {
			return fmt.Errorf("decoding the body: %w", err)
		}
		return handle(ctx, message, body)
	}
}

// RetryAfter uses an attempt, and tries again after delay instead of the retry policy's wait. The cause may be nil.
func RetryAfter(delay time.Duration, cause error) error {
	return &decision{answer{pb.NackAction_NACK_ACTION_RETRY, true, clamp(delay), ""}, cause}
}

// Postpone delivers the message again after delay, without using an attempt.
func Postpone(delay time.Duration) error {
	return &decision{answer{pb.NackAction_NACK_ACTION_POSTPONE, true, clamp(delay), ""}, nil}
}

// GiveUp makes the message a dead letter at once.
func GiveUp(cause error) error {
	return &decision{answer{action: pb.NackAction_NACK_ACTION_DEAD}, cause}
}

// clamp makes a negative delay, as from a time that has passed, mean now. The server's limit is 100 years.
func clamp(delay time.Duration) time.Duration { return min(max(delay, 0), 36525*24*time.Hour) }

type decision struct {
	answer answer
	cause  error
}

func (d *decision) Unwrap() error { return d.cause }

func (d *decision) Error() string {
	if d.cause == nil {
		return word(d.answer.action, "NACK_ACTION_")
	}
	return d.cause.Error()
}

// answerTo returns the Nack for a handler's error, and whether the handler chose it.
func answerTo(err error) (result answer, isChosen bool) {
	const maxErrorBytes = 2048
	result, isChosen = choose(err)
	if result.action != pb.NackAction_NACK_ACTION_POSTPONE {
		// Sprint survives an Error method that panics.
		text := fmt.Sprint(err)
		result.reason = strings.ToValidUTF8(text[:min(len(text), maxErrorBytes)], "\uFFFD")
	}
	return result, isChosen
}

// choose looks through wrapped errors. Of joined ones, giving up decides first, and postponing only if none has failed.
func choose(err error) (result answer, isChosen bool) {
	switch err := err.(type) {
	case *decision:
		return err.answer, true
	case interface{ Unwrap() error }:
		return choose(err.Unwrap())
	case interface{ Unwrap() []error }:
		for index, part := range err.Unwrap() {
			if other, isOtherChosen := choose(part); index == 0 || precedence(other) < precedence(result) {
				result, isChosen = other, isOtherChosen
			}
		}
		if result != ack {
			return result, isChosen
		}
	}
	return answer{action: pb.NackAction_NACK_ACTION_RETRY}, false
}

func precedence(a answer) int {
	switch {
	case a.action == pb.NackAction_NACK_ACTION_DEAD:
		return 0
	case a.action == pb.NackAction_NACK_ACTION_POSTPONE:
		return 3
	case a.hasDelay:
		return 2
	}
	return 1
}
