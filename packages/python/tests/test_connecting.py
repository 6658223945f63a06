"""Settings, tokens and TLS."""

import codecs
import pickle
import ssl
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import grpc
import pytest
from certificates import make_certificate
from meshes import eventually
from tcp_proxy import TcpProxy

from reach_mesh import Mesh, ReachError, TlsOptions
from reach_mesh._connection.duplex import Duplex


def refusal(*url, **options):
    with pytest.raises(ReachError) as caught:
        Mesh(*url, **options).connect()
    return caught.value


@pytest.mark.parametrize(
    ("options", "variables", "message"),
    [
        ({"url": "http://127.0.0.1:8478"}, {}, "give host:port with no scheme"),
        ({"url": []}, {}, "url names no router"),
        ({}, {"REACH_URL": "me:secret@host:1"}, 'REACH_URL has an "@"'),
        ({}, {"REACH_URL": "host:70000"}, 'REACH_URL "host:70000" is not a router'),
        ({"token": "a secret"}, {}, "the token is not 1 to 512 printable ASCII characters"),
        ({"token": b"secret"}, {}, "must be a string, not of type bytes"),
        ({}, {"REACH_TOKEN_FILE": "secret"}, "REACH_TOKEN_FILE cannot be read (No such file"),
        ({"name_space": "a"}, {}, 'the nearest is "namespace"'),
        ({}, {"REACH_TLS": "maybe"}, 'give "on" or "off"'),
        ({}, {"REACH_TLS_CLIENT_KEY": "secret"}, "and REACH_TLS_CLIENT_CERT is not"),
        ({"tls": {"key": "secret"}}, {}, "must be True, False or TlsOptions"),
        ({"tls": TlsOptions(ca=Path("/no/such.crt"))}, {}, 'tls.ca ("/no/such.crt") cannot be read: No such file'),
        ({"tls": TlsOptions(ca="-----BEGIN PRIVATE KEY-----\nsecret")}, {}, "is cut short"),
        ({"tls": TlsOptions(ca="-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----")}, {}, "damaged"),
        ({"tls": TlsOptions(server_name="router:8478")}, {}, "give no scheme or port"),
    ],
)
def test_a_bad_setting_is_named_and_no_secret_is_shown(options, variables, message, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(ReachError) as caught:
        Mesh(**options)
    assert message in caught.value.message
    assert "secret" not in caught.value.message


def test_a_file_that_is_empty_cut_short_der_or_swapped_is_named_with_its_fault(tmp_path):
    pair = make_certificate(tmp_path, "client")
    cert, key = (Path(path).read_bytes() for path in pair)
    der, wrong = ssl.PEM_cert_to_DER_cert(cert.decode()), tmp_path / "wrong"
    for setting, content, fault in [
        *((setting, b" \n", "is empty; copy it again") for setting in ("ca", "cert", "key")),
        ("ca", cert + cert[:15], "is cut short; copy it again"),
        ("cert", cert[:-40], "is cut short; copy it again"),
        ("key", key[:-40], "is cut short; copy it again"),
        ("cert", der, 'holds no certificate in PEM; if it is DER, convert it with "openssl x509 -inform der"'),
        ("key", der, 'holds no private key in PEM; if it is DER, convert it with "openssl pkey -inform der"'),
        ("cert", key, "holds no certificate in PEM; it holds a private key, so the two may be swapped"),
        ("key", cert, "holds no private key in PEM; it holds a certificate, so the two may be swapped"),
        ("key", key.replace(b"\n", b"\n-", 1), "holds a damaged private key; copy it again"),
    ]:
        wrong.write_bytes(content)
        with pytest.raises(ReachError) as caught:
            Mesh(tls=replace(TlsOptions(cert=pair.cert, key=pair.key), **{setting: wrong}))
        assert caught.value.message.startswith(f"tls.{setting}")
        assert caught.value.message.endswith(f" {fault}")


def test_a_certificate_may_be_big_endian_utf_16(secured):
    ca = codecs.BOM_UTF16_BE + Path(secured.tls.ca).read_text().encode("utf-16-be")
    with Mesh(secured.url, token=secured.admin_token, tls=replace(secured.tls, ca=ca)) as mesh:
        assert mesh.namespace == "default"


def test_a_mesh_says_why_it_cannot_be_pickled():
    with pytest.raises(TypeError, match="make a new one there"):
        pickle.dumps(Mesh())


def test_variables_give_the_token_and_certificates_from_files_as_windows_saves_them(secured, tmp_path, monkeypatch):
    (tmp_path / "token").write_text(f"{secured.admin_token}\r\n", "utf-8-sig")
    (tmp_path / "ca").write_text(Path(secured.tls.ca).read_text(), "utf-16", newline="\r\n")
    monkeypatch.setenv("REACH_URL", secured.url)
    monkeypatch.setenv("REACH_TOKEN_FILE", str(tmp_path / "token"))
    monkeypatch.setenv("REACH_TLS_CA", str(tmp_path / "ca"))
    monkeypatch.setenv("REACH_TLS_SERVER_NAME", "router")
    monkeypatch.setenv("REACH_TLS_CLIENT_CERT", secured.tls.cert)
    monkeypatch.setenv("REACH_TLS_CLIENT_KEY", Path(secured.tls.key).read_text().replace("\n", "\\n"))
    with Mesh() as mesh:
        assert mesh.namespace == "default"
        (tmp_path / "token").write_text("")
        mesh.tasks(limit=1)
        (tmp_path / "token").write_text("another")
        with pytest.raises(ReachError) as caught:
            mesh.tasks(limit=1)
        assert caught.value.reason == "UNAUTHENTICATED"


def test_a_wrong_token_is_the_authentication_error_100_times_out_of_100(secured):
    # With a namespace, the first call is the stream's, whose first write races with the router's refusal.
    options = {"token": "wrong", "tls": secured.tls, "namespace": "default"}
    assert Counter(refusal(secured.url, **options).reason for _ in range(100)) == {"UNAUTHENTICATED": 100}


def test_the_routers_status_is_found_when_a_write_has_hidden_it(secured, monkeypatch):
    """The race of the test above, lost for certain: gRPC reports what it does when a write meets the call's end."""
    explain, opaque = (
        Duplex._explain,
        grpc.aio.AioRpcError(grpc.StatusCode.INTERNAL, (), (), "Internal error from Core"),
    )
    monkeypatch.setattr(Duplex, "_explain", lambda self, _: explain(self, opaque))
    assert refusal(secured.url, token="wrong", tls=secured.tls, namespace="default").reason == "UNAUTHENTICATED"


def test_when_a_token_ends_its_stream_goes_on_with_the_next_or_else_stops_for_that_reason(secured):
    def answer(mesh):
        with pytest.raises(ReachError) as caught:
            mesh.task("no-such-task").result()
        return caught.value.reason

    connect = partial(Mesh, secured.url, tls=secured.tls)
    with connect(token=secured.admin_token) as admin:
        old, new = (admin.tokens.create("rotating", call=["*"]) for _ in range(2))
        current = old.token
        with connect(token=lambda: current) as rotating, connect(token=old.token) as fixed:
            current = new.token
            admin.tokens.revoke(old.id)
            eventually(lambda: answer(fixed) == "UNAUTHENTICATED")
            assert answer(rotating) == "NOT_FOUND"


def test_a_failed_handshake_names_the_setting_to_change(secured, url, tmp_path):
    stranger = make_certificate(tmp_path, "stranger")
    for address, tls, message in [
        (secured.url, False, "if it uses TLS, set REACH_TLS_CA"),
        (secured.url, replace(secured.tls, ca=stranger.cert), "is not trusted here"),
        (secured.url, replace(secured.tls, server_name="other"), "has a certificate for another name"),
        (secured.url, TlsOptions(ca=secured.tls.ca), "set REACH_TLS_CLIENT_CERT"),
        (secured.url, replace(secured.tls, cert=stranger.cert, key=stranger.key), "REACH_TLS_CLIENT_CA signed"),
        (secured.url, replace(secured.tls, key=stranger.key), "the two that were made together"),
        (url, secured.tls, "does not use TLS"),
    ]:
        error = refusal(address, tls=tls, token=secured.admin_token)
        assert (error.reason, message in error.message) == ("UNAVAILABLE", True), f"{error} ({error.cause})"


def test_a_renewed_certificate_is_used_for_the_next_connection(secured, tmp_path):
    files = make_certificate(tmp_path, "stranger")
    mesh = Mesh(secured.url, token=secured.admin_token, tls=replace(secured.tls, cert=files.cert, key=files.key))
    with pytest.raises(ReachError):
        mesh.connect()
    Path(files.cert).write_bytes(Path(secured.tls.cert).read_bytes())
    Path(files.key).write_bytes(Path(secured.tls.key).read_bytes())
    with mesh:
        assert mesh.namespace == "default"


def test_a_router_that_falls_silent_is_left_after_a_lease_by_calls_and_watches(secured):
    options = {"token": secured.admin_token, "tls": secured.tls}
    with TcpProxy(secured.url) as first, Mesh([first.url, secured.url], **options) as mesh:
        mesh.tasks(limit=1)
        first.drops_answers = True
        handle = mesh.task("no-such-task")
        with ThreadPoolExecutor(2) as threads:
            waits = [threads.submit(handle.result), threads.submit(list, handle.watch())]
            assert [wait.exception().reason for wait in waits] == ["NOT_FOUND", "NOT_FOUND"]
