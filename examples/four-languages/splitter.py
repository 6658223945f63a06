"""The second link, in Python. The third is ../go/agent."""

import re

from pydantic import BaseModel

from reach_mesh import MeshAgent, Task

FILLERS = {"a", "an", "and", "for", "in", "of", "the", "to"}

agent = MeshAgent("python-splitter")


class Text(BaseModel):
    text: str


@agent.capability("text.split")
def split(input: Text, task: Task) -> list[str]:
    """Splits a text into the words that matter, and has them counted and charted."""
    words = [word for word in re.findall(r"\w+", input.text.casefold()) if word not in FILLERS]
    task.mesh.context.write(words, summary=f"{len(words)} words that matter")
    return task.call("words.count", {"words": words, "chart": True})


agent.run(on_ready=lambda _: print("ready", flush=True))
