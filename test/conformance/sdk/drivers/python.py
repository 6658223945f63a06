"""The Python SDK's driver: `python python.py async|blocking`. docs/sdk-conformance.md describes its lines."""

import asyncio
import contextvars
import dataclasses
import itertools
import json
import os
import re
import sys
import threading
import traceback
from base64 import b64decode, b64encode
from collections.abc import Mapping
from concurrent.futures import Future
from datetime import datetime, timedelta
from inspect import isawaitable

from reach_mesh import AsyncMesh, AsyncTask, Budget, File, Mesh, PermanentError, ReachError, RetryAfterError, Task

BLOCKING = {"async": False, "blocking": True}[sys.argv[1]]
FACTS = [
    "id",
    "duplicate",
    "attempt",
    "request_id",
    "trace_id",
    "caller",
    "labels",
    "session",
    "ordering_key",
    "sequence",
    "project",
    "context",
]
ERROR_PARTS = ["reason", "message", "retryable", "task_id", "code", "details", "handler_stack"]

numbers = itertools.count(1)
objects = {0: None}
calls = {}
errors, running = {}, {}
writing = threading.Lock()


def send(**message):
    line = json.dumps(encode(message))
    with writing:
        print(line, flush=True)


def snake(name):
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)


def record(source, names):
    fields = {}
    for name in names:
        value = getattr(source, name, None)
        name = re.sub("_(.)", lambda letter: letter[1].upper(), name)
        if isinstance(value, timedelta):
            name, value = f"{name}Ms", value / timedelta(milliseconds=1)
        fields[name] = encode(value)
    return fields


def encode(value):
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    if isinstance(value, Mapping):
        return {key: encode(item) for key, item in value.items()}
    if isinstance(value, bytes):
        return {"$bytes": b64encode(value).decode()}
    if isinstance(value, File):
        return {"$file": b64encode(value.data).decode(), "name": value.name, "mediaType": value.media_type}
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    if isinstance(value, ReachError):
        return {"$error": record(value, [*ERROR_PARTS, *(["cause"] if isinstance(value.cause, ReachError) else [])])}
    if dataclasses.is_dataclass(value):
        return record(value, [field.name for field in dataclasses.fields(value)])
    objects[number := next(numbers)] = value
    return {"$object": number, **record(value, [] if isinstance(value, Mesh | AsyncMesh) else FACTS)}


def decode(value):
    if "$bytes" in value:
        return b64decode(value["$bytes"])
    if "$file" in value:
        return File(b64decode(value["$file"]), value["name"], value["mediaType"])
    if "$object" in value:
        return objects[value["$object"]]
    if "$notJson" in value:
        return set()
    return callback_for(value["$callback"]) if "$callback" in value else value


def callback_for(callback):
    def begin(input, task):
        call, outcome = next(numbers), Future()
        outcome.set_running_or_notify_cancel()
        calls[call] = (contextvars.copy_context(), outcome)
        send(callback=callback, call=call, args=[input, task])
        if isinstance(task, Task | AsyncTask):
            task.on_cancel(lambda reason: send(aborted=call, reason=reason))
        return outcome

    def plain(input=None, task=None):
        return begin(input, task).result()

    async def awaited(input=None, task=None):
        return await asyncio.wrap_future(begin(input, task))

    return plain if BLOCKING else awaited


def thrown(kind, message=None, code=None, details=None, afterMs=0, command=None, **_):
    if kind == "permanent":
        return PermanentError(message, code=code, details=details)
    if kind == "retryAfter":
        return RetryAfterError(afterMs / 1000, message)
    return errors[command] if kind == "again" else RuntimeError(message)


def keywords(options):
    named = {}
    for name, value in options.items():
        if name.endswith("Ms"):
            name, value = name[:-2], value / 1000
        named[snake(name)] = Budget(**value) if name == "budget" else value
    return named


def next_plain(stream):
    event = next(stream, None)
    return {"done": event is None, "value": event}


async def next_awaited(stream):
    event = await anext(stream, None)
    return {"done": event is None, "value": event}


# Where this SDK's signature is not the arguments and then the options.
ADAPTED = {
    "connect": lambda _, url, **options: (Mesh if BLOCKING else AsyncMesh)(url, **options).connect(),
    "serve": lambda mesh, name, **options: mesh.serve(name, drain_on_sigterm=False, **options),
    "submitMany": lambda mesh, items, **options: mesh.submit_many(map(keywords, items), **options),
    "sleep": lambda task, ms, **options: task.sleep(ms / 1000, **options),
    "next": next_plain if BLOCKING else next_awaited,
    "stop": lambda stream: stream.close() if BLOCKING else stream.aclose(),
}


def invoke(on, method, args, options=None, **_):
    target, named = objects[on], keywords(options or {})
    if method in ADAPTED:
        return ADAPTED[method](target, *args, **named)
    for name in method.split("."):
        target = getattr(target, snake(name))
    return target(*args, **named)


def report(command, error):
    id, target = command["id"], objects[command["on"]]
    errors[id] = error
    if isinstance(error, asyncio.CancelledError):
        # This is how an async handler's waits end when its attempt does.
        reason = getattr(target, "cancel_reason", None)
        errors[id] = reason
        return send(id=id, error=reason) if reason else send(id=id, gaveUp=True)
    return send(id=id, error=error) if isinstance(error, ReachError) else send(id=id, fault=traceback.format_exc())


def obey_plain(command):
    try:
        send(id=command["id"], result=invoke(**command))
    except Exception as error:
        report(command, error)


async def obey_awaited(command):
    try:
        result = invoke(**command)
        send(id=command["id"], result=await result if isawaitable(result) else result)
    except (Exception, asyncio.CancelledError) as error:
        report(command, error)


def receive(message):
    if "giveUp" in message:
        running[message["giveUp"]].cancel()
    elif "return" in message:
        calls[message["return"]][1].set_result(message.get("value"))
    elif "throw" in message:
        calls[message["throw"]][1].set_exception(thrown(**message))
    else:
        context = calls[message["in"]][0].copy() if "in" in message else contextvars.Context()
        if BLOCKING:
            threading.Thread(target=context.run, args=(obey_plain, message), daemon=True).start()
        else:
            running[message["id"]] = context.run(asyncio.create_task, obey_awaited(message))


def main():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    # Only Ctrl-C gives up a blocking call.
    send(ready=True, lacks=["giveUp"] if BLOCKING else [])
    for line in sys.stdin.buffer:
        loop.call_soon_threadsafe(receive, json.loads(line, object_hook=decode))
    os._exit(0)


if __name__ == "__main__":
    main()
