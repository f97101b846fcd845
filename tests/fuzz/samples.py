"""A small valid fleet, as rows of text, and the values that are put in its place."""

from datetime import UTC, datetime, timedelta

_FLIGHTS = [(name, datetime(2026, 1, 12 + day, 8, tzinfo=UTC)) for name in ("N1", "N2") for day in range(3)]


def _at(start, minutes):
    return f"{start + timedelta(minutes=minutes):%Y-%m-%d %H:%M:%S}"


def tables(long=False):
    """Return each table's rows, the header first."""
    moments = [(name, _at(start, 10 * n), n) for name, start in _FLIGHTS for n in range(3)]
    wide = [[name, time, f"{600 + n}.5", str(40 - n), f"0.{n}25"] for name, time, n in moments]
    values = [[name, time, s, f"{n}.5", "psi"] for name, time, n in moments for s in ("egt", "oil")]
    records = ["aircraft_id", "system", "time", "position", "serial"]
    return {
        "flights": [
            ["flight_id", "aircraft_id", "start", "end"],
            *([f"F{n}", name, _at(start, 0), _at(start, 600)] for n, (name, start) in enumerate(_FLIGHTS)),
        ],
        "readings": [["aircraft_id", "time", "sensor", "value", "unit"], *values]
        if long
        else [["aircraft_id", "time", "egt", "oil", "alt"], *wide],
        "failures": [
            [*records, "recorded_at"],
            ["N1", "pump", "2026-01-13 09:00", "1", "S1", "2026-01-13 20:00"],
            ["N2", "pump", "2026-01-14 09:00", "1", "S2", "2026-01-14 20:00"],
        ],
        "removals": [[*records, "reason"], ["N1", "pump", "2026-01-13 21:00", "1", "S1", "leak"]],
        "installations": [[*records, "age"], ["N1", "pump", "2026-01-13 22:00", "1", "S3", "12.5"]],
        "messages": [
            ["aircraft_id", "time", "code"],
            *([name, _at(start, 5), f"C{start.day % 2}"] for name, start in _FLIGHTS),
        ],
        "aircraft": [["aircraft_id", "model", "seats"], ["N1", "A320", "150"], ["N2", "A320", "180"]],
    }


def garmin_log():
    rows = [
        ["#airframe_info", 'log_version="1.03"', 'system_id="7"'],
        ["#yyy-mm-dd", "hh:mm:ss", "hh:mm", "kt", "deg F", "enum"],
        ["Lcl Date", "Lcl Time", "UTCOfst", "IAS", "E1 OilT", "GPSfix"],
    ]
    for n, speed in enumerate([10] * 2 + [100] * 12 + [10] * 3):
        rows.append([*_at(_FLIGHTS[0][1], n).split(), "-05:00", str(speed), f"{180 + n}.5", "3D"])
    return rows


def cmapss_lines():
    cycles = [(unit, cycle) for unit in (1, 2) for cycle in (1, 2, 3)]
    return [[str(unit), str(cycle), *(f"{n}.{cycle}" for n in range(24))] for unit, cycle in cycles]


NUMBERS = [
    *("0", "-1", "7.0", "1,5", "1.234", "1,234", "1 234,5", "1.2.3", "+.5", "5.", ".", "e5", "1e", "0x1F"),
    *("1_000", "1e999", "-1e308", "1e29", "1e-320", "9" * 40, "nan", "inf", "-Infinity", "true", "-9999"),
    *("\u22125", "\uff11\uff12", "\u0663.\u0665", "10²", "20260113", "1768300000", "46035.5", " 2.5", "2.5 "),
]
TIMES = [
    *("2026-01-13", "13/01/2026 09:00", "01/13/26", "02/03/2026", "26-01-05", "13-Jan-2026 2:30 PM", "09:00"),
    *("2026-02-30", "2026-01-13 24:00", "2026-01-13 23:59:60", "2026-01-13T09:00:00.1234567891+19:59"),
    *("0000-00-00", "0001-01-01T00:00+14:00", "9999-12-31T23:59:59-12:00", "1901-01-01", "2199-12-31 23:59"),
    *("2026-03-29 02:30", "2026-01-13T09:00Z", "\u0662\u0660\u0662\u0666-01-13", "1 ² 2026", "99/99/99"),
]
NAMES = [
    *("row", "source", "reason", "sensor", "value", "unit", "time", "Time ", "date", "aircraft_id", "start"),
    *("flight_id", "system", "position", "engine", "listed", "held_out", "run_to_failure", "shard", "name"),
    *("count", "literal", "len", "fast", "attribute:model", "part:DATE", "*", "^e.*$", "^[$", "EGT", "1"),
]
TEXTS = [
    *("", " ", "\t", "NA", "-", "#REF!", "null", '"', '"a"', 'a"b', "a,b", "a;b", "a\nb", "\r", "\0", "a\0b"),
    *("'", "a'--", "\\", "{}", "%s", "$1", "..", "a/b", "[", "=1+1", "é", "İß", "\u200b", "\ufeff", "\u2028"),
    *("\x1c", "\x7f", "\U0001f6e9", "x" * 300, "y" * 140_000, "TO DO", "N1", "n1", "N3"),
]


def odd_text(rng):
    return rng.choice(rng.choice([NUMBERS, TIMES, NAMES, TEXTS]))
