"""Pieces of a long stage, such as a repeat of cross-validation, whose results are kept as they finish.

An interrupted stage resumes from them, a full one builds on a quick one, and workers share them.
"""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from onwing.progress import counting, log
from onwing.stages.work import ShareDone, Work
from onwing.store import seals
from onwing.store.files import write_bytes

Mapper = Callable[[Callable[[str], Any], Iterable[str]], Iterator[Any]]


def results_of(
    work: Work, pieces: Mapping[str, Callable[[], Any]], what: str, each: Mapper = map
) -> list[Any]:
    """Return each piece's result, as JSON gives it back. It is kept, by name, while the recipe holds.

    In a share, only that worker's pieces are computed, and the stage ends here.
    """
    folder = work.fleet.slot(work.stage, work.system).folder / "folds" / work.recipe
    folder.mkdir(parents=True, exist_ok=True)
    for outdated in () if work.share else set(folder.parent.iterdir()) - {folder}:
        shutil.rmtree(outdated)

    def compute(name: str) -> Any:
        text = json.dumps(pieces[name](), default=lambda numbers: numbers.tolist())
        write_bytes(folder / f"{name}.json", seals.sealed(f'[{text},"{seals.BLANK}"]'.encode()))
        return json.loads(text)

    own, results = work.own(pieces), {}
    for name in own:
        with suppress(FileNotFoundError, ValueError):
            results[name] = _read(folder / f"{name}.json")
    missing = work.to_build([name for name in own if name not in results])
    results |= zip(counting(missing, what), each(compute, missing), strict=True)
    if work.share:
        raise ShareDone
    return [results[name] for name in pieces]


def _read(path: Path) -> Any:
    data = path.read_bytes()
    if not seals.has_seal(data) or seals.is_broken(data):
        log.warning("%s is damaged, and is computed again.", path)
        raise ValueError(path)
    return json.loads(data)[0]
