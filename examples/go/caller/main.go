// A caller on one unary RPC: bin/caller words.count '{"words":["to","be","to"]}'
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	routerv1 "example.com/reach-go/gen/agentreach/router/v1"
	taskv1 "example.com/reach-go/gen/agentreach/task/v1"
	"example.com/reach-go/mesh"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: caller CAPABILITY JSON")
	}
	connection, err := mesh.Dial()
	if err != nil {
		log.Fatal(err)
	}
	defer connection.Close()

	// The task has no id of ours, so giving the call up cancels it.
	ctx, stop := signal.NotifyContext(mesh.As(context.Background(), "go-caller"), os.Interrupt)
	defer stop()
	task := &taskv1.TaskSpec{Capability: os.Args[1], Input: mesh.JSON([]byte(os.Args[2]))}
	response, err := routerv1.NewRouterServiceClient(connection).Call(ctx, &routerv1.CallRequest{Task: task})
	if err != nil {
		log.Fatal(mesh.FailureOf(err))
	}
	if response.Output.GetBlob() != nil {
		log.Fatalf("the output of task %s is too large to be inline, and this caller reads no blobs", response.TaskId)
	}
	fmt.Println(response.Output.GetJson())
}
