"""Spans and the ledger, against plain sets of units."""

import itertools

from hypothesis import given
from hypothesis import strategies as st

from pytest_studies.engine import spans
from pytest_studies.engine.ledger import Ledger
from pytest_studies.engine.spans import HEAD, Span

ENDS = st.tuples(st.integers(0, 400), st.integers(0, 400)).map(sorted)
ANY = st.lists(st.builds(lambda task, ends: Span(task, *ends), st.integers(0, 2), ENDS))
DISJOINT = st.lists(ENDS, max_size=3).map(lambda each: [Span(i, *e) for i, e in enumerate(each)])


def units(some):
    return [(span.task, each) for span in some for each in range(span.start, span.stop)]


@given(DISJOINT, ENDS)
def test_a_slice_counts_units_in_order(some, ends):
    assert units(spans.sliced(some, *ends)) == units(some)[slice(*ends)]


@given(DISJOINT)
def test_rounds_keep_every_unit_and_begin_with_every_head(some):
    turns = units(spans.in_rounds(some))
    assert sorted(turns) == units(some)
    late = [replicate >= HEAD for _, replicate in turns]
    assert late == sorted(late)


@given(st.integers(1, 60), st.integers(1, 60), st.randoms())
def test_each_unit_is_done_once_through_crashes_and_dead_workers(total, barrier, random):
    ledger, done, dead = Ledger(total, 0, min(barrier, total), pace=1), [], set()
    for turn in range(10_000):
        if ledger.finished:
            break
        if ledger.at_barrier:
            assert sorted(done)[: ledger.barrier] == list(range(ledger.barrier))
            ledger.barrier = total
        claim = ledger.claim(f"seat {turn}", lambda seat: seat not in dead)
        assert claim is None or claim.stop <= ledger.barrier
        assert claim is None or not claim.alone or ledger.claims == [claim]
        live = [each for each in ledger.claims if each.seat not in dead]
        for each in random.sample(live, min(len(live), 1 if turn % 2 else 2 * (turn > 200))):
            count, fate = random.randint(1, each.stop - each.start), random.random()
            if fate < 0.1 and turn < 200:
                dead.add(each.seat)
            elif fate < 0.2 and turn < 200:
                ledger.crash(each, each.start + count - 1)
            else:
                ledger.complete(each, count, 0.2 * count)
                done += range(each.start, each.start + count)
    assert sorted(done) == list(range(total))


METHODS = st.lists(st.sampled_from("abc"), unique=True)
VARIANTS = st.sampled_from([(0,), (0, 1), (1, 2)])


def answers(some):
    return sorted(at for s in some for at in itertools.product(units([s]), s.methods, s.variants))


@given(st.data(), DISJOINT, ANY)
def test_lacking_and_common_split_the_answers(data, some, done):
    some, done = (
        [span.of(data.draw(METHODS)).under(data.draw(VARIANTS)) for span in own]
        for own in (some, done)
    )
    held = set(answers(done))
    assert answers(spans.lacking(some, done)) == [at for at in answers(some) if at not in held]
    assert answers(spans.common(some, done)) == [at for at in answers(some) if at in held]
