// Package mesh is what both programs need beside the generated stubs: a connection, metadata and errors.
package mesh

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	taskv1 "example.com/reach-go/gen/agentreach/task/v1"
)

// Dial connects to the first router of REACH_URL, without TLS.
func Dial() (*grpc.ClientConn, error) {
	address, _, _ := strings.Cut(cmp.Or(os.Getenv("REACH_URL"), "127.0.0.1:8478"), ",")
	return grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
}

// As gives calls their identity, namespace and token.
func As(ctx context.Context, identity string) context.Context {
	pairs := []string{"reach-identity", url.PathEscape(identity)}
	if namespace := os.Getenv("REACH_NAMESPACE"); namespace != "" {
		pairs = append(pairs, "reach-namespace", url.PathEscape(namespace))
	}
	if token := os.Getenv("REACH_TOKEN"); token != "" {
		pairs = append(pairs, "authorization", "Bearer "+token)
	}
	return metadata.AppendToOutgoingContext(ctx, pairs...)
}

// JSON makes an inline payload.
func JSON(text []byte) *taskv1.Payload {
	return &taskv1.Payload{Body: &taskv1.Payload_Json{Json: string(text)}}
}

// Failure is the mesh's own form of an error.
type Failure struct{ *taskv1.Failure }

func (f Failure) Error() string { return fmt.Sprintf("%s: %s", f.Reason, f.Message) }

// FailureOf reads an RPC's error. One with no ErrorInfo is from gRPC itself, so no router answered.
func FailureOf(err error) Failure {
	failed := status.Convert(err)
	for _, detail := range failed.Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			retryable := info.Metadata["retryable"] == "true"
			return Failure{&taskv1.Failure{Reason: info.Reason, Message: failed.Message(), Retryable: retryable}}
		}
	}
	return Failure{&taskv1.Failure{Reason: "UNAVAILABLE", Message: failed.Message(), Retryable: true}}
}
