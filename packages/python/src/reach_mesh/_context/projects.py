from dataclasses import dataclass
from datetime import datetime

from reach_mesh._connection.pages import pages
from reach_mesh._context.entry import Retention
from reach_mesh._core import Core
from reach_mesh._values import options as rules
from reach_mesh._values.time import time_if_set
from reach_mesh._wire import project_pb2 as wire
from reach_mesh._wire.project_pb2 import ProjectService


@dataclass(frozen=True, slots=True, kw_only=True)
class Project:
    name: str
    entries: dict[Retention, int]
    """How many it has of each retention, without those that are hidden from the reader."""
    counts_capped: bool
    """Each count stops at 100,000, and one of them has."""
    has_board: bool
    closed_at: datetime | None


async def projects(core: Core) -> list[Project]:
    """The projects that are closed, or have entries or a board, by name."""
    connection = core.connection
    listing = pages(connection, ProjectService.list_projects, wire.ListProjectsRequest(), principal=connection.reader())
    return [_to_project(project) async for page in listing for project in page.projects]


async def close_project(core: Core, name: str) -> Project:
    """Ends a project: clean-up removes its entries whose retention is "project", and its board takes no changes."""
    rules.name("the project", name)
    connection, request = core.connection, wire.CloseProjectRequest(name=name)
    answer = await connection.unary(ProjectService.close_project, request, principal=connection.author())
    return _to_project(answer.project)


async def reopen_project(core: Core, name: str) -> Project:
    """Lets a project keep entries again, among them those that clean-up has not yet removed."""
    rules.name("the project", name)
    connection, request = core.connection, wire.ReopenProjectRequest(name=name)
    answer = await connection.unary(ProjectService.reopen_project, request, principal=connection.author())
    return _to_project(answer.project)


def _to_project(project: wire.Project) -> Project:
    return Project(
        name=project.name,
        entries={
            "transient": project.transient_entries,
            "project": project.project_entries,
            "permanent": project.permanent_entries,
        },
        counts_capped=project.counts_capped,
        has_board=project.has_board,
        closed_at=time_if_set(project.closed_at_ms),
    )
