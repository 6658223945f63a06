"""`mesh.context`, boards and projects, for both sides."""

from typing_extensions import Unpack

from reach_mesh._connection.current_task import current_task, running_task
from reach_mesh._context import assembly, projects, reader, search, writer
from reach_mesh._context.board import AsyncBoard, Board
from reach_mesh._context.entry import ContextEntry, HiddenEntry
from reach_mesh._context.entry_draft import EntryDraft, EntryOptions
from reach_mesh._context.transfer.methods import AsyncTransferring, Transferring
from reach_mesh._context.walk import AsyncUnreadContent, UnreadContent, walk
from reach_mesh._context.writer import EntryWriter
from reach_mesh._facade import Facade, awaitable, blocking
from reach_mesh._runtime.jobs import loop_home, thread_home
from reach_mesh._runtime.streams import AsyncStream, Stream


class Context(Transferring):
    """The notebook that agents share. Inside a handler it is read and written as that task's agent."""

    get = blocking(reader.get)
    chain = blocking(reader.chain)
    descendants = blocking(reader.descendants)
    erase = blocking(writer.erase)
    search = blocking(search.search)
    assemble = blocking(assembly.assemble)

    def write(self, content: object = None, **options: Unpack[EntryOptions]) -> ContextEntry:
        """Stores an entry, which never changes. A handler that runs again and writes the same gets the same entry."""
        draft = EntryDraft(content, options, thread_home)
        return self._core.run_blocking(lambda: self._core.part(EntryWriter).write(draft))

    def walk(self, id: str, *, down: bool = False, content: bool = True) -> Stream[ContextEntry | HiddenEntry]:
        """The entry's chain, or with `down` it and all that builds on it. Each `content` is an `UnreadContent`."""
        return Stream(self._core, lambda: walk(self._core, id, down, content, UnreadContent))


class AsyncContext(AsyncTransferring):
    """The notebook that agents share. Inside a handler it is read and written as that task's agent."""

    get = awaitable(reader.get)
    chain = awaitable(reader.chain)
    descendants = awaitable(reader.descendants)
    erase = awaitable(writer.erase)
    search = awaitable(search.search)
    assemble = awaitable(assembly.assemble)

    async def write(self, content: object = None, **options: Unpack[EntryOptions]) -> ContextEntry:
        """Stores an entry, which never changes. A handler that runs again and writes the same gets the same entry."""
        draft = EntryDraft(content, options, loop_home)
        entry = await self._core.run_async(lambda: self._core.part(EntryWriter).write(draft))
        if running_task.get() and not draft.detached:
            self._core.run_unawaited(lambda: self._make_newest(entry.id))
        return entry

    def walk(self, id: str, *, down: bool = False, content: bool = True) -> AsyncStream[ContextEntry | HiddenEntry]:
        """The entry's chain, or with `down` it and all that builds on it. Each `content` is an `AsyncUnreadContent`."""
        return AsyncStream(self._core, lambda: walk(self._core, id, down, content, AsyncUnreadContent))

    async def _make_newest(self, id: str) -> None:
        """Of writes side by side, each is the newest as its branch resumes, so that the branch's next child has it."""
        if task := current_task(self._core.connection.namespace):
            task.lineage.newest = id


class Sharing(Facade):
    close_project = blocking(projects.close_project)
    reopen_project = blocking(projects.reopen_project)
    projects = blocking(projects.projects)

    @property
    def context(self) -> Context:
        return Context(self._core)

    def board(self, project: str) -> Board:
        """A project's blackboard, which is there as soon as it is named."""
        return Board(self._core, project)


class AsyncSharing(Facade):
    close_project = awaitable(projects.close_project)
    reopen_project = awaitable(projects.reopen_project)
    projects = awaitable(projects.projects)

    @property
    def context(self) -> AsyncContext:
        return AsyncContext(self._core)

    def board(self, project: str) -> AsyncBoard:
        """A project's blackboard, which is there as soon as it is named."""
        return AsyncBoard(self._core, project)
