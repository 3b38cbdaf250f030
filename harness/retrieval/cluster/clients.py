"""Each engine's official client behind one function, which sends a request once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import urlsplit

import orjson

from harness.retrieval.cluster.access import Access

CONNECTIONS = 64

type Format = Literal["json", "x-ndjson"]
type Send = Callable[[str, str, bytes | None, Format], tuple[int, Any]]
"""Takes a method, a path with its query string, a body and its format; gives a status and a parsed body."""


@dataclass
class NoAnswer(Exception):
    """The request got no answer that the engine could have given."""

    kind: Literal["tls", "timeout", "connection", "product"]
    detail: str = ""


def encode(value: Any) -> bytes:
    """JSON, in which a float32 array keeps its short digits."""
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


def elasticsearch_client(access: Access, timeout: float) -> Send:
    """Speaks the API of version 8, which servers of versions 8 and 9 both accept."""
    import elasticsearch
    from elastic_transport import SerializationError, TransportError

    class Serializer(elasticsearch.JsonSerializer):
        def json_loads(self, data: bytes) -> Any:
            return orjson.loads(data)

    tls: dict[str, Any] = {"ssl_context": access.tls} if access.tls else {}
    client = elasticsearch.Elasticsearch(
        access.url,
        headers=access.headers,
        request_timeout=timeout,
        max_retries=0,
        connections_per_node=CONNECTIONS,
        serializer=Serializer(),
        **tls,
    )

    def send(method: str, path: str, body: bytes | None, form: Format) -> tuple[int, Any]:
        headers = {"accept": "application/vnd.elasticsearch+json; compatible-with=8"}
        if body is not None:
            headers["content-type"] = f"application/vnd.elasticsearch+{form}; compatible-with=8"
        try:
            response = client.perform_request(method, path, headers=headers, body=body)
        except elasticsearch.UnsupportedProductError, SerializationError:
            raise NoAnswer("product") from None
        except elasticsearch.ApiError as error:
            return error.meta.status, error.body
        except elasticsearch.SSLError as error:
            raise NoAnswer("tls", str(error.message)) from None
        except elasticsearch.ConnectionTimeout:
            raise NoAnswer("timeout") from None
        except TransportError as error:
            raise NoAnswer("connection", str(error.message)) from None
        return response.meta.status, response.body

    return send


def opensearch_client(access: Access, timeout: float) -> Send:
    """The same function for OpenSearch 2 and 3."""
    import opensearchpy

    class Serializer(opensearchpy.JSONSerializer):
        def dumps(self, data: Any) -> Any:
            return data

        def loads(self, s: str) -> Any:
            return orjson.loads(s)

    parts = urlsplit(access.url)
    is_tls = parts.scheme == "https"
    port = parts.port or (443 if is_tls else 80)
    client = opensearchpy.OpenSearch(
        [{"host": parts.hostname, "port": port, "url_prefix": parts.path, "use_ssl": is_tls}],
        headers=access.headers,
        timeout=timeout,
        max_retries=0,
        pool_maxsize=CONNECTIONS,
        serializer=Serializer(),
        **({"ssl_context": access.tls} if access.tls else {"verify_certs": True}),
    )

    def send(method: str, path: str, body: bytes | None, form: Format) -> tuple[int, Any]:
        headers = {"content-type": f"application/{form}"}
        try:
            return 200, client.transport.perform_request(method, path, body=body, headers=headers)
        except opensearchpy.SerializationError, orjson.JSONDecodeError:
            raise NoAnswer("product") from None
        except opensearchpy.SSLError as error:
            raise NoAnswer("tls", str(error.error)) from None
        except opensearchpy.ConnectionTimeout:
            raise NoAnswer("timeout") from None
        except opensearchpy.ConnectionError as error:
            raise NoAnswer("connection", str(error.error)) from None
        except opensearchpy.TransportError as error:
            return int(error.status_code), error.info or error.error

    return send


CLIENTS = {"elasticsearch": elasticsearch_client, "opensearch": opensearch_client}
