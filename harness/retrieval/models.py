"""Finding, identifying and loading sentence-transformers models. Only loading imports PyTorch."""

import os
import platform
import shutil
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from harness.cache import Shelf, digest_file, key_of
from harness.errors import EngineError, InputError

type Kind = Literal["SentenceTransformer", "CrossEncoder"]

# Models whose NDCG@10 on SciFact, NFCorpus and ArguAna was measured to stay within 0.002 in bfloat16.
KEEP_FIGURES_IN_BFLOAT16 = {"sentence-transformers/all-MiniLM-L6-v2"}


def revision_of(kind: Kind, name: str, revision: str | None = None) -> str:
    """What identifies a model's files: their digest, or the commit of the downloaded copy."""
    if Path(name).is_dir():
        return _folder_digest(Path(name))
    if commit := _downloaded_commit(name, revision):
        return commit
    load_model(kind, name, revision)
    return _downloaded_commit(name, revision) or revision or "main"


def load_model(kind: Kind, name: str, revision: str | None = None, device: str | None = None) -> Any:
    """The model in float32. A downloaded copy is used as it is, without asking the Hub for a newer one."""
    import sentence_transformers
    import transformers

    transformers.utils.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    model_class = getattr(sentence_transformers, kind)
    options = {"revision": revision, "device": device, "model_kwargs": {"dtype": "float32"}}
    try:
        if not Path(name).is_dir() and _downloaded_commit(name, revision):
            try:
                return model_class(name, local_files_only=True, **options).eval()
            except OSError, ValueError:
                pass  # The download was interrupted; finish it.
        return model_class(name, **options).eval()
    except Exception as error:
        raise _explain(name, error) from error


def resolve_precision(name: str, precision: str) -> str:
    """The type that the model computes in."""
    if precision != "auto":
        return precision
    if name not in KEEP_FIGURES_IN_BFLOAT16:
        return "float32"
    fast = Shelf("hardware").remember(_hardware_key(), _has_fast_bfloat16)
    return "bfloat16" if fast else "float32"


def _explain(name: str, error: BaseException) -> Exception:
    from huggingface_hub.errors import LocalEntryNotFoundError

    reason = (str(error).strip() or type(error).__name__).splitlines()[0]
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, LocalEntryNotFoundError | ConnectionError | TimeoutError):
            return EngineError(
                f"cannot download the model '{name}': {reason} "
                "Check the network, or copy the model here and give its folder as `model`."
            )
        cause = cause.__cause__
    return InputError(f"cannot load the model '{name}': {reason} Check its name, or give a model folder.")


def _downloaded_commit(name: str, revision: str | None) -> str | None:
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    folder = os.environ.get("SENTENCE_TRANSFORMERS_HOME")
    for repository in [name] if "/" in name else [f"sentence-transformers/{name}", name]:
        for file in ("modules.json", "config.json"):
            try:
                path = try_to_load_from_cache(repository, file, cache_dir=folder, revision=revision)
            except HFValidationError as error:
                raise _explain(name, error) from error
            if isinstance(path, str):
                return Path(path).parent.name
    return None


def _folder_digest(folder: Path) -> str:
    digests = {}
    for path in folder.rglob("*"):
        place = path.relative_to(folder)
        if path.is_file() and not place.parts[0].startswith("."):
            digests[place.as_posix()] = digest_file(path)
    return key_of(digests)


@cache
def _hardware_key() -> str:
    """Tells machines apart without PyTorch, whose import would be most of a cached run."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text(encoding="utf-8").splitlines() if info.exists() else []
    features = next((line for line in lines if line.startswith(("flags", "Features"))), platform.node())
    gpus = sorted(
        path.read_text(encoding="utf-8") for path in Path("/proc/driver/nvidia/gpus").glob("*/information")
    )
    driver = shutil.which("nvidia-smi")
    return key_of(features, gpus, driver, os.environ.get("CUDA_VISIBLE_DEVICES"), version("torch"))


def _has_fast_bfloat16() -> bool:
    import torch

    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    native = any(capabilities.get(flag) for flag in ("avx512_bf16", "amx_bf16", "bf16"))
    return native and torch.backends.mkldnn.is_available() and not torch.backends.mps.is_available()
