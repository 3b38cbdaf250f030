import json
import os
import shutil
import time

import pyarrow as pa
import pytest

from harness.cache import Shelf, key_of

TABLE = pa.table({"number": range(1000)})


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def aged(path, days):
    os.utime(path, (moment := time.time() - days * 86_400, moment))
    return path


def put(shelf, name, days=0):
    shelf.put(key_of(name), TABLE)
    return aged(shelf.folder / f"{key_of(name)}.entry", days)


def test_it_shows_and_prunes_all_that_a_run_caches(root, clean, cli):
    shutil.copytree(clean.cache, root)
    sizes = [path.stat().st_size for path in root.rglob("*.entry")]

    sections = json.loads(cli("cache", "--json").out)["sections"]

    assert {part["section"]: part["entries"] for part in sections} == {
        "embeddings": 5,
        "lists": 2,
        "models": 1,
    }
    assert sum(part["bytes"] for part in sections) == sum(sizes)
    assert f"total 8 {sum(sizes) / 1e6:.1f}" in cli("cache").words
    assert "Entries removed: 8" in cli("cache", "--prune", "--older-than", 0).out
    assert not list(root.rglob("*.entry"))


def test_pruning_keeps_what_was_used_lately(root, cli):
    shelf = Shelf("lists")
    paths = [put(shelf, name, days) for name, days in (("old", 40), ("read", 40), ("new", 20))]
    shelf.get(key_of("read"))

    cli("cache", "--prune")
    assert [path.exists() for path in paths] == [False, True, True]
    cli("cache", "--prune", "--max-mb", 1.5 * paths[1].stat().st_size / 1e6)
    assert [path.exists() for path in paths] == [False, True, False]


def test_pruning_spares_a_running_job(root, cli):
    shelf = Shelf("embeddings", key_of("model"))
    with shelf.locked():
        for name, days in (("abandoned", 1), ("in hand", 0)):
            put(shelf, name, days).rename(shelf.folder / f"{key_of(name)}.partial")

        cli("cache", "--prune", "--max-mb", 0)

        assert {path.name for path in shelf.folder.iterdir()} == {".lock", f"{key_of('in hand')}.partial"}


def test_pruning_touches_no_other_file(root, tmp_path, cli):
    own = put(Shelf("lists"), "own")
    name, content = own.name, own.read_bytes()
    others = {
        root / "thesis.txt": b"mine",
        root / name: content,
        root / "lists" / "shopping.entry": b"",
        root / "lists" / "download.partial": b"",
        root / "lists" / f"{key_of('diary')}.entry": b"Dear diary",
        root / "models" / "mine" / name: content,
        root / "another" / "lists" / name: content,
        tmp_path / "outside" / name: content,
    }
    for path, text in others.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text)
        aged(path, 99)
    (root / "lists" / key_of("link")).symlink_to(tmp_path / "outside")
    (link := root / "models" / name).symlink_to(tmp_path / "outside" / name)

    done = cli("cache", "--prune", "--older-than", 0, "--json")

    assert json.loads(done.out)["removed"] == {"entries": 1, "bytes": len(content)}
    assert (own.exists(), link.is_symlink()) == (False, True)
    assert {path: path.read_bytes() for path in others} == others


def test_nothing_is_removed_or_made_unasked(root, cli):
    assert "total 0" in cli("cache").words
    assert not root.exists()
    path = put(Shelf("lists"), "old", 99)

    assert [cli("cache").status, cli("cache", "--older-than", 1).status] == [0, 2]
    assert path.exists()


def test_an_entry_under_another_key_is_not_trusted(root):
    shelf = Shelf("lists")
    shutil.copy(put(shelf, "one"), shelf.folder / f"{key_of('other')}.entry")

    assert (shelf.get(key_of("one")), shelf.get(key_of("other"))) == (TABLE, None)
