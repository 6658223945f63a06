import hashlib
import secrets
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Literal, TypedDict

from typing_extensions import Unpack

from reach_mesh._connection.pages import pages
from reach_mesh._core import Core
from reach_mesh._values import options as rules
from reach_mesh._values.arguments import check_arguments, listed, whole_text
from reach_mesh._values.enums import EnumNames
from reach_mesh._values.time import Duration, ms_of, time_if_set, time_of
from reach_mesh._wire import token_pb2 as wire
from reach_mesh._wire.identity_pb2 import IdentityService, WhoAmIRequest
from reach_mesh._wire.token_pb2 import TokenService

TokenState = Literal["active", "expired", "revoked"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Rights:
    """What a token may do. The first five are patterns, over capabilities or topics; the rest name areas."""

    call: list[str]
    serve: list[str]
    publish: list[str]
    subscribe: list[str]
    answer: list[str]
    read: list[str]
    write: list[str]
    admin: list[str]


class CreateTokenOptions(TypedDict, total=False):
    """Its `Rights`, and more."""

    call: Collection[str] | None
    serve: Collection[str] | None
    publish: Collection[str] | None
    subscribe: Collection[str] | None
    answer: Collection[str] | None
    read: Collection[str] | None
    write: Collection[str] | None
    admin: Collection[str] | None
    expires_in: Duration | None
    """By default it does not expire."""
    note: str | None
    """For people: what it is for."""


@dataclass(frozen=True, slots=True, kw_only=True)
class TokenInfo:
    id: str
    namespace: str
    identity: str
    rights: Rights
    note: str | None
    state: TokenState
    created_by: str
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None
    replaced_by: str | None
    """The id of the token that it was rotated to."""


@dataclass(frozen=True, slots=True, kw_only=True)
class IssuedToken(TokenInfo):
    token: str = field(repr=False)
    """The secret itself. The mesh keeps only its hash, so it cannot be shown again."""


@dataclass(frozen=True, slots=True)
class Identity:
    namespace: str
    identity: str
    token_id: str | None
    """`None`, like `rights`, where authentication is off."""
    rights: Rights | None


_states: "EnumNames[TokenState, wire.Token.State.ValueType]" = EnumNames(wire.Token.State)
_RIGHTS = [right.name for right in fields(Rights)]
_RULES = {**dict.fromkeys(_RIGHTS, rules.list_of(whole_text)), "expires_in": rules.duration(0.001), "note": rules.name}
_DEFAULT_GRACE = 60 * 60


async def whoami(core: Core) -> Identity:
    """Who the mesh takes this connection to be, and what it may do."""
    me = await core.connection.unary(IdentityService.who_am_i, WhoAmIRequest())
    rights = _to_rights(me.rights) if me.HasField("rights") else None
    return Identity(me.namespace, me.identity, me.token_id or None, rights)


async def create(core: Core, identity: str, **options: Unpack[CreateTokenOptions]) -> IssuedToken:
    """It can have no right that this connection's own token lacks."""
    rules.name("the identity", identity)
    rules.check_options("tokens.create", options, _RULES)
    given: Any = options
    secret, new = _new_token()
    request = wire.CreateTokenRequest(
        token=new,
        identity=identity,
        rights=wire.Rights(**{right: listed(given.get(right)) for right in _RIGHTS}),
        expires_in_ms=ms_of(options.get("expires_in") or 0),
        note=options.get("note") or "",
    )
    made = await core.connection.unary(TokenService.create_token, request)
    return IssuedToken(**_facts_of(made.token), token=secret)


async def list_tokens(core: Core, *, identity: str | None = None, all: bool = False) -> list[TokenInfo]:
    """By identity. With `all`, also the expired and the revoked."""
    check_arguments("tokens.list", locals(), {"identity": rules.name, "all": rules.flag})
    request = wire.ListTokensRequest(identity=identity or "", include_ended=all)
    listing = pages(core.connection, TokenService.list_tokens, request)
    return [TokenInfo(**_facts_of(token)) async for page in listing for token in page.tokens]


async def revoke(core: Core, id: str) -> TokenInfo:
    """Within seconds no router accepts it, and its open streams end."""
    _check_id(id)
    revoked = await core.connection.unary(TokenService.revoke_token, wire.RevokeTokenRequest(id=id))
    return TokenInfo(**_facts_of(revoked.token))


async def rotate(core: Core, id: str, *, grace: Duration | None = None) -> IssuedToken:
    """Makes a token like it. The old one works for `grace` more, by default an hour."""
    _check_id(id)
    check_arguments("tokens.rotate", locals(), {"grace": rules.duration()})
    secret, successor = _new_token()
    grace_ms = ms_of(_DEFAULT_GRACE if grace is None else grace)
    request = wire.RotateTokenRequest(id=id, successor=successor, grace_ms=grace_ms)
    made = await core.connection.unary(TokenService.rotate_token, request)
    return IssuedToken(**_facts_of(made.token), token=secret)


def _check_id(id: str) -> None:
    """Not as an id, whose message would show a secret that was given in its place."""
    whole_text("the token's id", id)


def _new_token() -> tuple[str, wire.NewToken]:
    """Its id is public. The 256 random bits after it are why a plain hash is enough to store."""
    id = secrets.token_hex(8)
    secret = f"reach_{id}_{secrets.token_urlsafe(32)}"
    return secret, wire.NewToken(id=id, sha256=hashlib.sha256(secret.encode()).digest())


def _to_rights(rights: wire.Rights) -> Rights:
    return Rights(**{right: list(getattr(rights, right)) for right in _RIGHTS})


def _facts_of(token: wire.Token) -> dict[str, Any]:
    return {
        "id": token.id,
        "namespace": token.namespace,
        "identity": token.identity,
        "rights": _to_rights(token.rights),
        "note": token.note or None,
        "state": _states.name_of(token.state, "revoked"),
        "created_by": token.created_by,
        "created_at": time_of(token.created_at_ms),
        "expires_at": time_if_set(token.expires_at_ms),
        "revoked_at": time_if_set(token.revoked_at_ms),
        "replaced_by": token.replaced_by or None,
    }
