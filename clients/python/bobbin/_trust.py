"""Decides which certificates to trust: a file's, the system's, or the CA whose fingerprint is in a token."""

import base64
import hashlib
import json
import socket
import ssl
import sys

from ._errors import BobbinError


def trusting(ca_file: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise BobbinError(f"cannot read certificates from {ca_file}: {error}") from error


def pin_of(token: str) -> str:
    """Read the claim unverified: a token comes from the cluster's operator, not from the network."""
    try:
        return str(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["ca"]).lower()
    except (LookupError, TypeError, ValueError):
        return ""


def pinned_ca(host: str, port: int, pin: str, timeout: float) -> bytes | None:
    """Return the certificate with this fingerprint, if the server shows it. Nothing is sent, so nothing is verified."""
    anyone = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    anyone.check_hostname, anyone.verify_mode = False, ssl.CERT_NONE
    with socket.create_connection((host, port), timeout) as plain, anyone.wrap_socket(plain) as secure:
        if sys.version_info >= (3, 13):
            chain = secure.get_unverified_chain()
        else:
            shown = secure._sslobj.get_unverified_chain()  # type: ignore[attr-defined]
            chain = [ssl.PEM_cert_to_DER_cert(each.public_bytes()) for each in shown]
    return next((each for each in chain if hashlib.sha256(each).hexdigest() == pin), None)
