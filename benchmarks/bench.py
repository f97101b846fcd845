"""Time onwing beside its peers, and print a Markdown table. ``make bench`` runs this.

The ratio is the peer's time over ours. A missed goal is marked; answers that differ fail the run.
"""

import argparse
import importlib
import sys
import tempfile
import traceback
from pathlib import Path

from harness import HEADER, rows

ITEMS = sorted(path.stem for path in Path(__file__).with_name("items").glob("[a-z]*.py"))
SIZES = ["small", "large"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=ITEMS, help="by default, all but the optional ones")
    parser.add_argument("--size", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--seed", type=int, default=0, help="of the inputs' values and shapes")
    parser.add_argument("--scratch", type=Path, help="keep the inputs in this folder, for the next run")
    options, failed = parser.parse_args(), []
    print(HEADER, flush=True)
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (options.scratch or Path(temporary)).absolute()
        for name in options.only or ITEMS:
            item = importlib.import_module(f"items.{name}")
            if getattr(item, "OPTIONAL", False) and not options.only:
                continue
            for size in options.size:
                try:
                    for comparison in item.comparisons(size, options.seed, scratch):
                        for row in rows(comparison):
                            print(row, flush=True)
                except Exception:
                    traceback.print_exc()
                    failed.append(f"{name} ({size})")
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
