"""Calls capabilities with the official A2A client. Its arguments are the gateway's URL and the bindings to use."""

import asyncio
import json
import os
import sys

import httpx
from a2a.client import ClientConfig, create_client
from a2a.helpers import get_data_parts, get_stream_response_text, new_data_message, new_text_message
from a2a.types import CancelTaskRequest, GetTaskRequest, Role, SendMessageRequest, TaskState


async def converse(http: httpx.AsyncClient, gateway: str, binding: str) -> dict[str, object]:
    async def connect(capability, streaming):
        config = ClientConfig(httpx_client=http, streaming=streaming, supported_protocol_bindings=[binding])
        return await create_client(f"{gateway}/a2a/{capability}", config)

    async def send(client, message):
        return [event async for event in client.send_message(SendMessageRequest(message=message))]

    adder = await connect("math.add", streaming=False)
    [added] = await send(adder, new_data_message({"a": 1, "b": 2}, role=Role.ROLE_USER))

    greeter = await connect("问候", streaming=True)
    asked = await send(greeter, new_text_message("Hello", role=Role.ROLE_USER))
    task_id = asked[0].task.id
    answered = await send(greeter, new_text_message("Ada", task_id=task_id, role=Role.ROLE_USER))

    unwanted = await send(greeter, new_text_message("Bye", role=Role.ROLE_USER))
    ended = [
        await greeter.get_task(GetTaskRequest(id=task_id)),
        await greeter.cancel_task(CancelTaskRequest(id=unwanted[0].task.id)),
    ]
    return {
        "sum": get_data_parts(added.task.artifacts[0].parts),
        "question": get_stream_response_text(asked[-1]),
        "words": [get_stream_response_text(event) for event in answered if event.HasField("artifact_update")],
        "states": [TaskState.Name(task.status.state) for task in ended],
    }


async def main() -> None:
    headers = {"Authorization": f"Bearer {os.environ['REACH_TOKEN']}"}
    # A send lasts as long as its task, and httpx would wait for 5 s.
    async with httpx.AsyncClient(headers=headers, timeout=None) as http:
        print(json.dumps({binding: await converse(http, sys.argv[1], binding) for binding in sys.argv[2:]}))


asyncio.run(main())
