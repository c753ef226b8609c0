package delayq

import (
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "delayq/v1"
)

const (
	maxBatch      = 1000
	maxBatchBytes = 4 << 20
)

// entry is one request of a ScheduleBatch. It is encoded by itself, so that one with a wrong value fails alone.
type entry struct {
	encoded    []byte
	repeatable bool
}

func newEntry(request *pb.ScheduleRequest) (entry, error) {
	encoded, err := proto.Marshal(request)
	if err != nil {
		return entry{}, invalid("%v; send bytes as Data", err)
	}
	return entry{encoded, isRepeatable(request)}, nil
}

// isRepeatable says whether sending the request twice has the same effect as sending it once.
func isRepeatable(request *pb.ScheduleRequest) bool {
	return request.OnConflict == pb.OnConflict_ON_CONFLICT_UNSPECIFIED || OnConflict(request.OnConflict) == ConflictKeep
}

// fillBatch returns a request with as many of the first items as fit, and their number. A large one goes alone, so
// that it cannot make the server refuse the others.
func fillBatch[Item any](items []Item, entryOf func(Item) entry) (*pb.ScheduleBatchRequest, int) {
	const requestsField = 1
	var encoded []byte
	count := 0
	for _, item := range items[:min(len(items), maxBatch)] {
		next := entryOf(item).encoded
		if count > 0 && len(encoded)+len(next) > maxBatchBytes {
			break
		}
		encoded = protowire.AppendBytes(protowire.AppendTag(encoded, requestsField, protowire.BytesType), next)
		count++
	}
	request := &pb.ScheduleBatchRequest{}
	request.ProtoReflect().SetUnknown(encoded)
	return request, count
}

// resultAt returns one request's result. The error of the whole batch applies to each of its requests.
func resultAt(batch *pb.ScheduleBatchResponse, err error, index int) (*pb.ScheduleResponse, error) {
	if err != nil {
		return nil, err
	}
	if failure := batch.Results[index].GetError(); failure != nil {
		return nil, &Error{codes.Code(failure.Code), failure.Message}
	}
	return batch.Results[index].GetResponse(), nil
}
