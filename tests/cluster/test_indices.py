"""The harness touches only its own indices, and reuses only whole ones."""

import json
import signal
import subprocess
import sys
import threading

import pytest

from harness.errors import InputError
from tests.cluster.proxy import DROP, proxied
from tests.cluster.shop import Shop, figures, lists_of, retrieve, run
from tests.support import harness


def uuid_of(server):
    (settings,) = server.call("GET", f"/{server.prefix}*/_settings").values()
    return settings["settings"]["index"]["uuid"]


def remove(config, folder, *options):
    (folder / "config.yaml").write_text(json.dumps(config))
    process = harness("indices", folder / "config.yaml", *options)
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.mark.parametrize("kind", ["index", "alias"])
def test_a_name_that_is_someone_elses_survives(server, shop, tmp_path, kind):
    config = shop.config(server.engine())
    name = retrieve(config)["bm25"].facts["index"]
    server.clean()
    theirs = name if kind == "index" else f"{server.prefix}-theirs"
    server.create(theirs, {} if kind == "index" else {"aliases": {name: {}}}, {"1": {"text": "keep"}})

    with pytest.raises(InputError, match=r"did not make.*engine\.prefix"):
        retrieve(config)
    remove(config, tmp_path, "--remove")

    assert server.call("GET", f"/{name}/_doc/1")["_source"] == {"text": "keep"}


def test_the_command_lists_and_removes_only_what_the_harness_made(server, shop, tmp_path):
    config = shop.config(server.engine())
    name = retrieve(config)["bm25"].facts["index"]
    other = retrieve(shop.config(server.engine(prefix=f"{server.prefix}-other")))["bm25"].facts["index"]
    server.call("PUT", f"/{name}/_clone/{name}-copy")

    assert name in remove(config, tmp_path)
    assert len(server.indices()) == 3
    assert name in remove(config, tmp_path, "--remove")
    assert server.indices() == sorted([f"{name}-copy", other])


def test_an_index_is_reused_until_its_content_differs(server, shop, tmp_path):
    config = shop.config(server.engine())
    name = retrieve(config)["bm25"].facts["index"]
    first = uuid_of(server)

    retrieve(config)
    assert uuid_of(server) == first

    server.call("PUT", f"/{name}/_settings", {"blocks.write": False})
    server.call("PUT", f"/{name}/_doc/D-5?refresh=true", {"doc_id": "D-5", "content": "unheard"})
    assert retrieve(config)["bm25"].run.to_dict()["D-1"] == {}
    assert uuid_of(server) != first

    assert retrieve(Shop(tmp_path, size=241).config(server.engine()))["bm25"].facts["index"] != name


def test_a_run_killed_while_indexing_gives_the_clean_figures_when_rerun(server, tmp_path):
    shop = Shop(tmp_path / "data", size=1200)
    first, indexed = threading.Lock(), threading.Event()

    def pass_one_bulk(request):
        if request.endpoint != "_bulk":
            return None
        if first.acquire(blocking=False):
            request.forward()
            indexed.set()
        return DROP

    with proxied(server, pass_one_bulk) as proxy:
        (tmp_path / "config.yaml").write_text(json.dumps(shop.config(proxy.engine(retries=20))))
        command = [sys.executable, "-m", "harness", "run", "config.yaml", "--out", "killed"]
        with subprocess.Popen(command, cwd=tmp_path) as process:
            while process.poll() is None and not indexed.wait(0.1):
                pass
            process.kill()
    assert process.returncode == -signal.SIGKILL
    (name,) = server.indices()
    server.call("POST", f"/{name}/_refresh")
    assert 0 < server.call("GET", f"/{name}/_count")["count"] < 1200

    rerun = lists_of(shop.config(server.engine()), tmp_path / "rerun")
    server.clean()
    clean = run(shop.config(server.engine()), tmp_path / "clean")

    assert rerun["bm25"] == clean.lists("shop").runs["bm25"].to_dict()
    assert figures(tmp_path / "rerun") == figures(tmp_path / "clean")
