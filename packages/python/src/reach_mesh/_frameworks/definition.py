"""What every adapter's `as_capability` takes, and the capability that it makes of that."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

from reach_mesh._agent.definition import CAPABILITY_RULES, CapabilityDefinition, CapabilityOptions, Handler
from reach_mesh._agent.signature import POSITIONAL
from reach_mesh._protocol.errors import invalid
from reach_mesh._values import options as rules
from reach_mesh._values.usage import Usage


class FrameworkOptions(CapabilityOptions, total=False):
    """With no `input` the capability takes `{"prompt": ...}`, and with no `output` it gives `{"text": ...}`."""

    max_rounds: int | None
    """How many times one attempt may call a model; 20 by default."""
    context_tokens: int | None
    """How much of the task's context goes into the prompt; 4,000 by default, and 0 for none."""
    cost: Callable[[Usage], float] | None
    """The price of one model call, from its tokens."""


_OWN_RULES: rules.Rules = {
    "max_rounds": rules.integer(1, 2**31 - 1),
    "context_tokens": rules.integer(0, 2**31 - 1),
    "cost": rules.callback,
}
_RULES = {option: rule for option, rule in {**CAPABILITY_RULES, **_OWN_RULES}.items() if option != "handler"}


def _one_text(name: str, description: str) -> dict[str, Any]:
    return {"type": "object", "properties": {name: {"type": "string", "description": description}}, "required": [name]}


@dataclass(frozen=True, slots=True)
class Settings:
    max_rounds: int
    context_tokens: int
    cost: Callable[[Usage], float] | None
    has_own_input: bool
    has_own_output: bool


def settings_of(options: FrameworkOptions) -> Settings:
    rules.check_options("as_capability", options, _RULES)
    context_tokens = options.get("context_tokens")
    return Settings(
        max_rounds=options.get("max_rounds") or 20,
        context_tokens=4000 if context_tokens is None else context_tokens,
        cost=options.get("cost"),
        has_own_input=options.get("input") is not None,
        has_own_output=options.get("output") is not None,
    )


def definition_of(handler: Handler, options: FrameworkOptions) -> CapabilityDefinition:
    given = {option: value for option, value in options.items() if option not in _OWN_RULES and value is not None}
    schemas = {"input": _one_text("prompt", "What is asked, in words."), "output": _one_text("text", "The answer.")}
    return cast(CapabilityDefinition, {**schemas, **given, "handler": handler})


def maker_of(agent: Any, kinds: tuple[type, ...], expected: str) -> Callable[[Any], Any]:
    """What gives a task its agent. `agent` is one of `kinds`, or a function of the task or of nothing."""
    if isinstance(agent, kinds):
        return lambda task: agent
    if not callable(agent):
        raise rules.mistyped("the agent of as_capability", agent, expected)
    signature = inspect.signature(agent)
    first = next((it for it in signature.parameters.values() if it.kind in POSITIONAL), None)
    # As for a handler, an optional parameter, such as a model's name, is not for the task.
    takes_task = first is not None and (first.default is first.empty or first.name == "task")
    try:
        signature.bind(*range(takes_task))
    except TypeError as error:
        raise invalid(f"the function of as_capability cannot be called ({error}); it gets only the task") from None
    return lambda task: agent(task) if takes_task else agent()


def checked(made: Any, kinds: tuple[type, ...]) -> Any:
    if not isinstance(made, kinds):
        expected = " or ".join(kind.__name__ for kind in kinds)
        raise rules.mistyped("what the function of as_capability gave", made, f"of type {expected}")
    return made


async def awaited(made: Any) -> Any:
    return await made if inspect.isawaitable(made) else made
