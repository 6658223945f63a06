from dataclasses import dataclass

from reach_mesh._core import Core
from reach_mesh._values import options as rules
from reach_mesh._values.arguments import check_arguments, whole_text
from reach_mesh._wire.assembly_pb2 import AssembleRequest, AssemblyService


@dataclass(frozen=True, slots=True, kw_only=True)
class Assembly:
    """A prompt, and by their ids what became of each entry that the reader may see."""

    text: str
    tokens: int
    encoding: str
    whole: list[str]
    summarized: list[str]
    """Shown by their summaries, or by an excerpt where they have none."""
    erased: list[str]
    left_out: list[str]
    """The first 10,000, from the strongest claim to the weakest."""
    left_out_count: int
    has_hidden_links: bool
    """Whether some entry of the lineage is hidden from the reader."""


async def assemble(
    core: Core, id: str, *, max_tokens: int, query: str | None = None, encoding: str | None = None
) -> Assembly:
    """The entry and its ancestors as text for a model, within `max_tokens` of `encoding`, by default "o200k_base".

    Entries that have the words of `query` claim the budget before nearer ones that do not.
    """
    rules.an_id("the entry's id", id)
    rules.integer(1, 2**32 - 1)('option "max_tokens" of context.assemble', max_tokens)
    check_arguments("context.assemble", locals(), {"query": whole_text, "encoding": whole_text})
    request = AssembleRequest(id=id, max_tokens=max_tokens, query=query or "", encoding=encoding or "")
    made = await core.connection.unary(AssemblyService.assemble, request, principal=core.connection.reader())
    return Assembly(
        text=made.text,
        tokens=made.tokens,
        encoding=made.encoding,
        whole=list(made.whole_ids),
        summarized=list(made.summarized_ids),
        erased=list(made.erased_ids),
        left_out=list(made.left_out_ids),
        left_out_count=made.left_out_count,
        has_hidden_links=made.has_hidden_links,
    )
