"""Running a transformer over many texts: little padding, and one busy worker per core or GPU."""

import copy
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any

import numpy as np

from harness.ranking import Array
from harness.retrieval.batches import Batches
from harness.threads import cores, in_threads

# Tokens per batch. On a CPU, activations that stay in the core's own cache beat large batches.
CPU_TOKENS = 1024
GPU_TOKENS = 32_768
CPU_TEXTS_PER_CHECKPOINT = 256
GPU_TEXTS_PER_CHECKPOINT = 8192


class Runner:
    """A loaded bi-encoder or cross-encoder."""

    def __init__(self, model: Any, precision: str = "float32") -> None:
        import torch

        self.model = model
        if precision != "float32":
            # Only the transformer is reduced: pooling and normalizing stay in float32.
            model[0].to(getattr(torch, precision))
            model[0].register_forward_hook(_widen)
        self.on_cpu = model.device.type == "cpu"
        if self.on_cpu:
            self._replicas = [model] * cores()
        else:
            others = range(1, torch.cuda.device_count()) if model.device.type == "cuda" else ()
            self._replicas = [model, *(copy.deepcopy(model).to(f"cuda:{gpu}") for gpu in others)]

    def checkpoints(self, rows: Array) -> list[Array]:
        """The rows, in pieces that take some seconds each."""
        step = CPU_TEXTS_PER_CHECKPOINT if self.on_cpu else GPU_TEXTS_PER_CHECKPOINT
        return [rows[start : start + step] for start in range(0, len(rows), step)]

    def run(
        self, inputs: Sequence[Any], output: str, advance: Callable[[int], None], **options: Any
    ) -> tuple[Array, Array]:
        """The model's `output` for each of `inputs`, and which of them its length limit cut."""
        import torch
        from sentence_transformers.util import batch_to_device

        idle: SimpleQueue[Any] = SimpleQueue()
        for replica in self._replicas:
            idle.put(replica)
        task = {"task": options["task"]} if "task" in options else {}

        def forward(batch: tuple[Array, Any]) -> tuple[Array, Array]:
            rows, features = batch
            replica = idle.get()
            try:
                with torch.inference_mode():
                    values = replica(batch_to_device(features, replica.device), **task)[output]
                    return rows, values.float().cpu().numpy()
            finally:
                idle.put(replica)

        batches = Batches(self.model, inputs, **options)
        budget = CPU_TOKENS if self.on_cpu else GPU_TOKENS
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            order, parts = [], []
            for rows, values in in_threads(forward, batches.within(budget), len(self._replicas)):
                order.append(rows)
                parts.append(values)
                advance(len(rows))
        finally:
            torch.set_num_threads(threads)
        return np.concatenate(parts)[np.argsort(np.concatenate(order))], batches.cut


def _widen(_module: Any, _inputs: Any, features: Any) -> None:
    for name in ("token_embeddings", "sentence_embedding"):
        if name in features:
            features[name] = features[name].float()
