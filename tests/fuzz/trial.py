"""One case: reading it, looking at it with ``init``, running it, and judging what comes out."""

import contextlib
import csv
import io
import random
import re
from unittest import mock

import polars as pl
import pyarrow.parquet
from polars.testing import assert_frame_equal
from support import run

from fuzz.cases import KINDS, kind_of
from onwing.databases.feed import database_feed
from onwing.databases.inputs import database_inputs
from onwing.databases.sessions import persistently
from onwing.discovery import init_fleet
from onwing.errors import OnwingError
from onwing.inputs import file_inputs
from onwing.settings import SETTINGS_FILE, Settings, load_settings
from onwing.sources import delimited
from onwing.sources.base import joined
from onwing.sources.columns import REQUIRED
from onwing.sources.limits import unpacked
from onwing.sources.names import plain

INIT_SHARE = 0.3


def trial(seed, folder, run_share):
    """Return how far a case got: "refused", "read" or "ran". Any exception is a finding."""
    rng = random.Random(f"case {seed}")
    spoiled = KINDS[kind_of(seed)][1](rng, folder)
    is_settings = spoiled.name == SETTINGS_FILE
    if rng.random() < INIT_SHARE and not is_settings:
        _init(folder, spoiled)
    try:
        settings = load_settings(folder)
        if is_settings and not _keeps_to_its_folder(settings):
            return "read"
        persistently(lambda: _read(folder, settings, spoiled))
    except OnwingError as error:
        # A setting such as decimal, or another of C-MAPSS's files, may put the fault in a file beside it.
        _assert_names(error, spoiled.name, f"{folder}")
        return "refused"
    if rng.random() >= run_share:
        return "read"
    with contextlib.suppress(OnwingError):
        run(folder, "labels")
        return "ran"
    return "read"


def _assert_names(error, *names):
    has_key = re.match(rf"(?:{'|'.join(Settings.model_fields)})\.\w", str(error))
    assert has_key or any(name in str(error) for name in names), f"It names no file or key: {error}"


def _keeps_to_its_folder(settings):
    """Spoiled settings may name any server or path. Those are parsed, and never opened."""
    source = settings.source
    places = source.tables.values()
    if source.url or source.garmin or not settings.has_calendar or any(where.url for where in places):
        return False
    return not any(re.search(r"^[/~]|\.\.", where.path) for where in places)


def _init(folder, spoiled):
    source = {".txt": spoiled.with_name("train_FD.txt"), ".h5": spoiled}.get(spoiled.suffix, folder / "input")
    try:
        findings = init_fleet(source if source.exists() else spoiled, folder / "found")
    except OnwingError as error:
        _assert_names(error, f"{folder}", spoiled.name)
    else:
        if not findings.to_do:
            load_settings(folder / "found")


def _read(folder, settings, spoiled):
    for each in file_inputs(folder, settings):
        if each.path == spoiled or spoiled.name == SETTINGS_FILE:
            batches = list(each.batches())
            if each.table in settings.source.files and each.path == spoiled:
                _account(each, batches)
    for each in database_inputs(folder, settings):
        list(each.batches())
    if settings.source.url:
        feed = database_feed(folder, settings)
        list(feed.read(list(feed.stamps({}))))


def _account(file, batches):
    """Every row is read or rejected. In long readings several become one, so they are only counted."""
    seen = {row for batch in batches for row in (*batch.numbers, *batch.rejects["row"])}
    counted, is_text = sum(batch.rows for batch in batches), ".csv" in file.path.suffixes
    if is_text:
        rows = _filled_rows(file)
    elif file.path.suffix == ".parquet":
        rows = set(range(1, pyarrow.parquet.read_metadata(file.path).num_rows + 1))
    else:
        rows = seen
    assert counted >= len(rows), f"Of {len(rows)} rows, {counted} are counted."
    if file.table != "readings" or any({"egt", "alt"} <= set(map(str, b.frame.columns)) for b in batches):
        assert rows <= seen, f"Rows {sorted(rows - seen)} are neither read nor rejected."
        assert counted == len(seen), f"{counted} rows are counted, and {len(seen)} read or rejected."
        if is_text and batches:
            _assert_as_the_general_reader_has_it(file, joined(batches))


def _filled_rows(file):
    """Number the rows below the header that hold anything, by the standard library's reader."""
    layout = delimited.find_layout(
        file.path, [n for n in REQUIRED[file.table] if (file.table, n) != ("flights", "flight_id")]
    )
    with unpacked(file.path) as (content, _):
        lines = io.StringIO(content.read().decode(layout.encoding), newline="").readlines()
    rows = csv.reader(lines[layout.header_line - 1 :], delimiter=layout.separator)
    # The limit is the whole process's, and onwing is to be tried under the usual one.
    usual = csv.field_size_limit(layout.size + 1)
    try:
        words = {n: "".join(map(plain, row)) for n, row in enumerate(rows, layout.header_line)}
    finally:
        csv.field_size_limit(usual)
    return {n for n, text in words.items() if text not in ("", words[layout.header_line])}


def _assert_as_the_general_reader_has_it(file, batch):
    with mock.patch("onwing.sources.regular._columns", return_value=None):
        general = joined(list(file.batches()))
    for part in (lambda b: b.frame.hstack(pl.DataFrame({"": b.numbers})), lambda b: b.rejects.select("row")):
        assert_frame_equal(part(batch), part(general), check_exact=True)
