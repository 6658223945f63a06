from dataclasses import dataclass

from reach_mesh._wire import task_pb2 as wire


@dataclass(frozen=True, slots=True)
class Usage:
    """What a handler used of a model or another metered service. `cost` is in the one currency of the mesh."""

    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0


def to_usage(usage: wire.Usage) -> Usage:
    return Usage(usage.input_tokens, usage.output_tokens, usage.cost)


def usage_message(usage: Usage) -> wire.Usage:
    return wire.Usage(input_tokens=usage.input_tokens, output_tokens=usage.output_tokens, cost=usage.cost)
