package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	contextv1 "example.com/reach-go/gen/agentreach/context/v1"
	routerv1 "example.com/reach-go/gen/agentreach/router/v1"
	taskv1 "example.com/reach-go/gen/agentreach/task/v1"
	"example.com/reach-go/mesh"
)

// A handler's ctx is canceled when its attempt is aborted. An error is retried, unless it is a Failure that says not to.
type handler func(ctx context.Context, task *task) (output any, err error)

// task is one run of a handler, which does one thing at a time.
type task struct {
	*routerv1.Assignment
	instance *instance
	// The entry that a child carries.
	newest string
	// What this run or its children wrote last, for the next entry to build on.
	tips []string
}

func run(ctx context.Context, in *instance, assignment *routerv1.Assignment) *routerv1.Result {
	ctx = metadata.AppendToOutgoingContext(ctx,
		"reach-task", assignment.TaskId, "reach-fence", url.PathEscape(assignment.Fence))
	task := &task{Assignment: assignment, instance: in, newest: assignment.ContextId}
	output, err := in.handle(ctx, task)
	var text []byte
	if err == nil {
		text, err = json.Marshal(output)
	}
	if err == nil {
		result := &routerv1.Result_Output{Output: mesh.JSON(text)}
		return &routerv1.Result{Fence: task.Fence, Result: result, EntryIds: task.tips}
	}
	failure := mesh.Failure{Failure: &taskv1.Failure{Message: err.Error(), Retryable: true}}
	errors.As(err, &failure)
	return &routerv1.Result{Fence: task.Fence, Result: &routerv1.Result_Error{Error: failure.Failure}}
}

func (t *task) readInput(into any) error { return read(t.Input, into) }

// write stores an entry. Under the same key, a later attempt gets the first one's.
func (t *task) write(ctx context.Context, key, summary string, content any) error {
	text, err := json.Marshal(content)
	if err != nil {
		return err
	}
	entry := &contextv1.NewEntry{Key: key, Summary: summary, Content: mesh.JSON(text), ParentIds: t.tips}
	if len(t.tips) == 0 && t.ContextId != "" {
		entry.ParentIds = []string{t.ContextId}
	}
	request := &contextv1.WriteEntriesRequest{Entries: []*contextv1.NewEntry{entry}}
	response, err := contextv1.NewContextServiceClient(t.instance.connection).WriteEntries(ctx, request)
	if err != nil {
		return mesh.FailureOf(err)
	}
	written := response.Results[0]
	if written.Error != nil {
		return mesh.Failure{Failure: written.Error}
	}
	t.newest, t.tips = written.Id, []string{written.Id}
	return nil
}

// call runs a child and gives its output. Under the same key, a later attempt rejoins it.
func (t *task) call(ctx context.Context, key, capability string, input any) (json.RawMessage, error) {
	text, err := json.Marshal(input)
	if err != nil {
		return nil, err
	}
	child := &taskv1.TaskSpec{
		Id:         childID(t.TaskId, key),
		Key:        key,
		Capability: capability,
		Input:      mesh.JSON(text),
		ContextId:  t.newest,
		Parent:     &taskv1.AttemptRef{TaskId: t.TaskId, Fence: t.Fence},
	}
	if t.RequestId != "" {
		child.RequestId = childID(t.RequestId, key)
	}
	router := routerv1.NewRouterServiceClient(t.instance.connection)
	submitted, err := router.Submit(ctx, &routerv1.SubmitRequest{Tasks: []*taskv1.TaskSpec{child}})
	if err != nil {
		return nil, mesh.FailureOf(err)
	}
	if refusal := submitted.Results[0].Error; refusal != nil {
		return nil, mesh.Failure{Failure: refusal}
	}

	t.instance.setSuspended(t.Fence, true)
	defer t.instance.setSuspended(t.Fence, false)
	wait := &routerv1.WaitTaskRequest{Id: child.Id}
	ended, err := router.WaitTask(ctx, wait)
	for status.Code(err) == codes.Unavailable {
		time.Sleep(retryDelay)
		ended, err = router.WaitTask(ctx, wait)
	}
	if err != nil {
		return nil, mesh.FailureOf(err)
	}
	// A retry would only rejoin this child, and meet the same failure.
	if cause := ended.Outcome.Error; cause != nil {
		message := "a child task failed: " + cause.Message
		return nil, mesh.Failure{Failure: &taskv1.Failure{Reason: "HANDLER_FAILED", Message: message, Cause: cause}}
	}
	t.tips = append(t.tips, ended.Outcome.EntryIds...)
	var output json.RawMessage
	err = read(ended.Outcome.Output, &output)
	return output, err
}

func childID(parentID, key string) string {
	id := sha256.Sum256([]byte(parentID + "/" + key))
	id[6] = id[6]&0x0f | 0x80
	id[8] = id[8]&0x3f | 0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16])
}

func read(payload *taskv1.Payload, into any) error {
	if payload.GetBlob() != nil || len(payload.GetAttachments()) > 0 {
		message := "this agent reads no blobs; send it inline JSON with no files"
		return mesh.Failure{Failure: &taskv1.Failure{Reason: "TOO_LARGE", Message: message}}
	}
	if payload.GetJson() == "" {
		return nil
	}
	return json.Unmarshal([]byte(payload.GetJson()), into)
}
