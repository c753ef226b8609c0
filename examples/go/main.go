// Closes orders that are not paid in time.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/local"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "delayq/v1"
)

const queue = "order-timeouts"

func closeOrder(order string) error {
	// UPDATE orders SET status = 'closed' WHERE id = ? AND status = 'unpaid'
	_, err := fmt.Println("closed", order)
	return err
}

// If the answer is lost, the message comes again when its lease ends.
func handle(delayq pb.DelayQueueClient, delivery *pb.Delivery) {
	failure, receipts := closeOrder(delivery.Message.Id), []string{delivery.Receipt}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	var err error
	if failure == nil {
		_, err = delayq.Ack(ctx, &pb.AckRequest{Queue: queue, Receipts: receipts})
	} else {
		_, err = delayq.Nack(ctx, &pb.NackRequest{Queue: queue, Receipts: receipts, Error: failure.Error()})
	}
	if err != nil {
		log.Print(err)
	}
}

// Returns when the stream ends. The server sends at most ten unanswered messages.
func subscribe(delayq pb.DelayQueueClient) error {
	stream, err := delayq.Subscribe(context.Background(), &pb.SubscribeRequest{Queue: queue, Consumer: "go"})
	for err == nil {
		var response *pb.SubscribeResponse
		response, err = stream.Recv()
		for _, delivery := range response.GetDeliveries() {
			go handle(delayq, delivery)
		}
	}
	return err
}

// Places three orders and pays one. The order's id makes a repeat harmless, and is what Cancel needs.
func shop(delayq pb.DelayQueueClient, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	due := &pb.ScheduleRequest_Delay{Delay: durationpb.New(timeout)}
	for _, order := range []string{"order-1", "order-2", "order-3"} {
		must(delayq.Schedule(ctx, &pb.ScheduleRequest{Queue: queue, Id: order, Due: due}))
	}
	fmt.Println("paid order-2:", must(delayq.Cancel(ctx, &pb.CancelRequest{Queue: queue, Id: "order-2"})).Outcome)
}

func main() {
	// These credentials are for a server on this machine. Pings find a dead connection.
	connection := must(grpc.Dial(setting("DELAYQ_SERVER", "127.0.0.1:50051"),
		grpc.WithTransportCredentials(local.NewCredentials()),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 20 * time.Second})))
	delayq := pb.NewDelayQueueClient(connection)
	shop(delayq, time.Duration(must(strconv.Atoi(setting("ORDER_TIMEOUT_SECONDS", "900"))))*time.Second)
	for {
		err := subscribe(delayq)
		switch status.Code(err) {
		case codes.InvalidArgument, codes.Unauthenticated, codes.PermissionDenied:
			log.Fatal(err)
		}
		log.Print("reconnecting: ", err)
		time.Sleep(time.Second)
	}
}

func setting(name, fallback string) string {
	if value, found := os.LookupEnv(name); found {
		return value
	}
	return fallback
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
