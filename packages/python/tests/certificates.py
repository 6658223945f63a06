import subprocess
from typing import NamedTuple


class Pair(NamedTuple):
    cert: str
    key: str


def make_certificate(folder, name, issuer=None, alt_names=None):
    """Writes NAME.crt and NAME.key, good for a day. With no `issuer` it is an authority."""
    pair = Pair(f"{folder}/{name}.crt", f"{folder}/{name}.key")
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command += ["-days", "1", "-subj", f"/CN={name}", "-out", pair.cert, "-keyout", pair.key]
    if issuer:
        command += ["-CA", issuer.cert, "-CAkey", issuer.key, "-addext", "basicConstraints=CA:FALSE"]
    if alt_names:
        command += ["-addext", f"subjectAltName={alt_names}"]
    subprocess.run(command, check=True, capture_output=True)
    return pair
