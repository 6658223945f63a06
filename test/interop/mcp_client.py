"""Calls the mesh with the official MCP client, and an attached MCP server with our SDK. It prints what it saw."""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters, types

from reach_mesh import Mesh, ReachError


async def fill_in(_context, _form):
    return types.ElicitResult(action="accept", content={"answer": "Ann"})


async def use(server, mode):
    told = []

    async def on_progress(_progress, _total, message):
        told.append(message)

    async with Client(server, mode=mode, elicitation_callback=fill_in) as client:
        tools = await client.list_tools()
        added = await client.call_tool("sum__add", {"a": 1, "b": 2})
        refused = await client.call_tool("sum__add", {"a": "one"})
        greeted = await client.call_tool("sum__greet", {}, progress_callback=on_progress)
        entry = await client.read_resource((await client.list_resources()).resources[0].uri)
        return {
            "revision": client.protocol_version,
            "tools": [tool.name for tool in tools.tools],
            "added": added.structured_content,
            "refused": refused.is_error,
            "greeted": greeted.content[0].text,
            "told": told,
            "entry": entry.contents[0].text,
        }


async def use_all(url, command, *args):
    program = StdioServerParameters(command=command, args=list(args))
    return await asyncio.gather(use(url, "auto"), use(url, "legacy"), use(program, "auto"))


def call_attached(url):
    with Mesh(url=url) as mesh:
        image = mesh.call("everything.get-tiny-image", {})[1]
        events = mesh.stream("everything.trigger-long-running-operation", {"duration": 0.4, "steps": 2})
        seen = {
            "echo": mesh.call("everything.echo", {"message": "你好"}),
            "weather": mesh.call("everything.get-structured-content", {"location": "Chicago"}),
            "image": [image.media_type, image.data[1:4].decode()],
            "progress": [event.data for event in events if event.type == "progress"],
        }
        try:
            mesh.call("everything.get-sum", {"a": "one", "b": 2})
        except ReachError as error:
            seen["refused"] = error.reason
        return seen


if __name__ == "__main__":
    mesh_url, *servers = sys.argv[1:]
    print(json.dumps({"clients": asyncio.run(use_all(*servers)), "attached": call_attached(mesh_url)}))
