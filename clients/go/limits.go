package delayq

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	pb "delayq/v1"
)

// These check a request against the server's limits, for a call whose caller would not hear the server's answer.

var queueName = regexp.MustCompile(`^[\w.:-]{1,128}$`)

func require(condition bool, rule string) error {
	if condition {
		return nil
	}
	return invalid("%s", rule)
}

func checkQueue(queue string) error {
	return require(queueName.MatchString(queue), "a queue's name must be 1 to 128 of A-Z a-z 0-9 . _ : -")
}

func checkID(id string) error {
	return require(id != "" && len(id) <= 256, "an id must be 1 to 256 bytes")
}

func checkTags(tags ...string) error {
	isBad := func(tag string) bool { return tag == "" || len(tag) > 128 }
	return require(len(tags) <= 8 && !slices.ContainsFunc(tags, isBad), "there can be 8 tags, each of 1 to 128 bytes")
}

func checkDue(due Due) error {
	return require(due != Due{} && due.delay.AsDuration() >= 0, "give a due time, or a delay that is not negative")
}

func checkDigest(digest *pb.Digest) error {
	if digest == nil {
		return nil
	}
	return cmp.Or(
		require(digest.Key != "" && len(digest.Key) <= 200, "a digest's key must be 1 to 200 bytes"),
		require(digest.MaxItems <= 1000, "a digest can have at most 1,000 items"))
}

func checkContent(body withBody, headers map[string]string) error {
	size := 0
	for name, value := range headers {
		size += len(name) + len(value)
	}
	return cmp.Or(
		require(len(body.GetData())+len(body.GetText()) <= 1<<20, "a body must be at most 1 MiB"),
		require(len(headers) <= maxHeaders && size <= maxHeaderBytes, "there can be 64 headers, with 16 KiB in all"))
}

func checkMessage(request *pb.ScheduleRequest) []error {
	return []error{
		checkContent(request, request.Headers),
		require(len(request.Group) <= 128 && !strings.Contains(request.Group, "/"), "a group is up to 128 bytes, with no /"),
		require(-2 <= request.Priority && request.Priority <= 2, "a priority must be from -2 to 2"),
		checkTags(request.Tags...),
		checkDigest(request.Digest),
	}
}
