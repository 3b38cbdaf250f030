"""The README and the reference pages, held against the product."""

import json
import re
import shlex
import shutil

import pytest
import yaml
from typer.main import get_command

import harness as api
from harness.cli import app
from harness.config.fusion import Grid
from harness.config.retrievers import TYPES
from harness.config.root import Config, VerdictSpec
from harness.evaluation.metrics import FORMULAS, RANX_METRICS
from harness.fusion.formulas import COMBINERS, NORMALIZERS
from harness.fusion.ranx_methods import RANX_METHODS
from tests.support import ROOT, blocks, harness

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(*pages):
    return "".join((ROOT / page).read_text(encoding="utf-8") for page in pages)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A folder with the sample, and two run files of it."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "harness" / "sample", tmp_path, dirs_exist_ok=True)
    dataset = {"corpus": "products.csv", "queries": "queries.csv", "judgments": "judgments.csv"}
    config = {
        "datasets": [dataset],
        "retrievers": {"bm25": {"type": "bm25"}, "knn": {"type": "bm25", "b": 0}},
    }
    folder = api.run(config).folder
    for name in config["retrievers"]:
        shutil.copy(folder / "runs" / f"judgments.{name}.trec", f"{name}.trec")
    return config


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", text_of(path))
            assert anchor in [re.sub(r"[^\w -]", "", line.lower()).replace(" ", "-") for line in headings]


def test_the_readme_links_each_page_and_ci_runs_its_commands():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in text_of("README.md")] == []
    commands = re.split(r" && |\n", blocks("README.md", "sh")[0].strip())
    assert len(commands) == 4
    assert [line for line in commands if line not in text_of(".ci/run").replace(" --quiet", "")] == []


def test_each_key_name_and_command_is_documented():
    keys = [key for model in (Config, Grid, VerdictSpec, *TYPES.values()) for key in model.model_fields]
    names = [*keys, *FORMULAS, *RANX_METRICS, *NORMALIZERS, *COMBINERS, *RANX_METHODS]
    reference = text_of("docs/config.md", "docs/clusters.md")
    assert [name for name in names if not re.search(rf"[`{{ ]{name}[`:]", reference)] == []
    assert [
        name
        for name in get_command(app).commands
        if not re.search(rf"[` ]{name}[` ]", text_of("docs/commands.md"))
    ] == []


def test_the_config_page_runs(project, lasting_cache, monkeypatch, tmp_path):
    monkeypatch.setenv("HARNESS_CACHE", str(lasting_cache))
    whole, reranking = map(yaml.safe_load, blocks("docs/config.md", "yaml"))
    assert api.run(whole).verdict["datasets"]["shop"]["tuned"]["baseline"]["system"] == "bm25[k1=1.2]"
    assert Config.model_validate(whole | reranking).rerank.top_n == (10, 20)
    (tmp_path / "service.py").write_text(blocks("docs/config.md", "python")[0])
    project["retrievers"]["knn"] = {"type": "python", "function": "service.py:search"}
    assert api.run(project).stored.lists("judgments").runs["knn"].lengths.min() == 2


def test_the_commands_page_runs(project, tmp_path):
    fused, scored = (
        harness(*shlex.split(line)[1:]) for line in blocks("docs/commands.md", "sh")[0].splitlines()
    )
    result = api.load("fused").stored
    assert fused.returncode == 0
    assert json.loads(scored.stdout)["ndcg@10"] == pytest.approx(result.means("judgments")["bm25"])
    named = [f"{path.name}/" if path.is_dir() else path.name for path in result.folder.iterdir()]
    named += [column for column in result.summary.column_names if not re.search("@|weight_", column)]
    assert [name for name in named if f"`{name}`" not in text_of("docs/commands.md")] == []


def test_a_fusion_method_and_a_metric_each_take_one_file(project, tmp_path):
    shutil.copytree(ROOT / "harness", tmp_path / "harness")
    files = ("fusion/formulas.py", "evaluation/metrics.py")
    for file, code in zip(files, blocks("docs/architecture.md", "python"), strict=True):
        (tmp_path / "harness" / file).write_text(text_of(f"harness/{file}") + code, encoding="utf-8")
    additions = {"fusion": {"method": "linear", "normalizer": "by_maximum"}, "metrics": "full_recall@10"}
    (tmp_path / "new.yaml").write_text(json.dumps(project | additions))
    done = harness("run", "new.yaml", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "by_maximum" in done.stdout
    assert 0 < api.load("new").stored.means("judgments")["by_maximum n=100"] < 1


def test_the_tables_are_what_the_sweep_prints(data, lasting_cache, tmp_path):
    variables = {"HARNESS_DATA": data / "beir", "HARNESS_CACHE": lasting_cache}
    done = harness("run", ROOT / "configs" / "sweep.yaml", "--out", tmp_path / "sweep", **variables)
    result = api.load(tmp_path / "sweep").stored
    assert max(map(len, done.stdout.splitlines()[:-1])) <= 80
    assert (result.folder / "report.html").stat().st_size < 10_000_000

    def figures(text, label):
        line = next(line for line in text.splitlines() if line.lstrip("| ").startswith(label))
        return [float(figure) for figure in re.findall(r"0\.\d{4}", line)]

    # Other hardware rounds embeddings otherwise, and a pick may then change.
    for label in (
        "bm25",
        "default RRF",
        "best RRF",
        "best min-max",
        "best L2",
        "rank, held",
        "score, held",
    ):
        assert figures(text_of("README.md"), label) == pytest.approx(figures(done.stdout, label), abs=0.004)
    # The bound that lets the model run in bfloat16 by default.
    assert figures(text_of("README.md"), "knn") == pytest.approx(figures(done.stdout, "knn"), abs=0.002)
    for side in ("rank", "score"):
        wanted = [verdict["tuned"][side]["held_out"] for verdict in result.verdict["datasets"].values()]
        assert figures(text_of("docs/verdict.md"), f"Tuned {side}")[:3] == pytest.approx(wanted, abs=0.004)
