"""Elasticsearch with TLS and passwords, and how credentials are read."""

import base64
import socket

import pytest

from harness.cache import cache_root
from harness.errors import InputError
from harness.retrieval.cluster.access import find_access
from harness.store.result import StoredResult
from tests.cluster.servers import Server, setting
from tests.cluster.shop import MINILM, WORDS, assert_one_error, figures, run_as_process
from tests.support import harness


@pytest.fixture
def password():
    return setting("secure_password")


@pytest.fixture
def secure(password):
    server = Server("elasticsearch", setting("secure"), f"admin:{password}", setting("secure_ca"))
    yield server
    server.clean()


@pytest.fixture
def reader(secure, password):
    return {"HARNESS_USERNAME": "reader", "HARNESS_PASSWORD": password, "HARNESS_CA_FILE": secure.ca}


def assert_hidden(password, processes, *folders):
    files = [path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()]
    outputs = [(process.stdout + process.stderr).encode() for process in processes]
    for secret in (password.encode(), base64.b64encode(f"reader:{password}".encode())):
        assert not any(secret in content for content in [*files, *outputs])


@pytest.mark.parametrize("in_url", [False, True], ids=["environment", "url"])
def test_a_read_only_account_evaluates_an_existing_index(secure, reader, password, shop, tmp_path, in_url):
    config = shop.index_on(secure, knn=MINILM)
    assert "corpus" not in config["datasets"][0]
    if in_url:
        config["engine"]["url"] = secure.url.replace("//", f"//reader:{password}@")
    env = {"HARNESS_CA_FILE": secure.ca} if in_url else reader
    result = tmp_path / "result"

    processes = [
        run_as_process(config, tmp_path, **env),
        harness("export", result),
        harness("verify", result, "--lists-only", **reader),
    ]

    assert [process.returncode for process in processes] == [0, 0, 0], [p.stderr for p in processes]
    assert min(figures(result).values()) > 0
    assert "12 of 12 queries agree" in processes[2].stdout
    assert StoredResult.open(result).documents("shop")["title"][0].as_py() in WORDS
    assert_hidden(password, processes, result, cache_root())


def test_an_account_that_may_write_makes_its_own_index(secure, reader, shop, tmp_path):
    config = shop.config(secure.engine())

    assert_one_error(
        run_as_process(config, tmp_path, **reader), 3, "HTTP 403", "`read` on that index is enough"
    )
    assert run_as_process(config, tmp_path, **reader | {"HARNESS_USERNAME": "admin"}).returncode == 0


def test_a_wrong_password(secure, reader, password, shop, tmp_path):
    process = run_as_process(
        shop.config(secure.engine()), tmp_path, **reader | {"HARNESS_PASSWORD": f"{password}x"}
    )

    assert_one_error(process, 3, "HTTP 401", "HARNESS_PASSWORD")
    assert_hidden(password, [process])


@pytest.mark.parametrize("client", ["elasticsearch", "opensearch"])
def test_an_unknown_certificate(secure, reader, password, shop, tmp_path, client):
    process = run_as_process(
        shop.config(secure.engine(type=client)), tmp_path, **reader | {"HARNESS_CA_FILE": ""}
    )

    assert_one_error(process, 3, "certificate verify failed", "HARNESS_CA_FILE")
    assert_hidden(password, [process])


def test_the_opensearch_client_trusts_the_ca_file_and_sends_the_password(secure, reader, shop, tmp_path):
    config = shop.config(secure.engine(type="opensearch"))

    process = run_as_process(config, tmp_path, **reader | {"HARNESS_USERNAME": "admin"})

    # Only an account that has signed in learns the version, which gives the server away.
    assert_one_error(process, 3, "what answers there is not OpenSearch")


@pytest.mark.parametrize("client", ["elasticsearch", "opensearch"])
def test_a_stopped_server(shop, tmp_path, client):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unanswered.getsockname()[1]}"
        engine = {"type": client, "url": f"https://reader:open/ses@me@{address}"}
        process = run_as_process(shop.config(engine), tmp_path)

    assert_one_error(process, 3, f"https://{address}", "no connection (Connection refused")
    assert_hidden("open/ses", [process])


def test_an_api_key_and_a_cloud_id_come_from_the_environment(monkeypatch):
    monkeypatch.setenv(
        "HARNESS_CLOUD_ID", f"shop:{base64.b64encode(b'cloud.example:9243$es$kibana').decode()}"
    )
    for key in ("id:secret", "aWQ6c2VjcmV0"):
        monkeypatch.setenv("HARNESS_API_KEY", key)
        access = find_access(None)

        assert access.url == "https://es.cloud.example:9243"
        assert access.headers == {"authorization": "ApiKey aWQ6c2VjcmV0"}
        assert key not in repr(access)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"URL": ""}, "has no address"),
        ({"URL": "", "CLOUD_ID": "sesame"}, "not a Cloud id"),
        ({"URL": "reader:sesame@search.example"}, "HARNESS_URL: write the URL as"),
        ({"PASSWORD": "sesame"}, "Set HARNESS_USERNAME"),
        ({"PASSWORD": "sesame", "API_KEY": "key"}, "Keep one"),
        ({"API_KEY": "sesame\r\nhost: other"}, "no API key has"),
        ({"CA_FILE": __file__}, "no PEM certificate"),
        ({"CA_FILE": "absent.pem"}, "No such file"),
    ],
)
def test_bad_variables(monkeypatch, variables, message):
    for name, value in ({"URL": "https://search.example"} | variables).items():
        monkeypatch.setenv(f"HARNESS_{name}", value)

    with pytest.raises(InputError, match=message) as caught:
        find_access(None)

    assert "sesame" not in str(caught.value)
