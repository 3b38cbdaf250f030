"""The real servers of the tests, reached without the product's own connection."""

import base64
import json
import os
import ssl
import urllib.request
import uuid
from dataclasses import dataclass, field
from urllib.error import HTTPError

from tests.support import need

ENGINES = ("elasticsearch", "opensearch")


def setting(name):
    """A variable that `scripts/servers.sh env` prints."""
    value = os.environ.get(f"HARNESS_TEST_{name.upper()}")
    need(value, f"HARNESS_TEST_{name.upper()} is not set; see scripts/servers.sh")
    return value


@dataclass
class Server:
    """One server, and the prefix of the indices that a test may make on it."""

    type: str
    url: str
    account: str | None = field(default=None, repr=False)
    ca: str | None = None
    prefix: str = field(default_factory=lambda: f"shop{uuid.uuid4().hex[:10]}")

    @property
    def is_opensearch(self):
        return self.type == "opensearch"

    def engine(self, **keys):
        """The `engine` of a config."""
        return (
            {"type": self.type, "url": self.url} | ({} if "index" in keys else {"prefix": self.prefix}) | keys
        )

    def send(self, method, path, content=None, headers=None):
        """The status and the parsed body."""
        headers = {"content-type": "application/json"} | (headers or {})
        if self.account:
            headers["authorization"] = f"Basic {base64.b64encode(self.account.encode()).decode()}"
        tls = (
            urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=self.ca))
            if self.ca
            else None
        )
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), *filter(None, [tls]))
        try:
            response = opener.open(urllib.request.Request(self.url + path, content, headers, method=method))
        except HTTPError as error:
            response = error
        with response:
            return response.status, json.load(response)

    def call(self, method, path, body=None):
        status, answer = self.send(method, path, None if body is None else json.dumps(body).encode())
        assert status < 300, answer
        return answer

    def indices(self):
        return sorted(self.call("GET", f"/{self.prefix}*/_settings"))

    def searches(self):
        """The shard-level searches that the server has counted on the test's indices."""
        return self.call("GET", f"/{self.prefix}*/_stats/search")["_all"]["total"]["search"]["query_total"]

    def create(self, name, definition, documents):
        """Make an index as its owner would, from `{_id: source}`."""
        self.call("PUT", f"/{name}", definition)
        rows = (row for key, source in documents.items() for row in ({"index": {"_id": key}}, source))
        content = "".join(json.dumps(row) + "\n" for row in rows).encode()
        _, answer = self.send("POST", f"/{name}/_bulk?refresh=true", content)
        assert answer["errors"] is False, answer

    def clean(self):
        for name in self.indices():
            self.call("DELETE", f"/{name}")

    def client(self):
        """The official client, as a user makes it."""
        if self.is_opensearch:
            from opensearchpy import OpenSearch

            return OpenSearch(self.url, timeout=120)
        from elasticsearch import Elasticsearch

        return Elasticsearch(self.url, request_timeout=120)


def serve(engine):
    """The body of a fixture that gives a server, and removes the test's indices afterwards."""
    server = Server(engine, setting(engine))
    yield server
    server.clean()
