"""Pieces of a long stage, such as a repeat of cross-validation, whose results are kept as they finish.

An interrupted stage resumes from them, a full one builds on a quick one, and workers share them.
"""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from onwing.progress import counting, log
from onwing.stages.work import Work
from onwing.store import seals
from onwing.store.files import clear_aside, write_bytes

Mapper = Callable[[Callable[[str], Any], Iterable[str]], Iterator[Any]]


def results_of(
    work: Work, pieces: Mapping[str, Callable[[], Any]], what: str, each: Mapper = map
) -> list[Any]:
    """Return each piece's result, as JSON gives it back. It is kept, by name, while the recipe holds.

    In a share, only that worker's pieces are computed, and the stage ends here.
    """
    folder = work.fleet.slot(work.stage, work.system).folder / "folds" / work.recipe
    folder.mkdir(parents=True, exist_ok=True)
    if not work.share:
        clear_aside(folder)
        for outdated in set(folder.parent.iterdir()) - {folder}:
            shutil.rmtree(outdated)
    results: dict[str, Any] = {}

    def reuse(name: str) -> bool:
        path = folder / f"{name}.json"
        if not path.exists():
            return False
        if seals.has_seal(data := path.read_bytes()) and not seals.is_broken(data):
            results[name] = json.loads(data)[0]
        else:
            log.warning("%s is damaged, and is computed again.", path)
        return name in results

    def compute(name: str) -> Any:
        text = json.dumps(pieces[name](), default=lambda numbers: numbers.tolist())
        write_bytes(folder / f"{name}.json", seals.sealed(f'[{text},"{seals.BLANK}"]'.encode()))
        return json.loads(text)

    with work.sharing(pieces, reuse) as missing:
        results.update(zip(counting(missing, what), each(compute, missing), strict=True))
    return [results[name] for name in pieces]
