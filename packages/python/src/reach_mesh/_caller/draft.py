"""A task on its way from a user's arguments to a frame."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

from reach_mesh._caller.task_options import TASK_RULES, deliveries, id_of, priorities
from reach_mesh._connection.current_span import span_for
from reach_mesh._connection.current_task import CurrentTask
from reach_mesh._payloads.cargo import Cargo, Shipped, write_payload
from reach_mesh._protocol.errors import invalid
from reach_mesh._protocol.limits import RouterLimits
from reach_mesh._protocol.names import child_id, new_id
from reach_mesh._runtime.jobs import Home, at_home
from reach_mesh._values.budget import Budget, budget_message
from reach_mesh._values.json import JsonText, compact, serialize
from reach_mesh._values.options import Rules, check_options, name
from reach_mesh._values.time import ms_of
from reach_mesh._values.usage import usage_message
from reach_mesh._wire.task_pb2 import TaskSpec

_NO_INPUT = JsonText("")
_FRAMING_BYTES = 32


class Draft:
    """It is made on the user's thread, so that no user's code runs on the SDK's, and nothing can change it afterwards.

    `place` completes it on the SDK's loop, and `load` too if it has `cargo`. Then nothing in it can fail to be encoded.
    """

    __slots__ = (
        "_asked_context_id",
        "_inherits_context",
        "_joins_many",
        "bytes",
        "cargo",
        "detached",
        "id",
        "input",
        "key",
        "on_duplicate",
        "on_stored",
        "ordering_key",
        "parent",
        "spec",
    )

    def __init__(self, capability: str, input: object, options: Mapping[str, Any], rules: Rules = TASK_RULES) -> None:
        name("the capability", capability)
        check_options("a task", options, rules)
        self.input = serialize("the input", input, "INVALID_INPUT")
        self.spec = TaskSpec(capability=capability, trace_context=span_for(options.get("trace_context")))
        for option, value in options.items():
            if value is not None and option in _SETTERS:
                _SETTERS[option](self.spec, value)
        self.key: str | None = options.get("key")
        self.ordering_key: str | None = options.get("ordering_key")
        self.detached = bool(options.get("detached"))
        self.on_duplicate: Callable[[str], object] | None = options.get("on_duplicate")
        self.on_stored: Callable[[str], object] | None = options.get("on_stored")
        self.id = ""
        self.bytes = 0
        """Its size in a frame."""
        self.parent: CurrentTask | None = None
        self.cargo: Cargo | None = None
        """An input that must be uploaded first. Until then the spec has none, and a child with no key has no id."""
        self._inherits_context = "context" not in options
        # Only the entry that was asked for, and not one that is inherited, counts towards a default key.
        self._asked_context_id: str = options.get("context") or ""
        self._joins_many = False

    def call_back_at(self, home: Callable[[], Home]) -> None:
        if self.on_duplicate:
            self.on_duplicate = at_home(home(), self.on_duplicate)
        if self.on_stored:
            self.on_stored = at_home(home(), self.on_stored)

    def join_many(self, batch: str | None, budget: Budget | None) -> None:
        """For an item of `submit_many`, which may have a key though it has no parent."""
        self._joins_many = True
        if batch:
            self.spec.batch.batch = batch
        if budget:
            self.spec.batch.budget.CopyFrom(budget_message(budget))

    def place(self, parent: CurrentTask | None, limits: RouterLimits) -> None:
        spec = self.spec
        written = write_payload("the input", self.input, limits, "INVALID_INPUT")
        self.input = _NO_INPUT
        if isinstance(written, str):
            spec.input.json = written
        else:
            self.cargo = written
        self.parent = parent
        if parent:
            self._adopt(parent, written if isinstance(written, str) else None)
        elif self.key is None or self._joins_many:
            self.id = spec.id = new_id()
            # A child's key is its parent's own business, and its id tells it from the batch's other items.
            if self.key and spec.batch.batch:
                spec.batch.key = self.key
        else:
            advice = 'leave it out, or use "idempotency_key"'
            raise invalid(f'option "key" names a child within its parent, and this task has no parent; {advice}')
        self.bytes = spec.ByteSize() + _FRAMING_BYTES

    def load(self, shipped: Shipped) -> None:
        """Completes one whose cargo is in the hub."""
        self.spec.input.CopyFrom(shipped.payload)
        if self.parent and not self.id:
            self._name_child(self.parent, self._default_key(self.parent, shipped.digest))
        self.bytes = self.spec.ByteSize() + _FRAMING_BYTES
        self.cargo = None

    def _adopt(self, parent: CurrentTask, json: str | None) -> None:
        if ending := parent.ending:
            raise ending
        spec = self.spec
        if self.key is not None:
            self._name_child(parent, self.key)
        elif json is not None:
            self._name_child(parent, self._default_key(parent, json))
        spec.parent.task_id, spec.parent.fence = parent.task_id, parent.fence
        if usage := parent.usage:
            spec.parent_usage.CopyFrom(usage_message(usage))
        if self._inherits_context:
            spec.context_id = parent.context_id

    def _name_child(self, parent: CurrentTask, key: str) -> None:
        self.id = self.spec.id = child_id(parent.task_id, key)
        self.spec.key = key
        # In a tree that is run again, each child asks the outside world under the id that it had the first time.
        if parent.request_id != parent.task_id:
            self.spec.request_id = child_id(parent.request_id, key)

    def _default_key(self, parent: CurrentTask, json: str) -> str:
        """Every SDK makes it alike, so that a parent's next attempt rejoins its children in any language."""
        spec, who = self.spec, self.spec.selector
        target = [spec.capability, who.agent, who.instance, list(who.agent_tags), who.version]
        text = compact([*target, self._asked_context_id, spec.project]) + json
        fingerprint = hashlib.sha256(text.encode()).hexdigest()
        return f"{fingerprint}#{parent.occurrence(fingerprint)}"


_Setter = Callable[[TaskSpec, Any], object]


def _field(field: str, convert: Callable[[Any], object] = lambda value: value) -> _Setter:
    return lambda spec, value: setattr(spec, field, convert(value))


def _selector(field: str) -> _Setter:
    return lambda spec, value: setattr(spec.selector, field, value)


def _set_tags(spec: TaskSpec, tags: Any) -> None:
    # In JavaScript's order, which is that of UTF-16, as they count towards a default key.
    for tag in sorted(set(tags), key=lambda tag: tag.encode("utf-16-be")):
        spec.selector.agent_tags.append(tag)


def _set_allow(spec: TaskSpec, patterns: Any) -> None:
    spec.allow.SetInParent()
    spec.allow.patterns.extend(patterns)


_SETTERS: Mapping[str, _Setter] = {
    **{option: _selector(option) for option in ("agent", "instance", "version")},
    **{option: _field(option) for option in ("idempotency_key", "ordering_key", "on_complete", "webhook", "project")},
    **{option: _field(f"{option}_ms", ms_of) for option in ("delay", "backoff", "timeout", "idle_timeout")},
    "total_timeout": _field("total_timeout_ms", ms_of),
    **{option: _field(option) for option in ("session", "max_attempts")},
    "context": _field("context_id"),
    "priority": _field("priority", priorities.number_of),
    "delivery": _field("delivery", deliveries.number_of),
    "agent_tags": _set_tags,
    "allow": _set_allow,
    "labels": lambda spec, labels: spec.labels.update(labels),
    "budget": lambda spec, budget: spec.budget.CopyFrom(budget_message(budget)),
    "depends_on": lambda spec, tasks: spec.depends_on.extend(dict.fromkeys(map(id_of, tasks))),
}
