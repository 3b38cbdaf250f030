"""The distribution, installed away from the checkout. Its dependencies come from the running environment."""

import subprocess
import sys

import pytest

from tests.support import ROOT, harness, need


def pip(*args):
    command = [sys.executable, "-m", "pip", *map(str, args), "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run(command, check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_starts_a_project_and_runs_it(source, tmp_path, lasting_cache):
    if source == "wheel":
        pip("wheel", ROOT, "--wheel-dir", tmp_path)
        [package] = tmp_path.glob("relevance_harness-*.whl")
    else:
        need((ROOT / ".git").exists(), "this is not a git checkout")
        package = f"git+{ROOT.as_uri()}"
    pip("install", package, "--target", tmp_path / "site")
    variables = {"cwd": tmp_path, "PYTHONPATH": tmp_path / "site", "HARNESS_CACHE": lasting_cache}

    assert harness("init", "shop", **variables).returncode == 0
    done = harness("run", "shop/config.yaml", **variables)
    assert done.returncode == 0, done.stderr
    assert list(tmp_path.glob("results/shop/*/report.html"))
    (tmp_path / "site" / "harness" / "__main__.py").write_text("print('the installed copy')")
    assert harness(**variables).stdout == "the installed copy\n"
