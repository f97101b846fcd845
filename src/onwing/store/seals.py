"""A checksum that a file carries within itself. Files of the first releases have none."""

import zlib

_MARK, _DIGITS = b"onwing-crc32:", 8
# What a writer puts in the file, after all of users' text, for `sealed` to fill in.
BLANK = _MARK.decode() + "0" * _DIGITS


def sealed(data: bytes) -> bytes:
    before, _, after = data.rpartition(BLANK.encode())
    return b"%s%s%08x%s" % (before, _MARK, zlib.crc32(data), after)


def has_seal(data: bytes) -> bool:
    return _MARK in data


def is_broken(data: bytes) -> bool:
    before, mark, rest = data.rpartition(_MARK)
    return bool(mark) and sealed(before + BLANK.encode() + rest[_DIGITS:]) != data
