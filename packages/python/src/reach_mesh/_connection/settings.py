import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from reach_mesh._connection.renewal import keeping_last
from reach_mesh._connection.tls import ClientTls, TlsOptions, tls_from_option, tls_from_variables
from reach_mesh._protocol.errors import invalid
from reach_mesh._protocol.limits import ANONYMOUS, DEFAULT_ADDRESS, DEFAULT_NAMESPACE
from reach_mesh._protocol.names import check_name, quote
from reach_mesh._values.options import anything, check_options, name, one_or_more, text


class ConnectOptions(TypedDict, total=False):
    token: str | Callable[[], str] | None
    """A function is asked at each call, and must not block. By default `REACH_TOKEN`, or `REACH_TOKEN_FILE`."""
    tls: bool | TlsOptions | None
    """`True` trusts the authorities that gRPC does. By default the `REACH_TLS*` variables decide."""
    namespace: str | None
    """By default `REACH_NAMESPACE`, or else the token's, or else `default`."""
    identity: str | None
    """Who this program is, where authentication is off. By default `REACH_IDENTITY`, or else `anonymous`."""


@dataclass(frozen=True, slots=True)
class Settings:
    addresses: Sequence[str]
    namespace: str
    """Empty for the token's."""
    identity: str
    token: Callable[[], str] | None
    tls: ClientTls | None
    script_task_id: str | None
    """The task for which `reach exec` runs this program, and within whose `allow` it stays."""


# The two that may hold secrets are checked where they are read, by messages that show no value.
_RULES = {"url": one_or_more(text), "token": anything, "tls": anything, "namespace": name, "identity": name}
_ADDRESS = re.compile(r"(?:[\w.-]+|\[[\da-f:.]+\]):(\d{1,5})", re.ASCII | re.IGNORECASE)


def read_settings(url: str | Sequence[str] | None, options: ConnectOptions) -> Settings:
    check_options("a mesh", {"url": url, **options}, _RULES)
    variables = {key: value.strip() for key, value in os.environ.items() if key.startswith("REACH_") and value.strip()}
    if url is None:
        addresses = _addresses_in("REACH_URL", [variables.get("REACH_URL", DEFAULT_ADDRESS)])
    else:
        addresses = _addresses_in("url", [url] if isinstance(url, str) else url)
    token = _token_source(options.get("token"), variables)
    namespace = options.get("namespace") or variables.get("REACH_NAMESPACE")
    if namespace:
        check_name("the namespace", namespace)
    identity = options.get("identity") or variables.get("REACH_IDENTITY", ANONYMOUS)
    check_name("the identity", identity)
    given = options.get("tls")
    tls = tls_from_variables(variables) if given is None else tls_from_option(given)
    namespace = namespace or ("" if token else DEFAULT_NAMESPACE)
    return Settings(addresses, namespace, identity, token, tls, variables.get("REACH_TASK_ID"))


def _addresses_in(source: str, lists: Sequence[str]) -> list[str]:
    addresses = [part.strip() for listed in lists for part in listed.split(",") if part.strip()]
    if not addresses:
        raise invalid(f"{source} names no router; give host:port")
    if any("@" in address for address in addresses):
        # The value is not shown, since what stands before an "@" may be a password.
        raise invalid(f'{source} has an "@"; give a router\'s host:port, with no scheme or user')
    for address in addresses:
        match = _ADDRESS.fullmatch(address)
        if not match or not 1 <= int(match[1]) <= 65_535:
            advice = f"give host:port with no scheme, as in {DEFAULT_ADDRESS}"
            raise invalid(f"{source} {quote(address)} is not a router's address; {advice}")
    return addresses


def _token_source(given: str | Callable[[], str] | None, variables: Mapping[str, str]) -> Callable[[], str] | None:
    if callable(given):
        return keeping_last(lambda: _checked_token('what "token" gave', given()))
    if given is not None:
        token = _checked_token("the token", given)
    elif "REACH_TOKEN" in variables:
        token = _checked_token("REACH_TOKEN", variables["REACH_TOKEN"])
    elif file := variables.get("REACH_TOKEN_FILE"):
        return keeping_last(lambda: _checked_token(f"the file {quote(file)}", _read_token_file(file)))
    else:
        return None
    return lambda: token


def _read_token_file(file: str) -> str:
    try:
        return Path(file).read_text("utf-8-sig", errors="replace")
    except OSError as error:
        # The error quotes the path, which may be a token that was put in the wrong variable.
        advice = "give a file's path there, or the token itself in REACH_TOKEN"
        raise invalid(f"REACH_TOKEN_FILE cannot be read ({error.strerror}); {advice}") from None


def _checked_token(source: str, given: object) -> str:
    """No message shows any part of it."""
    if not isinstance(given, str):
        raise invalid(f"{source} must be a string, not of type {type(given).__name__}")
    token = given.strip()
    if re.fullmatch("[!-~]{1,512}", token):
        return token
    fault = "is not 1 to 512 printable ASCII characters with no space" if token else "is empty"
    raise invalid(f"{source} {fault}; give the token alone")
