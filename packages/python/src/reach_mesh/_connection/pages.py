from collections.abc import AsyncGenerator
from typing import Any

from reach_mesh._connection.connection import Connection, Principal
from reach_mesh._wire.pool import Method, Request, Response


async def pages(
    connection: Connection,
    method: Method[Request, Response],
    request: Request,
    *,
    principal: Principal | None = None,
    later_patience: float | None = None,
) -> AsyncGenerator[Response, None]:
    """Every page of a method that has `page_token` and `next_page_token`. The request may be changed between them."""
    asked: Any = request
    patience = None
    while True:
        page: Any = await connection.unary(method, request, principal=principal, patience=patience)
        yield page
        if not page.next_page_token:
            return
        asked.page_token, patience = page.next_page_token, later_patience
