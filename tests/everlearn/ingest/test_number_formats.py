from datetime import datetime, time, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from everlearn.ingest.number_formats import displayed
from tests.everlearn.ingest.test_formats import HEADER, examples, xlsx

PHONE = r"[<=9999999]###\-####;\(###\)\ ###\-####"
ACCOUNTING = r'_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)'

AS_SHOWN = [
    (21341234, r"00000\-0000", "02134-1234"),
    (7700900123, r"00000\ 000000", "07700 900123"),
    (78051120, "000-00-0000", "078-05-1120"),
    (123456789, r"0#\.##\.##\.##\.##", "01.23.45.67.89"),
    (1234567, r"00\-00", "12345-67"),
    (5550123, PHONE, "555-0123"),
    (4155550123, PHONE, "(415) 555-0123"),
    (2134, r"[<=99999]00000;00000\-0000", "02134"),
    (42, '"No. "0000', "No. 0042"),
    (1234567.891, "#,##0.00", "1,234,567.89"),
    (1234567, '0.0,,"M"', "1.2M"),
    (1.5, "0.0##", "1.5"),
    (0.5, "#.00", ".50"),
    (12.5, ".00", "12.50"),
    (-12.5, "0.00", "-12.50"),
    (-12.5, '"£"0.00', "-£12.50"),
    (-12.5, ACCOUNTING, "$(12.50)"),
    (0, '0;-0;"free"', "free"),
    (2.5, 'General" kg"', "2.5 kg"),
    (5, '0";"', "5;"),
    (timedelta(hours=37, minutes=30), "[h]:mm", "37:30"),
    (timedelta(hours=1, minutes=5), "[hh]:mm:ss", "01:05:00"),
    (timedelta(minutes=90, seconds=7), "[mm]:ss", "90:07"),
    (timedelta(minutes=90), '[m]" min"', "90 min"),
    (timedelta(minutes=150), '[h]"h "mm"m"', "2h 30m"),
    (time(0, 3, 7, 250_000), "mm:ss.00", "03:07.25"),
    (time(9, 5, 20), "h:mm", "9:05"),
    (time(0, 5, 7), "h:mm:ss AM/PM", "12:05:07 AM"),
    (time(14, 40), r"hh\.mm", "14.40"),
    (datetime(2026, 3, 1, 14, 40), "hh:mm", "14:40"),
]
# What is shown would lose the value, or depends on the reader's language.
OTHERWISE = [
    (-12.5, "0.00;[Red]0.00", "-12.50"),
    (0, ACCOUNTING, "$0.00"),
    (7, ";;;", "7"),
    (0, "#", "0"),
    (12345, "0.00E+00", "12345"),
    (7, "@", "7"),
    (datetime(2026, 3, 1, 14, 40), "m/d/yy h:mm", "2026-03-01 14:40:00"),
    (datetime(2026, 3, 1), "mmm", "2026-03-01"),
]


@pytest.mark.parametrize(("value", "number_format", "shown"), AS_SHOWN + OTHERWISE)
def test_a_cell_is_read_by_its_format(value, number_format, shown):
    assert examples(xlsx([HEADER, ["x", value]], number_format=number_format))[0]["label"] == shown


PIECES = [*'0#?.,%;@/hmsde-" \\', "[h]", "[<5]", "[Red]", "General", "AM/PM"]


@given(
    st.integers() | st.floats() | st.times() | st.timedeltas() | st.datetimes(),
    st.lists(st.sampled_from(PIECES), max_size=12).map("".join),
)
def test_no_format_makes_a_value_fail_or_vanish(value, number_format):
    assert displayed(value, number_format)
