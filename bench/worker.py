"""The Python worker's process: `python worker.py async|blocking URL CAPABILITY CONCURRENCY`."""

import sys

from reach_mesh import MeshAgent

style, url, capability, concurrency = sys.argv[1:]


def work(input):
    return {"n": -input["n"], "text": input["text"]}


async def work_async(input):
    return work(input)


handler = {"async": work_async, "blocking": work}[style]
agent = MeshAgent("bench", concurrency=int(concurrency), capabilities={capability: handler})
agent.run(url, on_ready=lambda _: print("ready", flush=True))
