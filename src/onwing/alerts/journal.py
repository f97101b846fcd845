"""A fleet's journal, ``history/``: what cannot be rebuilt from the input, and so is kept out of the store.

Each file is Parquet, carries its format, and is replaced whole. Only the ``worklist`` stage writes them.
"""

import json
from datetime import datetime
from pathlib import Path

import polars as pl

from onwing.errors import StoreError
from onwing.settings import Settings
from onwing.store.files import file_stamp, replacing, write_text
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
        try:
            with path.open("rb") as file:
                version = int(pl.read_parquet_metadata(file)[_FORMAT_KEY])
            if version > JOURNAL_FORMAT:
                raise StoreError(f"{path} was written by a later release of onwing; upgrade to read it.")
            return pl.concat([empty, pl.read_parquet(path.read_bytes())], how="diagonal_relaxed")
        except (pl.exceptions.PolarsError, KeyError, ValueError):
            raise StoreError(
                f"{path} is damaged. Restore it from a backup, or move it away to go on without what it held."
            ) from None

    def write(self, name: str, rows: pl.DataFrame) -> None:
        path = self.folder / f"{name}.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as aside, aside.open("wb") as file:
            rows.write_parquet(file, metadata={_FORMAT_KEY: str(JOURNAL_FORMAT)})

    def append(self, name: str, rows: pl.DataFrame, now: datetime) -> None:
        """Add rows to a table that has a file for each month."""
        if rows.height:
            month = f"{name}/{now:%Y-%m}"
            self.write(month, pl.concat([self.read(month, rows.clear()), rows], how="diagonal_relaxed"))

    def months(self, name: str) -> dict[str, str]:
        """Return the names of such a table's files, in order, each with a stamp that changes with it."""
        files = sorted((self.folder / name).glob("*.parquet"))
        return {f"{name}/{file.stem}": file_stamp(file) for file in files}

    def keep_settings(self, settings: Settings) -> None:
        path = self.folder / "settings" / f"{settings_id(settings)}.json"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_text(path, json.dumps(_without_secrets(settings), indent=1, ensure_ascii=False) + "\n")


def settings_id(settings: Settings) -> str:
    return fingerprint(_without_secrets(settings))[:12]


def _without_secrets(settings: Settings) -> dict:
    """A webhook's address is often its password."""
    return settings.model_dump(mode="json", exclude={"alerts": {"webhook"}})
