from typing import Any

from typing_extensions import Unpack

from reach_mesh._agent.definition import CapabilityDefinition, Handler
from reach_mesh._agent.host import Host
from reach_mesh._payloads.cargo import write_payload
from reach_mesh._payloads.receive import OUTPUT, show_payload
from reach_mesh._protocol.limits import DEFAULT_LIMITS
from reach_mesh._runtime.jobs import loop_home, run_async, run_blocking, thread_home
from reach_mesh._testing.local_run import Failed
from reach_mesh._testing.options import RUN_HANDLER_RULES, RunHandlerOptions
from reach_mesh._testing.rehearsal import Rehearsal
from reach_mesh._values.json import JsonText
from reach_mesh._values.options import check_options


def run_handler(
    handler: Handler | CapabilityDefinition, input: object = None, **options: Unpack[RunHandlerOptions]
) -> Any:
    """Runs a plain or an async handler, or a definition with its schemas, with no mesh.

    It gives the output as JSON gives it back, or raises what the handler raised. Sleeps take no time, and stand-ins
    serve its calls and its questions.
    """
    written = _checked(input, options)
    rehearsal = Rehearsal(handler, options, Host(), thread_home())
    return _output_of(run_blocking(lambda: rehearsal.run(written)), rehearsal)


async def run_handler_async(
    handler: Handler | CapabilityDefinition, input: object = None, **options: Unpack[RunHandlerOptions]
) -> Any:
    """As `run_handler`, with async handlers and stand-ins on the running loop. Cancelling it cancels the task."""
    written = _checked(input, options)
    rehearsal = Rehearsal(handler, options, Host.here(), loop_home())
    return _output_of(await run_async(lambda: rehearsal.run(written)), rehearsal)


def _checked(input: object, options: RunHandlerOptions) -> JsonText:
    check_options("run_handler", options, RUN_HANDLER_RULES)
    written = write_payload("the input", input, DEFAULT_LIMITS, "INVALID_INPUT")
    return JsonText(written) if isinstance(written, str) else written.value


def _output_of(ending: JsonText | Failed, rehearsal: Rehearsal) -> Any:
    if rehearsal.fault is not None:
        raise rehearsal.fault
    if isinstance(ending, Failed):
        raise ending.error
    return show_payload(OUTPUT, ending)
