// An agent that counts words, made from the .proto files alone. docs/protocol.md explains what it sends.
package main

import (
	"cmp"
	"context"
	"log"
	"slices"

	registryv1 "example.com/reach-go/gen/agentreach/registry/v1"
	"example.com/reach-go/mesh"
)

var card = &registryv1.AgentCard{
	Name: "go-counter",
	Capabilities: []*registryv1.Capability{{
		Name:        "words.count",
		Description: "Gives the five commonest words or, with `chart`, what chart.draw makes of them.",
		InputSchemaJson: `{"type": "object", "required": ["words"], "properties": {
			"words": {"type": "array", "items": {"type": "string"}}, "chart": {"type": "boolean"}}}`,
	}},
}

type tally struct {
	Word  string `json:"word"`
	Count int    `json:"count"`
}

func countWords(ctx context.Context, task *task) (any, error) {
	var input struct {
		Words []string
		Chart bool
	}
	if err := task.readInput(&input); err != nil {
		return nil, err
	}
	counts := map[string]int{}
	for _, word := range input.Words {
		counts[word]++
	}
	top := []tally{}
	for word, count := range counts {
		top = append(top, tally{word, count})
	}
	slices.SortFunc(top, func(a, b tally) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Word, b.Word)) })
	top = top[:min(len(top), 5)]

	if err := task.write(ctx, "counts", "The commonest words", top); err != nil {
		return nil, err
	}
	if !input.Chart {
		return top, nil
	}
	return task.call(ctx, "chart", "chart.draw", top)
}

func main() {
	log.SetFlags(0)
	connection, err := mesh.Dial()
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(serve(connection, card, countWords))
}
