from collections.abc import Mapping
from functools import partial
from typing import Any

from reach_mesh._agent.host import Host
from reach_mesh._caller.task_options import id_of
from reach_mesh._runtime.jobs import Home, at_home
from reach_mesh._together.options import SHARED, check_poll
from reach_mesh._together.rules import ask_rule
from reach_mesh._values.arguments import listed
from reach_mesh._values.attachments import Attached, pointer_to
from reach_mesh._values.json import JsonText, compact, serialize
from reach_mesh._values.time import seconds_of


class Matter:
    """What is to be gathered or decided. It is made on the user's thread, and nothing can change it afterwards."""

    def __init__(
        self, kind: str, capability: str, input: object, options: Mapping[str, Any], home: Home, host: Host
    ) -> None:
        check_poll(kind, capability, options)
        get = options.get
        self.kind = kind
        self.capability = capability
        self.input = serialize("the input", input, "INVALID_INPUT")
        self.count: int | None = get("count")
        self.quorum: int | None = get("quorum")
        self.deadline = None if get("deadline") is None else seconds_of(options["deadline"])
        self.shared = {option: _copy_of(option, value, home) for option, value in options.items() if option in SHARED}
        """The options of each agent's task."""
        self.rules = [partial(ask_rule, home, host, rule, input) for rule in get("rules") or ()]
        self.choices = listed(get("choices")) or None
        self.arbiter = None if get("arbiter") is None else dict(options["arbiter"])
        self.notes = None if get("notes") is None else serialize("the notes", options["notes"], "INVALID_INPUT")


def _copy_of(option: str, value: Any, home: Home) -> Any:
    if value is None:
        return None
    match option:
        case "on_stored":
            return at_home(home, value)
        case "labels" | "trace_context":
            return dict(value)
        case "depends_on":
            return [id_of(task) for task in value]
        case "agent_tags" | "allow":
            return listed(value)
    return value


def joined(members: Mapping[str, object]) -> JsonText:
    """An object of which some members are written already. Those that are `None` are left out."""
    written = {name: serialize(f"the {name}", it, "INVALID_INPUT") for name, it in members.items() if it is not None}
    return JsonText(
        "{" + ",".join(f"{compact(name)}:{it.text}" for name, it in written.items()) + "}",
        [Attached(pointer_to("", name) + at, value) for name, it in written.items() for at, value in it.attachments],
    )
