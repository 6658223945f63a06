"""Certificates and keys, read and checked. No message shows any part of a key."""

import codecs
import os
import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import grpc

from reach_mesh._connection.renewal import keeping_last
from reach_mesh._protocol.errors import ReachError, invalid
from reach_mesh._protocol.names import quote

Pem = str | bytes | os.PathLike[str]


@dataclass(frozen=True, slots=True, kw_only=True)
class TlsOptions:
    """Each certificate or key is the PEM itself, or the path of a file, which is read for each new connection."""

    ca: Pem | None = None
    """The authorities to trust, in place of those that gRPC trusts."""
    cert: Pem | None = None
    """This client's certificate, for a mesh that asks for one."""
    key: Pem | None = field(default=None, repr=False)
    server_name: str | None = None
    """The name that the router's certificate must have. By default the host of its address."""


@dataclass(frozen=True, slots=True)
class _Source:
    setting: str
    given: Pem = field(repr=False)

    @property
    def path(self) -> str | None:
        given = self.given
        return None if isinstance(given, bytes) or "-----BEGIN" in os.fspath(given) else os.fspath(given)

    def refusal(self, fault: str) -> ReachError:
        # What is long enough to be a key in base64, given by mistake, is not shown.
        shown = self.path and not re.search("[A-Za-z0-9+]{48}|^.{200}", self.path, re.DOTALL)
        return invalid(f'{self.setting} ("{self.path}") {fault}' if shown else f"{self.setting} {fault}")

    def text(self) -> str:
        try:
            given = self.given if self.path is None else Path(self.path).read_bytes()
        except OSError as error:
            raise self.refusal(f"cannot be read: {error.strerror}; give the path of a PEM file") from None
        # Windows PowerShell saves text as UTF-16, and a variable often has "\n" for its line breaks.
        if isinstance(given, bytes):
            is_utf_16 = given.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            given = given.decode("utf-16" if is_utf_16 else "utf-8-sig", "replace")
        text = "\n".join(line.strip() for line in str(given).replace("\\n", "\n").splitlines())
        if not text.strip():
            raise self.refusal("is empty; copy it again")
        # Whatever is no whole block would be passed over, even the last authority of several.
        if text.count("-----BEGIN") != len(re.findall("-----END [^-]*-----", text)):
            raise self.refusal("is cut short; copy it again")
        return text

    def certificates(self) -> bytes:
        text = self.text()
        blocks = re.findall("-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----", text)
        if "-----BEGIN CERTIFICATE" not in text:
            swapped = "it holds a private key, so the two may be swapped"
            advice = swapped if "PRIVATE KEY" in text else 'if it is DER, convert it with "openssl x509 -inform der"'
            raise self.refusal(f"holds no certificate in PEM; {advice}")
        if len(blocks) < text.count("-----BEGIN CERTIFICATE"):
            raise self.refusal("holds a damaged certificate; copy it again")
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata="\n".join(blocks))
        except (ssl.SSLError, TypeError):
            raise self.refusal("holds a damaged certificate; copy it again") from None
        return "\n".join([*blocks, ""]).encode()

    def key(self) -> bytes:
        text = self.text()
        if "PRIVATE KEY" not in text:
            swapped = "it holds a certificate, so the two may be swapped"
            der = 'if it is DER, convert it with "openssl pkey -inform der"'
            raise self.refusal(f"holds no private key in PEM; {swapped if '-----BEGIN CERTIFICATE' in text else der}")
        if re.search("^(-----BEGIN |Proc-Type: 4,)ENCRYPTED", text, re.MULTILINE):
            raise self.refusal('is locked with a passphrase; remove that with "openssl pkey"')
        block = re.search("-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]+-----END [A-Z ]*PRIVATE KEY-----", text)
        if not block:
            raise self.refusal("holds a damaged private key; copy it again")
        return f"{block[0]}\n".encode()


class ClientTls:
    """How a client checks routers, and what it shows them. It is refused as it is made if its files will not do."""

    def __init__(self, ca: _Source | None, pair: tuple[_Source, _Source] | None, server_name: str | None) -> None:
        if server_name is not None and not re.fullmatch(r"[\w.-]+|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]*", server_name):
            raise invalid(f"the TLS server name {quote(server_name)} is not a host; give no scheme or port")
        self.server_name = server_name
        self.has_certificate = pair is not None
        self._read = keeping_last(
            lambda: (
                ca.certificates() if ca else None,
                pair[0].certificates() if pair else None,
                pair[1].key() if pair else None,
            )
        )

    def credentials(self) -> grpc.ChannelCredentials:
        ca, cert, key = self._read()
        return grpc.ssl_channel_credentials(ca, key, cert)


def tls_from_option(given: object) -> ClientTls | None:
    if given is False:
        return None
    tls = TlsOptions() if given is True else given
    if not isinstance(tls, TlsOptions):
        raise invalid('option "tls" must be True, False or TlsOptions(ca=..., cert=..., key=..., server_name=...)')
    if not isinstance(tls.server_name, str | None):
        raise invalid("tls.server_name must be a string")
    values = {"tls.ca": tls.ca, "tls.cert": tls.cert, "tls.key": tls.key}
    for setting, value in values.items():
        if not isinstance(value, str | bytes | os.PathLike | None):
            raise invalid(f"{setting} must be a file's path, or PEM as a string or bytes")
    return ClientTls(_source(values, "tls.ca"), _pair(values, "tls.cert", "tls.key"), tls.server_name)


_SWITCHES = dict.fromkeys(["on", "true", "yes", "1"], True) | dict.fromkeys(["off", "false", "no", "0"], False)


def tls_from_variables(variables: Mapping[str, str]) -> ClientTls | None:
    served = _pair(variables, "REACH_TLS_CERT", "REACH_TLS_KEY")
    shown = _pair(variables, "REACH_TLS_CLIENT_CERT", "REACH_TLS_CLIENT_KEY") or served
    ca = _source(variables, "REACH_TLS_CA")
    server_name = variables.get("REACH_TLS_SERVER_NAME")
    word = variables.get("REACH_TLS", "on" if ca or shown or server_name else "off").lower()
    if word not in _SWITCHES:
        raise invalid(f'REACH_TLS is {quote(word)}; give "on" or "off"')
    return ClientTls(ca, shown, server_name) if _SWITCHES[word] else None


def _source(values: Mapping[str, Pem | None], setting: str) -> _Source | None:
    given = values.get(setting)
    return None if given is None else _Source(setting, given)


def _pair(values: Mapping[str, Pem | None], cert_setting: str, key_setting: str) -> tuple[_Source, _Source] | None:
    cert, key = _source(values, cert_setting), _source(values, key_setting)
    if cert and key:
        return cert, key
    if cert or key:
        given, missing = (cert_setting, key_setting) if cert else (key_setting, cert_setting)
        raise invalid(f"{given} is set, and {missing} is not; a certificate needs its key")
    return None
