// Uses the outbox through database/sql. ../test_helpers.py says what it does.
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/lib/pq"

	"delayq"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	address, err := url.Parse(os.Args[1])
	check(err)
	ctx, outbox, source := context.Background(), delayq.Outbox{Dialect: delayq.Postgres}, os.Args[1]+"?sslmode=disable"
	if address.Scheme == "mysql" {
		outbox.Dialect, source = delayq.MySQL, fmt.Sprintf("%s@tcp(%s)%s", address.User, address.Host, address.Path)
	}
	db, err := sql.Open(address.Scheme, source)
	check(err)

	tx, err := db.Begin()
	check(err)
	check(outbox.Schedule(ctx, tx, "q", delayq.NewMessage{
		Due: delayq.At(time.Date(2099, 1, 1, 0, 0, 0, 5e8, time.UTC)), ID: "full", Data: []byte{0, 255},
		Headers: map[string]string{"h": "'\"\\\n%s?é🙂"}, OnConflict: delayq.ConflictReplace,
		Retry: &delayq.RetryPolicy{Delays: []time.Duration{1050 * time.Millisecond}}, Group: "g", Priority: -1,
		Tags: []string{"a", "b"}, Window: &delayq.Window{TimeZone: "UTC", Open: []string{"00:00-24:00"}},
	}))
	for _, id := range []string{"cancelled", "tagged", "moved", "held", "resumed"} {
		message := delayq.NewMessage{Due: delayq.After(time.Hour), ID: id, Tags: []string{id}, JSON: []int{1}}
		check(outbox.Schedule(ctx, tx, "q", message))
	}
	check(outbox.Cancel(ctx, tx, "q", "cancelled"))
	check(outbox.CancelByTag(ctx, tx, []string{"q*"}, "tagged"))
	check(outbox.Reschedule(ctx, tx, "q", "moved", delayq.After(0)))
	check(outbox.Hold(ctx, tx, "q", "held"))
	check(outbox.Hold(ctx, tx, "q", "resumed"))
	check(outbox.Resume(ctx, tx, "q", "resumed"))
	check(outbox.Schedule(ctx, tx, "edited", delayq.NewMessage{
		Due: delayq.After(time.Hour), ID: "e", Text: "old", Headers: map[string]string{"h": "v"},
	}))
	check(outbox.Update(ctx, tx, "edited", "e", delayq.Change{Text: new("new")}))
	for _, text := range []string{"1", "2"} {
		item := delayq.NewMessage{Due: delayq.After(time.Hour), Text: text, Digest: &delayq.Digest{Key: "k", MaxItems: 2}}
		check(outbox.Schedule(ctx, tx, "digested", item))
	}
	check(tx.Commit())

	tx, err = db.Begin()
	check(err)
	check(outbox.Schedule(ctx, tx, "q", delayq.NewMessage{Due: delayq.When("1h"), ID: "rolled back"}))
	for _, err := range []error{
		outbox.Schedule(ctx, tx, "q", delayq.NewMessage{Due: delayq.When("1h"), Priority: 3}),
		outbox.Cancel(ctx, db, "q", "full"),
	} {
		if !errors.Is(err, delayq.ErrInvalidArgument) {
			panic(err)
		}
	}
	check(tx.Rollback())
}
