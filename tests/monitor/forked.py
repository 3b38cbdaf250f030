"""Real `harness` processes, forked from a server that has already imported the libraries."""

import json
import multiprocessing
import os
import resource
import signal
import sys
import threading
from pathlib import Path

from tests.monitor.invented import WORDS

PATIENCE = 600
"""Seconds after which a process counts as hung."""

SERVER = multiprocessing.get_context("forkserver")
SERVER.set_forkserver_preload(
    ["sentence_transformers", "transformers.models.bert.modeling_bert", "harness.cli", "harness.experiment"]
)


class Job:
    """`harness ARGS` in a folder, with its cache in `cache/` there unless another is given.

    It counts its steps: each batch that it encodes, and each change that it makes to a file. With
    `stop=(step, signal)`, it is sent that signal as it begins that step.
    """

    def __init__(self, folder: Path, *args, cache=None, stop=None, max_bytes=None, barrier=None, name="job"):
        self._log, self._steps = folder / f"{name}.log", folder / f"{name}.steps"
        environment = os.environ | {"HARNESS_CACHE": str(cache or folder / "cache")}
        self._process = SERVER.Process(
            target=_main,
            args=(
                folder,
                list(map(str, args)),
                environment,
                self._log,
                self._steps,
                stop,
                max_bytes,
                barrier,
            ),
        )
        self._process.start()

    def wait(self):
        self.status = _finish(self._process)
        self.log = self._log.read_text(encoding="utf-8")
        self.steps = self._steps.read_text(encoding="utf-8").split()
        self.encoded = sum(int(step.partition(":")[2] or 0) for step in self.steps)
        return self


def build_model(folder: Path):
    """A one-layer BERT with seeded weights."""
    process = SERVER.Process(target=_build_model, args=(folder,))
    process.start()
    assert _finish(process) == 0
    return folder


def _finish(process):
    process.join(PATIENCE)
    if process.is_alive():
        process.kill()
        raise TimeoutError("the process hung")
    return process.exitcode


def _build_model(folder):
    import torch
    import transformers

    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=len(vocabulary), max_position_embeddings=64, **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    tokenizer = transformers.BertTokenizer(vocab={word: row for row, word in enumerate(vocabulary)})
    tokenizer.save_pretrained(folder)


def _main(folder, args, environment, log, steps, stop, max_bytes, barrier):
    from harness.cli import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(output, 1)
    os.dup2(output, 2)
    # A shell starts its background jobs with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    _count_steps(os.open(steps, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), environment["HARNESS_CACHE"], stop)
    if max_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes))
    if barrier:
        barrier.wait(PATIENCE)
    sys.argv = ["harness", *args]
    main()


def _count_steps(file, cache, stop):
    import torch

    lock, count, is_published = threading.Lock(), 0, False

    def step(kind):
        nonlocal count
        with lock:
            os.write(file, f"{kind}\n".encode())
            is_due, count = stop and stop[0] == count, count + 1
        if is_due:
            os.kill(os.getpid(), stop[1])

    def on_batch(module, inputs, output):
        if type(module).__name__ == "Pooling":
            step(f"encode:{len(output['sentence_embedding'])}")

    def on_event(event, details):
        nonlocal is_published
        is_write = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
        if is_write or event in ("os.rename", "os.mkdir", "os.remove", "os.rmdir"):
            path = str(details[0])
            if path.startswith(cache):
                step("cache")
            elif event == "os.rename" and Path(path).is_dir():
                step("publish")
                is_published = True
            elif is_published or ".harness-partial-" in path:
                step("clear" if is_published else "store")

    torch.nn.modules.module.register_module_forward_hook(on_batch)
    sys.addaudithook(on_event)


def whole_results(parent: Path):
    """The visible folders in `parent`, each checked to hold exactly the files that its manifest lists."""
    folders = sorted(path for path in parent.glob("*/") if not path.name.startswith("."))
    for folder in folders:
        listed = json.loads((folder / "manifest.json").read_bytes())["files"]
        assert sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file()) == listed
    return folders


def scores_in(folder: Path):
    """Every figure of a result, as bytes."""
    names = [
        "summary.csv",
        "per_query.parquet",
        "verdict.json",
        *(f"runs/{p.name}" for p in folder.glob("runs/*")),
    ]
    return {name: (folder / name).read_bytes() for name in names}
