"""Reading a staff list as spreadsheets save it, and working out what it changes."""

from datetime import date

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from palmlock.device.base.errors import BadInputError
from palmlock.device.people.person import Palm, Person
from palmlock.device.people.roster import Roster
from palmlock.device.people.staff.export import csv_lines
from palmlock.device.people.staff.plan import plan_import
from palmlock.device.people.staff.sheet import MAX_ROWS, Sheet

CLEAN = 'number,name,groups,until,card\n1042,Zoë Berg,"staff, it",2027-03-25,4711\n7,Bo,,,\n'
MEANT = [
    ("1042", "Zoë Berg", ("it", "staff"), date(2027, 3, 25), 4711),
    ("7", "Bo", (), None, None),
]


def roster_of(*people):
    roster = Roster()
    for person in people:
        roster.put(person)
    return roster


def imported(content, *people, **options):
    content = content.encode() if isinstance(content, str) else content
    return plan_import(Sheet(content, **options), roster_of(*people))


def terms(plan):
    return [(p.number, p.name, p.groups, p.valid_until, p.card) for _, p in plan.steps]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").replace("1042", "\uff11\uff10\uff14\uff12"),
        CLEAN.replace(",", "\t").replace("\t it", ", it").encode("utf-16"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("2027-03-25", "25.03.2027"),
        "Staff list, March,,,\n,,,,\n" + CLEAN + ",,,,\n\n",
        CLEAN.replace("number,name", " Employee No. ,FULL NAME").replace("until", "End date"),
        CLEAN.replace("2027-03-25", "3/25/2027 0:00").replace("4711", "4711.0").replace("1042", '="1042"'),
        CLEAN.replace("2027-03-25", "25-Mar-27").replace("ë B", "e\u0308\xa0B").replace("Bo,,,", "Bo"),
        "Surname,First name,Desk,Staff ID,Group,Expires,Card no\n"
        'Berg,Zoë,4,1042,"IT\nStaff",2027/3/25,4711\n,Bo,5,7,,,\n',
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(saved):
    assert terms(imported(saved)) == MEANT


@pytest.mark.parametrize(
    ("old", "new", "objection"),
    [
        ("2027-03-25", "01/02/2027", "line 2: until .* --dates"),
        ("2027-03-25", "46471", "line 2: .* not a date"),
        ("2027-03-25", "2027-02-30", "no such date"),
        ("4711", "1.23457E+11", "line 2: card .* reformatted"),
        ("4711", "12345678901234500", "rounded"),
        ("1042", '"1,042"', "reformatted"),
        ("7,Bo", "01042,Bo", "line 3: .* same employee number as line 2"),
        ("Bo,,,", "Bo,,,4711", "same card as line 2"),
        ("Bo,,,", "Bo,#N/A,,", "not a value"),
        ("7,Bo", ",Bo", "no employee number"),
        ('"staff, it"', "staff, it", "more cells"),
        ("7,Bo", '7,"Bo', "line 3: its quotes"),
        ("Bo,,,\n", "Bo,sta", "cut short"),
        ("until", "untill", "is 'untill' the column `until`"),
        ("groups", "end date", "two columns"),
        ("number", "desk", "headings"),
    ],
)
def test_what_could_be_misread_is_refused_by_its_line(old, new, objection):
    with pytest.raises(BadInputError, match=objection):
        imported(CLEAN.replace(old, new))


def test_options_settle_what_the_file_cannot():
    windows = CLEAN.replace("2027-03-25", "01/02/2027").encode("cp1252")
    with pytest.raises(BadInputError, match=r"line 2: .* --encoding"):
        imported(windows, order="dmy")
    for order, day in (("dmy", date(2027, 2, 1)), ("mdy", date(2027, 1, 2))):
        _, zoe = imported(windows, encoding="cp1252", order=order).steps[0]
        assert (zoe.name, zoe.valid_until) == ("Zoë Berg", day)


def test_a_list_that_is_too_long_is_refused():
    with pytest.raises(BadInputError, match="more than"):
        imported("number,name\n" + "1,a\n" * (MAX_ROWS + 1))


def test_an_empty_list_disables_nobody():
    with pytest.raises(BadInputError, match="nobody in it"):
        plan_import(Sheet(b"number,name\n"), roster_of(Person(name="Bo", number="8")), disable_missing=True)


def test_an_absent_column_changes_nothing_and_an_empty_cell_clears():
    ana = Person(name="Ana", number="007", card=5, groups=["it"], enabled=False, palms=(Palm(enrolled=""),))
    leaver = Person(name="Bo", number="8")
    plan = imported("number,name,groups,enabled\n7,Ann,,\n", ana, leaver)
    assert (plan.steps, plan.missing) == ([(ana, ana.changed(name="Ann", groups=()))], [leaver])


def test_a_new_number_goes_to_the_enrolled_person_of_that_name_only_beyond_doubt():
    ana = Person(name="Ana")
    assert imported("number,name\n1,Ana\n", ana).steps == [(ana, ana.changed(number="1"))]
    with pytest.raises(BadInputError, match="not clear which 'Ana'"):
        imported("number,name\n1,Ana\n2,ANA\n", ana)


def test_two_people_can_swap_cards_but_not_take_a_third_ones():
    people = [Person(name=name, number=str(n), card=n) for n, name in enumerate(("Ana", "Bo", "Cy"), 1)]
    assert [p.card for _, p in imported("number,name,card\n1,Ana,2\n2,Bo,1\n", *people).steps] == [2, 1]
    with pytest.raises(BadInputError, match="belongs to 'Cy'"):
        imported("number,name,card\n1,Ana,3\n", *people)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    name=st.from_regex(r"""[-=+@'a手0][ a-c,;"'\n=ë]{0,6}""", fullmatch=True),
    number=st.none() | st.from_regex(r"[-+A0-9][0-9]{0,19}", fullmatch=True),
    card=st.none() | st.integers(0, 2**64 - 1) | st.just(10**18),
    until=st.none() | st.dates(date(2000, 1, 1)),
)
@example(name="'=\n;", number=None, card=None, until=None)
@example(name="''  1", number="'7", card=None, until=None)
def test_an_export_runs_no_formula_and_imports_without_a_change(name, number, card, until):
    schedule = ["fri,sat 22:00-06:00", "mon"]
    person = Person(
        name=name, number=number, card=card, valid_until=until, schedule=schedule, groups=["-x", "y z"]
    )
    exported = "".join(csv_lines([person]))
    assert imported(exported, person)[:2] == ([], 1)
    assert not any(mark in exported for mark in ("\r\n-", "\r\n+", ",-x", ",@", ",+"))
