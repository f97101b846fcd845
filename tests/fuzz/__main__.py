"""``make fuzz`` runs this."""

import itertools
import sys
from pathlib import Path

import click

from fuzz.cases import KINDS, kind_of
from fuzz.runner import fuzz


@click.command()
@click.argument("seeds", type=int, nargs=-1)
@click.option("--first", default=1000, show_default=True, help="The first seed, unless SEEDS are given.")
@click.option("--kind", "kinds", type=click.Choice(KINDS), multiple=True, help="Only cases of this kind.")
@click.option("--cases", default=20_000, show_default=True)
@click.option("--run-share", default=0.05, show_default=True, help="Of the cases that are read, those run.")
@click.option(
    "--keep", type=click.Path(path_type=Path, resolve_path=True), help="A folder to leave the cases in."
)
def main(seeds, first, kinds, cases, run_share, keep):
    """Read spoiled inputs, and print each that gives neither a result nor a clear error."""
    chosen = (seed for seed in itertools.count(first) if kind_of(seed) in (kinds or KINDS))
    outcomes, findings = fuzz(seeds or itertools.islice(chosen, cases), run_share, keep)
    for seed, finding in findings.items():
        click.echo(f"Seed {seed}: {finding}")
    click.echo(", ".join(f"{outcome}: {count:,}" for outcome, count in sorted(outcomes.items())))
    sys.exit(bool(findings))


if __name__ == "__main__":
    main()
