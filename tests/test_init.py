"""`harness init`, and the JSON Schema that it writes."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml
from typer.testing import CliRunner

from harness.cli import app
from harness.config import load_config
from harness.errors import InputError
from harness.project.create import create_project
from tests.data.files import CORPUS, JUDGMENTS, QUERIES, write
from tests.support import ROOT


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    create_project(folder)
    name = re.match(r"# yaml-language-server: \$schema=(\S+)", (folder / "config.yaml").read_text())[1]
    schema = json.loads((folder / name).read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def init(*args):
    return CliRunner().invoke(app, ["init", *map(str, args)], catch_exceptions=False)


def test_the_sample_project_loads_and_can_be_moved():
    result = init("my shop")
    assert "324 documents, 96 queries, 636 judgments" in result.stdout
    assert result.stdout.endswith("Next: harness run 'my shop/config.yaml'\n")
    moved = Path("my shop").rename("elsewhere")
    config = load_config(moved / "config.yaml")
    assert config.name == "my-shop"
    assert config.datasets[0].corpus.read_bytes() == (ROOT / "harness/sample/products.csv").read_bytes()


def test_each_commented_setting_is_valid_once_uncommented(schema):
    init("shop")
    path = Path("shop/config.yaml")
    write("shop/prod.trec", "Q01 Q0 P001 1 1 prod\n")
    path.write_text(re.sub(r"(?m)^( *)# (\w+: (\{|\w+$))", r"\1\2", path.read_text()))
    config = load_config(path)
    assert (config.engine.type, list(config.retrievers)) == ("elasticsearch", ["bm25", "knn", "prod"])
    assert config.datasets[0].labels["Exact"] == 2
    schema.validate(yaml.safe_load(path.read_text()))


def test_a_config_for_the_users_files_whatever_their_names():
    corpus, queries = write("files/#1: all, $new.csv", CORPUS), write("files/no", QUERIES)
    judgments = [write("files/[may].csv", JUDGMENTS), write("2027/007", "q2 0 d3 1\n")]
    result = init(
        "2027", "--corpus", corpus, "--queries", queries, *(f"--judgments={path}" for path in judgments)
    )
    assert "3 documents, 2 queries, 4 judgments" in result.stdout
    [spec] = load_config("2027/config.yaml").datasets
    assert [spec.corpus, spec.queries, *spec.judgments] == [
        p.resolve() for p in (corpus, queries, *judgments)
    ]
    assert str(Path.cwd()) not in Path("2027/config.yaml").read_text()
    assert not Path("2027/data").exists()


def test_files_that_need_a_column_map_still_get_their_config():
    corpus = write("c.csv", CORPUS.replace("id,", "article,"))
    result = init(
        "shop",
        "--corpus",
        corpus,
        "--queries",
        write("q.csv", QUERIES),
        "--judgments",
        write("j.csv", JUDGMENTS),
    )
    assert "columns: {doc_id: NAME}" in result.stderr
    assert load_config("shop/config.yaml").datasets[0].corpus == corpus.resolve()


def test_nothing_is_overwritten():
    mine = write("shop/data/queries.csv", "mine")
    with pytest.raises(InputError, match="nothing was written"):
        init("shop")
    assert mine.read_text() == "mine"
    assert not Path("shop/config.yaml").exists()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["shop", "--corpus", "c.csv"], "--judgments"),
        (["shop", "--corpus", "c.csv", "--judgments", "absent.csv"], "absent.csv is not a file"),
        (["c.csv"], "cannot write"),
    ],
)
def test_bad_arguments(args, message):
    write("c.csv", CORPUS)
    with pytest.raises(InputError, match=message):
        init(*args)
    assert not Path("shop").exists()


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*.yaml")), ids=lambda path: path.name)
def test_the_schema_accepts_the_bundled_configs(schema, path):
    schema.validate(yaml.safe_load(path.read_text(encoding="utf-8")))


@pytest.mark.parametrize(
    "change",
    [
        {"metric": "ndcg@10"},
        {"datasets": [{"judgements": "j.csv"}]},
        {"datasets": [{"judgments": "j.csv", "columns": {"docid": "sku"}}]},
        {"retrievers": {"bm25": {"type": "bm25", "k": 1.2}}},
        {"fusion": [{"method": "rrf", "rank_const": 60}]},
        {"gain": "quadratic"},
    ],
)
def test_the_schema_rejects_a_wrong_key_or_value(schema, change):
    config = {
        "datasets": ["beir/scifact/test"],
        "engine": "embedded",
        "retrievers": {"bm25": {"type": "bm25"}},
    }
    assert schema.is_valid(config | {"target_version": 8.19})
    assert not schema.is_valid(config | change)
