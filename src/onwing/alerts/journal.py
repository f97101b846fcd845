"""A fleet's journal, ``history/``: what cannot be rebuilt from the input, and so is kept out of the store.

Each file is Parquet, carries its format, and is replaced whole, and has a spare. Whoever writes one
holds the fleet's turn.
"""

import functools
import io
import json
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import polars as pl

from onwing.errors import DamageError, StoreError
from onwing.settings import Settings
from onwing.store import seals, spares
from onwing.store.files import file_stamp, write_bytes, write_text
from onwing.store.manifest import fingerprint

JOURNAL_FORMAT = 1
_FORMAT_KEY = "onwing_format"


class Journal:
    def __init__(self, output: Path) -> None:
        self.folder = output / "history"

    def read(self, name: str, empty: pl.DataFrame) -> pl.DataFrame:
        """Return a file's rows, with at least the columns of ``empty``."""
        path = self.folder / f"{name}.parquet"
        if not path.exists():
            return empty
        data = path.read_bytes()
        with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException, KeyError, ValueError):
            if not seals.is_broken(data):
                if int(pl.read_parquet_metadata(io.BytesIO(data))[_FORMAT_KEY]) > JOURNAL_FORMAT:
                    raise StoreError(f"{path} was written by a later release of onwing; upgrade to read it.")
                return pl.concat([empty, pl.read_parquet(data)], how="diagonal_relaxed")
        raise DamageError(
            f"{path} is damaged. `onwing run` restores it if its spare is sound. "
            "Restore it from a backup if not, or move it and its spare away to go on without what it held."
        )

    def write(self, name: str, rows: pl.DataFrame) -> None:
        path, content = self.folder / f"{name}.parquet", io.BytesIO()
        path.parent.mkdir(parents=True, exist_ok=True)
        rows.write_parquet(content, metadata={_FORMAT_KEY: str(JOURNAL_FORMAT), "onwing_seal": seals.BLANK})
        write_bytes(path, seals.sealed(content.getvalue()))
        spares.keep(path)

    def mend(self, was_sound: Callable[[str], object] = lambda stamp: False, turn: int = 0) -> None:
        """Restore what is damaged or missing, and seal what an earlier release wrote.

        ``was_sound`` knows the stamps of months that have been read. Of those before the last, only
        one is read again, chosen by ``turn``, so that a run costs no more as the years go by.
        """
        earlier = list(self.months("forecasts").items())[:-1]
        skipped = [name for name, stamp in earlier if was_sound(stamp)]
        if skipped:
            del skipped[turn % len(skipped)]
        for folder in (self.folder, self.folder / "forecasts"):
            for path in spares.files_in(folder, "*.parquet"):
                name = path.relative_to(self.folder).with_suffix("").as_posix()
                if name not in skipped:
                    spares.mend(path, read := functools.partial(self.read, name, pl.DataFrame()))
                    if not seals.has_seal(path.read_bytes()):
                        self.write(name, read())
        for path in spares.files_in(self.folder / "settings", "*.json"):
            spares.restore(path)
            if path.exists():
                spares.keep_once(path)

    def mark_as_seen(self) -> None:
        """From now on, tell changes from the latest lines."""
        self.write("last_run", self.read("latest", pl.DataFrame()))

    def append(self, name: str, rows: pl.DataFrame, now: datetime) -> None:
        """Add rows to a table that has a file for each month."""
        if rows.height:
            month = f"{name}/{now:%Y-%m}"
            self.write(month, pl.concat([self.read(month, rows.clear()), rows], how="diagonal_relaxed"))

    def months(self, name: str) -> dict[str, str]:
        """Return the names of such a table's files, in order, each with a stamp of it and its spare."""
        files = sorted((self.folder / name).glob("*.parquet"))
        return {f"{name}/{file.stem}": _stamp(file) for file in files}

    def last_month(self, name: str, empty: pl.DataFrame) -> pl.DataFrame:
        return self.read(max(months), empty) if (months := self.months(name)) else empty

    def keep_settings(self, settings: Settings) -> None:
        path = self.folder / "settings" / f"{settings_id(settings)}.json"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_text(path, json.dumps(_without_secrets(settings), indent=1, ensure_ascii=False) + "\n")
            spares.keep(path)


def _stamp(path: Path) -> str:
    return fingerprint([file_stamp(own) for own in (path, spares.spare_of(path)) if own.exists()])


def settings_id(settings: Settings) -> str:
    return fingerprint(_without_secrets(settings))[:12]


def _without_secrets(settings: Settings) -> dict:
    """A webhook's address is often its password."""
    return settings.model_dump(mode="json", exclude={"alerts": {"webhook"}})
