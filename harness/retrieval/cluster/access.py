"""Where a cluster is and how to sign in to it, from the config and the environment."""

import base64
import os
import re
import ssl
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from harness.config.engine import split_url
from harness.errors import InputError
from harness.progress import warn

LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Access:
    """All that a client needs to reach a cluster."""

    url: str
    """Without credentials, so it may be shown."""
    headers: dict[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)
    tls: ssl.SSLContext | None
    """None where the client's own trusted authorities apply."""

    def scrub(self, text: str) -> str:
        """Words of a server or a library, without any secret that they may quote."""
        for secret in sorted(filter(None, self.secrets), key=len, reverse=True):
            text = text.replace(secret, "***")
        return text


def find_access(url: str | None) -> Access:
    """Complete the config's URL, if it has one, from the environment."""
    try:
        plain, credentials = split_url(url or os.environ.get("HARNESS_URL") or _cloud_url())
    except ValueError as error:
        raise InputError(f"HARNESS_URL: {error}") from None
    scheme, token, secret = _authorization(credentials)
    parts = urlsplit(plain)
    if token and parts.scheme == "http" and parts.hostname not in LOOPBACK:
        warn(f"credentials go to {plain} unencrypted; use https")
    headers = {"authorization": f"{scheme} {token}"} if token else {}
    return Access(plain, headers, (token, secret), _tls() if parts.scheme == "https" else None)


def _cloud_url() -> str:
    from elastic_transport.client_utils import parse_cloud_id

    if not (cloud_id := os.environ.get("HARNESS_CLOUD_ID", "").strip()):
        raise InputError("the cluster has no address. Set `engine.url`, HARNESS_URL or HARNESS_CLOUD_ID.")
    try:
        address = parse_cloud_id(cloud_id).es_address
    except ValueError:
        address = None
    if address is None:
        raise InputError("HARNESS_CLOUD_ID is not a Cloud id. Copy it whole from the deployment's page.")
    return f"https://{address[0]}:{address[1]}"


def _authorization(url_credentials: str) -> tuple[str, str, str]:
    """The scheme and token of the header, and the secret that the token was made from."""
    key = os.environ.get("HARNESS_API_KEY", "").strip()
    user, _, password = map(unquote, url_credentials.partition(":"))
    user = user or os.environ.get("HARNESS_USERNAME", "")
    password = password or os.environ.get("HARNESS_PASSWORD", "")
    if key and password:
        raise InputError("both HARNESS_API_KEY and a password are set. Keep one.")
    if key:
        if not re.fullmatch(r"[!-~]+", key):
            raise InputError("HARNESS_API_KEY has characters that no API key has. Give its encoded form.")
        return "ApiKey", _encoded(key) if ":" in key else key, key
    if bool(user) != bool(password):
        raise InputError(
            "a user needs a password and a password a user. Set HARNESS_USERNAME and HARNESS_PASSWORD."
        )
    return "Basic", _encoded(f"{user}:{password}") if user else "", password


def _encoded(text: str) -> str:
    return base64.b64encode(os.fsencode(text)).decode()


def _tls() -> ssl.SSLContext | None:
    if not (path := os.environ.get("HARNESS_CA_FILE")):
        return None
    try:
        context = ssl.create_default_context(cafile=path)
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(f"HARNESS_CA_FILE: {cause}. Give the path of the CA's certificate.") from None
    # Authorities that Elasticsearch generates may lack an extension that the strict profile demands.
    # The chain and the host name are still verified.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
