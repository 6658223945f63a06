package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	"google.golang.org/grpc"

	registryv1 "example.com/reach-go/gen/agentreach/registry/v1"
	routerv1 "example.com/reach-go/gen/agentreach/router/v1"
	"example.com/reach-go/mesh"
)

const retryDelay = 500 * time.Millisecond

// attempt is running, or has a result that no router has yet acknowledged.
type attempt struct {
	held   *routerv1.HeldAttempt
	result *routerv1.Result
	stop   context.CancelFunc
}

// instance is this process as the mesh knows it, through any number of streams.
type instance struct {
	id         string
	card       *registryv1.AgentCard
	handle     handler
	connection *grpc.ClientConn

	// Guards what follows. A stream takes one Send at a time, and a failed one is left for Recv to report.
	mutex    sync.Mutex
	stream   routerv1.AgentService_AttachClient
	attempts map[string]*attempt
}

// serve attaches again after every break, and returns only when the mesh refuses the agent.
func serve(connection *grpc.ClientConn, card *registryv1.AgentCard, handle handler) error {
	in := &instance{id: rand.Text(), card: card, handle: handle, connection: connection, attempts: map[string]*attempt{}}
	for {
		failure := mesh.FailureOf(in.attach())
		if !failure.Retryable {
			return failure
		}
		log.Printf("%v; attaching again", failure)
		time.Sleep(retryDelay)
	}
}

func (in *instance) attach() error {
	ctx, hangUp := context.WithCancel(mesh.As(context.Background(), in.card.Name))
	defer hangUp()
	lease := 15 * time.Second
	silence := time.AfterFunc(lease, hangUp)
	defer silence.Stop()

	stream, err := routerv1.NewAgentServiceClient(in.connection).Attach(ctx)
	if err != nil {
		return err
	}
	in.greet(stream)
	for {
		frame, err := stream.Recv()
		if err != nil {
			return err
		}
		if frame.Welcome != nil {
			lease = time.Duration(frame.Welcome.LeaseMs) * time.Millisecond
			fmt.Println("ready: serving as", in.card.Name)
		}
		silence.Reset(lease)
		in.receive(frame)
	}
}

// greet names the attempts in hand, which keeps them after a break. Sending a result twice is harmless.
func (in *instance) greet(stream routerv1.AgentService_AttachClient) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	frame := &routerv1.AttachRequest{
		Hello:    &routerv1.Hello{ProtocolVersion: 1},
		Instance: &routerv1.Introduction{Id: in.id, Card: in.card, Pid: uint32(os.Getpid())},
	}
	for _, attempt := range in.attempts {
		frame.Instance.Attempts = append(frame.Instance.Attempts, attempt.held)
	}
	in.stream = stream
	stream.Send(frame)
	for _, attempt := range in.attempts {
		if attempt.result != nil {
			stream.Send(&routerv1.AttachRequest{Results: []*routerv1.Result{attempt.result}})
		}
	}
}

func (in *instance) receive(frame *routerv1.AttachResponse) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	for _, abort := range frame.Aborts {
		in.forget(abort.Fence)
	}
	for _, fence := range frame.Settled {
		in.forget(fence)
	}
	answer := &routerv1.AttachRequest{Heartbeat: frame.Heartbeat}
	for _, assignment := range frame.Assignments {
		answer.Accepts = append(answer.Accepts, assignment.Fence)
		ctx, stop := context.WithCancel(mesh.As(context.Background(), in.card.Name))
		held := &routerv1.HeldAttempt{TaskId: assignment.TaskId, Fence: assignment.Fence}
		in.attempts[assignment.Fence] = &attempt{held: held, stop: stop}
		go func() { in.finish(run(ctx, in, assignment)) }()
	}
	if answer.Heartbeat || len(answer.Accepts) > 0 {
		in.stream.Send(answer)
	}
}

func (in *instance) forget(fence string) {
	if attempt := in.attempts[fence]; attempt != nil {
		attempt.stop()
		delete(in.attempts, fence)
	}
}

func (in *instance) finish(result *routerv1.Result) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if attempt := in.attempts[result.Fence]; attempt != nil {
		attempt.result = result
		in.stream.Send(&routerv1.AttachRequest{Results: []*routerv1.Result{result}})
	}
}

// setSuspended frees an attempt's slot, and stops its clocks, while it waits for a child.
func (in *instance) setSuspended(fence string, suspended bool) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if attempt := in.attempts[fence]; attempt != nil {
		attempt.held = &routerv1.HeldAttempt{TaskId: attempt.held.TaskId, Fence: fence, Suspended: suspended}
		in.stream.Send(&routerv1.AttachRequest{Suspensions: []*routerv1.Suspension{{Fence: fence, Suspended: suspended}}})
	}
}
