"""CSV's quick path, which must read what the general one does."""

import gzip
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from input_files import batches, read, write
from polars.testing import assert_frame_equal

from onwing.errors import InputError
from onwing.sources import delimited
from onwing.sources.base import joined

HEADER = "aircraft_id,time,egt °C,oil"


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "BATCH_VALUES", 200)


@pytest.mark.parametrize(("name", "encoding"), [("t.csv", "utf-8-sig"), ("t.csv.gz", "cp1252")])
@pytest.mark.parametrize(
    ("line", "rejected"),
    [
        ("", False),
        (HEADER, False),
        ("A,2026-01-05,1", True),
        ("A,2026-01-05,1,2,3\r\nA,2026-01-05,1", True),
        ('"A,B",2026-01-05,1', True),
        ("A,2026-01-05\r1,2,3", True),
    ],
)
def test_rows_keep_their_numbers_around_an_irregular_line(
    tmp_path, small_blocks, name, encoding, line, rejected
):
    odd = len(line.splitlines()) or 1
    good = [*range(3, 60), *range(60 + odd, 120)]
    lines = [f'"A",2026-01-05,{n}.5,' for n in good]
    text = "\r\n".join(["Log", HEADER, *lines[:57], line, *lines[57:]]).encode(encoding)
    found = batches(write(tmp_path / name, gzip.compress(text) if name.endswith("gz") else text), "readings")
    batch = joined(found)
    assert len(found) > 4
    assert batch.numbers.to_list() == good
    assert batch.frame.drop("time").rows() == [("A", n + 0.5, None) for n in good]
    assert batch.rejects["row"].to_list() == [*range(60, 60 + odd)] * rejected


def test_typed_blocks_are_evidence_of_the_decimal_mark_and_later_ones_keep_to_it(tmp_path, small_blocks):
    def values(first, last):
        lines = [f"A\t2026-01-05\t{cell}" for cell in [first] * 50 + [last] * 50]
        batch = read(tmp_path, "readings", "\n".join(["aircraft_id\ttime\tegt", *lines]))
        return batch.frame["egt"][-1], batch.rejects.height

    assert values("1.5", "1,234") == (1234, 0)
    assert values("1,5", "1.234") == (1234, 0)
    assert values("1.5", "1,5")[1] == 50
    with pytest.raises(InputError, match="could be a decimal mark"):
        values("1", "1,234")


def test_files_read_on_several_threads_as_on_one(tmp_path):
    rng, paths = random.Random(0), []
    for number in range(24):
        day, mark = rng.choice(["13/01/2026", "01/13/2026", "2026-01-13"]), rng.choice(".,")
        lines = [f"A;{day} 08:{minute:02};{number}{mark}5" for minute in range(40)]
        paths.append(write(tmp_path / f"{number}.csv", "\n".join(["aircraft_id;time;egt", *lines])))
    with ThreadPoolExecutor(4) as pool:
        frames = list(pool.map(lambda path: joined(batches(path, "readings")).frame, paths))
    for number, frame in enumerate(frames):
        assert_frame_equal(frame, frames[0].with_columns(egt=number + 0.5))
