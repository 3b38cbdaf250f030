"""Folders and zips in BEIR's layout, and `beir/...` ids found under HARNESS_DATA."""

import os
import re
import zipfile
from pathlib import Path

from harness.data.collection import Collection
from harness.data.source import Source
from harness.errors import InputError, suggest

DOWNLOADS = "https://public.ukp.informatik.tu-darmstadt.de/thakur/BEIR/datasets"


def open_beir(path: Path, split: str, dev: str | None, part: str = "") -> Collection:
    """The files of one collection; `part` picks a folder where there are several, as in CQADupStack."""
    files = _files(path)
    roots = [
        found[1]
        for name in files
        if (found := re.fullmatch(r"(|.*/)qrels/[^/]+", name)) and (not part or f"/{part}/" in f"/{name}")
    ]
    if not roots:
        raise InputError(
            f"{path / part} is not in BEIR's layout: it has no qrels/{split}.tsv. "
            "For other files, give 'corpus', 'queries' and 'judgments' in place of 'path'."
        )
    if "" not in roots and len(set(roots)) > 1:
        raise InputError(f"{path} holds several datasets ({', '.join(sorted(set(roots)))}). Name one folder.")
    root = min(roots)
    by_stem = {
        re.sub(r"\.\w+(\.gz)?$", "", name.removeprefix(root)): source
        for name, source in sorted(files.items(), key=lambda item: ".jsonl" in item[0] or ".tsv" in item[0])
        if name.startswith(root)
    }
    splits = {
        stem.removeprefix("qrels/"): file for stem, file in by_stem.items() if stem.startswith("qrels/")
    }
    for name in (split, dev):
        if name and name not in splits:
            raise InputError(f"{path} has no split '{name}'. {suggest(name, sorted(splits))}")
    return Collection(
        [splits[split]],
        [splits[dev]] if dev else [],
        by_stem.get("queries"),
        by_stem.get("corpus"),
        len(splits) > 1,
    )


def _files(path: Path) -> dict[str, Source]:
    if path.is_dir():
        found = [
            file for pattern in ("*", "*/*", "*/qrels/*") for file in path.glob(pattern) if file.is_file()
        ]
        files = {file.relative_to(path).as_posix(): Source(file) for file in found}
    else:
        try:
            with zipfile.ZipFile(path) as archive:
                files = {name: Source(path, name) for name in archive.namelist() if not name.endswith("/")}
        except (OSError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} is no folder and no whole zip ({error}). Fetch it again.") from None
    return {name: file for name, file in files.items() if not re.search(r"(^|/)(\.|__MACOSX)", name)}


def open_local(dataset_id: str, dev: str | None) -> Collection | None:
    """A `beir/...` id from the folder that HARNESS_DATA names; None if that does not apply."""
    folder = os.environ.get("HARNESS_DATA")
    if not folder or not dataset_id.startswith("beir/"):
        return None
    name, _, rest = dataset_id.removeprefix("beir/").replace("/v2", "-v2").partition("/")
    part, split = (rest, "test") if name == "cqadupstack" else ("", rest or "test")
    home = Path(folder).expanduser()
    for path in (home / f"{name}.zip", home / name):
        if path.exists():
            return open_beir(path, split, dev, part)
    there = sorted(path.stem for path in home.glob("*.zip"))
    raise InputError(
        f"{dataset_id}: HARNESS_DATA is {home}, which {'has' if home.is_dir() else 'does not exist, so has'} "
        f"no {name}.zip. Fetch {DOWNLOADS}/{name}.zip and put it there, or unset HARNESS_DATA. "
        f"{suggest(name, there) if there else ''}".strip()
    )
