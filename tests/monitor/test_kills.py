"""A run that is killed, runs out of space or meets another loses nothing, and changes no score."""

import random
import shutil
import subprocess
from signal import SIGINT, SIGKILL, SIGTERM

import pytest

from tests.monitor.forked import SERVER, Job, scores_in, whole_results
from tests.monitor.invented import write_texts
from tests.support import need

STATUS = {SIGKILL: -SIGKILL, SIGTERM: 143, SIGINT: 130}
POINTS = ["encode"] * 7 + ["cache"] * 5 + ["store"] * 6 + ["publish", "clear"]
CHECKPOINT = 256


def rerun(folder, clean, **options):
    job = Job(folder, "run", clean.config, **options).wait()
    assert job.status == 0, job.log
    results = whole_results(folder / "results" / "texts")
    assert results
    for result in results:
        assert scores_in(result) == clean.scores
    assert not list(folder.glob("results/texts/.*/"))
    return job


@pytest.mark.parametrize("point", range(len(POINTS)), ids=lambda point: f"{point}-{POINTS[point]}")
def test_a_killed_run_resumes_to_the_same_scores(tmp_path, clean, point):
    kind, signal = POINTS[point], list(STATUS)[point % 3]
    steps = [number for number, step in enumerate(clean.job.steps) if step.startswith(kind)]
    step = random.Random(kind).sample(steps, POINTS.count(kind))[point - POINTS.index(kind)]

    killed = Job(tmp_path, "run", clean.config, stop=(step, signal)).wait()

    assert killed.status == STATUS[signal], killed.log
    assert "Traceback" not in killed.log
    assert len(whole_results(tmp_path / "results" / "texts")) == (kind == "clear")
    if signal != SIGKILL and kind != "clear":
        assert not [*tmp_path.glob("results/texts/.*/"), *tmp_path.rglob("*.partial")]
    assert killed.encoded + rerun(tmp_path, clean).encoded <= clean.job.encoded + CHECKPOINT


@pytest.mark.parametrize("signal", [SIGKILL, SIGTERM], ids=lambda signal: signal.name)
def test_a_kill_while_out_is_replaced_keeps_one_whole_result(lists, signal):
    folder, config = lists.folder, lists.config()
    before = scores_in(lists.run("first/out").folder)
    lists.retrieve(spoiled=50)
    shutil.copytree(folder / "first", folder / "rehearsal")
    steps = Job(folder, "run", config, "--out", "rehearsal/out").wait().steps
    after = scores_in(folder / "rehearsal" / "out")
    (folder / "shop.qrels").rename(folder / "kept.qrels")
    first = steps.index("publish")
    assert steps[first : first + 2] == ["publish", "publish"]

    for step, expected in ((first, before), (first + 1, before), (steps.index("clear") + 5, after)):
        shutil.copytree(folder / "first", parent := folder / f"at-{step}")
        shutil.copy(folder / "kept.qrels", folder / "shop.qrels")
        killed = Job(folder, "run", config, "--out", parent / "out", stop=(step, signal)).wait()
        assert killed.status == STATUS[signal]
        assert len(whole_results(parent)) <= 1
        # The next run fails, so whatever is there afterwards was rescued and not made anew.
        (folder / "shop.qrels").write_text("")
        assert Job(folder, "run", config, "--out", parent / "out").wait().status == 2
        assert [scores_in(result) for result in whole_results(parent)] == [expected]
        assert not list(parent.glob(".*"))


@pytest.fixture
def small_disk(tmp_path):
    """Mounts a file system of so many kilobytes at a place, or resizes it."""
    places = []

    def mount(place, kilobytes):
        place.mkdir(exist_ok=True)
        options = f"{'remount,' * (place in places)}size={kilobytes}k"
        done = subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", place], check=False)
        need(done.returncode == 0, "mounting a tmpfs needs root on Linux")
        places.append(place)

    yield mount
    for place in set(places):
        subprocess.run(["umount", place], check=True)


def assert_told_of_space(job):
    assert job.status == 3, job.log
    assert "Traceback" not in job.log
    assert "Free some space" in job.log.splitlines()[-1]


@pytest.mark.parametrize(("part", "kilobytes"), [("cache", 180), ("results", 12), ("results", 400)])
def test_a_full_disk_is_one_error_and_the_rerun_is_exact(tmp_path, clean, small_disk, part, kilobytes):
    small_disk(tmp_path / part, kilobytes)

    job = Job(tmp_path, "run", clean.config).wait()

    assert_told_of_space(job)
    assert str(tmp_path / part) in job.log.splitlines()[-1]
    assert not [*tmp_path.glob("results/texts/*"), *tmp_path.rglob("*.partial")]
    small_disk(tmp_path / part, 50_000)
    assert rerun(tmp_path, clean).encoded < clean.job.encoded


def test_a_limit_on_file_size_is_one_error_too(tmp_path, clean):
    assert_told_of_space(Job(tmp_path, "run", clean.config, max_bytes=60_000).wait())
    assert not list(tmp_path.glob("results/texts/*"))
    rerun(tmp_path, clean)


DAMAGE = {
    "truncated": lambda content: content[: len(content) // 2],
    "empty": lambda content: b"",
    "one bit": lambda content: content[:900] + bytes([content[900] ^ 1]) + content[901:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_entry_is_rebuilt(tmp_path, clean, damage):
    shutil.copytree(clean.cache, cache := tmp_path / "cache")
    vectors = max(cache.glob("embeddings/*/*.entry"), key=lambda path: (path.stat().st_size, path.name))
    damaged = {path: path.read_bytes() for path in [vectors, *cache.glob("lists/*.entry")]}
    for path, content in damaged.items():
        path.write_bytes(DAMAGE[damage](content))

    job = rerun(tmp_path, clean)

    assert job.log.count("is damaged; rebuilding it") == len(damaged) == 3
    assert job.encoded == CHECKPOINT
    assert vectors.read_bytes() == damaged[vectors]


@pytest.mark.parametrize(("options", "folders"), [((), 2), (("--out", "results/texts/out"), 1)])
def test_two_runs_at_once_share_a_cache_and_a_results_folder(tmp_path, clean, options, folders):
    barrier = SERVER.Barrier(2)
    started = [Job(tmp_path, "run", clean.config, *options, barrier=barrier, name=name) for name in "ab"]
    jobs = [job.wait() for job in started]

    assert [job.status for job in jobs] == [0, 0], [job.log for job in jobs]
    results = whole_results(tmp_path / "results" / "texts")
    assert [scores_in(result) for result in results] == [clean.scores] * folders
    assert sum(job.encoded for job in jobs) == clean.job.encoded == 1060
    assert not list(tmp_path.glob("results/texts/.*"))


def test_one_percent_more_documents_encodes_only_those(tmp_path, clean):
    shutil.copytree(clean.cache, tmp_path / "cache")

    job = Job(tmp_path, "run", write_texts(tmp_path, clean.model, documents=1010)).wait()

    assert (job.status, job.encoded) == (0, 10)
