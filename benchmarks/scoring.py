"""One scoring run on a large fleet: ``python benchmarks/scoring.py FLEET``.

``FLEET`` is one that ``scale.py --keep`` has left. One flight is added to its input.
"""

import collections
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support import next_flight

from onwing.checks import gate  # noqa: F401  The times leave out imports.
from onwing.fleet import Fleet
from onwing.pipelines.garbage import collect_seldom
from onwing.stages.scoring import score


def main(folder: Path) -> None:
    collect_seldom()
    if not (folder / "input").exists():
        (folder / "input").symlink_to("../input")
    fleet = Fleet.open(folder, quick=True)
    end, seconds = next_flight(fleet), collections.Counter()
    started = time.perf_counter()

    def watch(stage, system, outcome):
        seconds[stage] += time.perf_counter() - started - seconds.total()

    assert not (problems := score(fleet, watch)), problems
    assert fleet.table("forecast").filter(aircraft_id="OW-001")["as_of"].min() == end
    print(", ".join(f"{stage} {spent:.1f} s" for stage, spent in {**seconds, "all": seconds.total()}.items()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
