"""The rules by which two doors' copies of a person are merged."""

from datetime import date
from functools import reduce
from itertools import permutations

from hypothesis import given, settings
from hypothesis import strategies as st

from palmlock.device.links.site.merge import Removal, merged
from palmlock.device.people.person import MAX_PALMS, Palm, Person

ANA = Person(name="Ana", palms=(Palm(id=1, enrolled="2027-01-01"), Palm(id=2, enrolled="2027-01-02")))

_EDITS = st.sampled_from(
    [
        lambda p: p.disabled(),
        lambda p: p.changed(enabled=True),
        lambda p: p.changed(name=p.name + "a"),
        lambda p: p.changed(name="Ann", card=7),
        lambda p: p.changed(valid_until=date(2028, 1, 1)),
        lambda p: p.changed(valid_until=None, groups=["it"]),
        lambda p: p.changed(palms=p.palms[1:]),
        lambda p: p.changed(palms=[*p.palms[:3], Palm(enrolled="2027-02-01")]),
    ]
)
_HISTORIES = st.lists(st.tuples(_EDITS, st.integers(0, 3)), max_size=2)


def edited(person, *steps):
    return reduce(lambda before, step: step[0](before).succeeding(before, step[1]), steps, person)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.tuples(_HISTORIES, _HISTORIES, _HISTORIES))
def test_the_order_of_merging_does_not_matter_and_nothing_refused_comes_back(histories):
    copies = [edited(ANA, *history) for history in histories]
    (result,) = {reduce(merged, order) for order in permutations(copies)}
    assert [merged(result, copy) for copy in (*copies, ANA, None)] == [result] * 5
    assert result.enabled == all(copy.enabled for copy in copies)
    assert result.palm_ids & {1, 2} == set.intersection({1, 2}, *(copy.palm_ids for copy in copies))
    assert merged(result, Removal()) == Removal()


def test_an_edit_made_after_seeing_another_wins_whatever_the_clocks_say():
    from_the_future = edited(ANA, (lambda p: p.changed(card=1), 4e9))
    corrected = edited(from_the_future, (lambda p: p.changed(card=2), 1.8e9))
    assert merged(from_the_future, corrected).card == 2


def test_copies_without_a_history_merge_to_the_narrower_access():
    ours = ANA.changed(valid_until=date(2027, 6, 1), enabled=False)
    duress = Palm(id=2, enrolled="2027-01-02", duress=True)
    theirs = ANA.changed(valid_until=date(2028, 1, 1), schedule=["mon-fri"], palms=[duress])
    both = merged(ours, theirs)
    assert (both.valid_until, both.schedule, both.enabled) == (date(2027, 6, 1), ("mon-fri",), False)
    assert [palm.duress for palm in both.palms] == [False, True]
    assert merged(edited(both, (lambda p: p.changed(enabled=True), 0)), ours).enabled


def test_too_many_palms_leave_the_oldest():
    ours, theirs = (
        ANA.changed(palms=[Palm(id=day, enrolled=f"2027-01-{day:02}") for day in range(first, 13, 2)])
        for first in (1, 2)
    )
    assert merged(ours, theirs).palm_ids == set(range(1, MAX_PALMS + 1))
