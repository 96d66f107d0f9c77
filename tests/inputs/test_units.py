import pytest
from pydantic import TypeAdapter, ValidationError

from testbed.inputs.units import MILLISECONDS, Bytes, Mbps, Metres, Milliseconds, Percent, Seconds


@pytest.mark.parametrize(
    ("kind", "typed", "value"),
    [
        *(
            (Milliseconds, t, 5)
            for t in (5, 5.0, "5", "5ms", " 5 ms", "5 MS", "5\u00a0ms", "5e-3s")
        ),
        *((Milliseconds, t, 0.5) for t in ("500us", "500 µs", "500μs", "0,5 ms", ".5", "0,500")),
        *(
            (Mbps, t, 1000)
            for t in (1000, "1Gbit", "1 Gbps", "1gbit/s", "1G", "1 Gb/s", "125 MB/s")
        ),
        (Seconds, "2min", 120),
        (Seconds, "30ms", 0.03),
        (Percent, "0.5 %", 0.5),
        (Bytes, "2KiB", 2048),
        (Metres, "1.2 km", 1200),
    ],
)
def test_quantities_are_read_in_their_types_unit(kind, typed, value):
    assert TypeAdapter(kind).validate_python(typed) == value


@pytest.mark.parametrize(
    ("kind", "typed", "message"),
    [
        *(
            (Milliseconds, t, "finite number")
            for t in (True, None, "", "nan", float("inf"), [1], "²")
        ),
        (Milliseconds, "-1ms", "negative"),
        (Milliseconds, "1e999", "too large"),
        (Milliseconds, "5 Mbit", "unknown unit 'Mbit'"),
        (Milliseconds, "1,500 ms", "write 1500 or 1.500"),
        (Mbps, "10 MBps", "unknown unit"),
        (Percent, 101, "at most 100"),
        (Bytes, 1.5, "whole number"),
    ],
)
def test_doubtful_quantities_are_refused(kind, typed, message):
    with pytest.raises(ValidationError, match=message):
        TypeAdapter(kind).validate_python(typed)


@pytest.mark.parametrize(
    "value",
    [1e308, "1e308", "1" * 1_100_000, "1" + "," * 1_000_000 + "x1"],
    ids=["number", "text", "digits", "commas"],
)
def test_what_would_overflow_or_take_hours_is_refused(value):
    with pytest.raises(ValueError, match=r"too large|finite number"):
        MILLISECONDS.parse(value)
