"""Find the questions on which the class agrees against the key. This is pure, like `policy`."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from psetkit.checks.verdicts import Miss, Outcome, Verdict
from psetkit.notebooks.phrases import FILLED_NUMBER
from psetkit.records.book import ClassGrades
from psetkit.records.decisions import ConfirmedKey
from psetkit.records.grades import Grade, Score, State
from psetkit.records.ledger import Ledger
from psetkit.records.questions import Question

FEWEST_TO_AGREE = 3
FEWEST_IN_A_PLURALITY = 5
LEAST_PLURALITY = 1 / 3
TIMES_ANY_OTHER = 2
TIMES_THOSE_WHO_PASSED = 3
"""A group that is no majority must be all of these: that many, that share of the answers, and so much the largest."""
FEWEST_UNCOMPARED = 5
"""How many must fail, with none passing, where their answers cannot be compared."""
MOST_CENTRES = 40
"""How many answers are tried as the one that the others are like."""
FEWEST_ON_A_FORM = 10
"""Fewer answers than this can hide an agreement."""
MOST_PASSING = 0.1
"""The share who may pass, by the key's own mistake, where the rest fail on forms that are too small to compare."""


@dataclass(frozen=True)
class Case:
    """One attempt's answer to one part of a question."""

    score: Score
    part: int
    """Counted from 1."""
    verdict: Verdict

    @property
    def miss(self) -> Miss:
        return self.verdict.miss or Miss("", self.verdict.given)

    @property
    def loses_points(self) -> bool:
        """Whether it is marked wrong, with no person having looked."""
        return self.verdict.outcome is Outcome.FAILED and self.score.manual is None


@dataclass(frozen=True)
class Agreement:
    """Answers to one part that differ from the key in the same way."""

    cases: list[Case]
    """The most typical comes first."""
    passed: int
    """How many agree with the key."""
    answered: int
    """How many gave any answer that the checks decided."""
    uncompared: int
    """How many of those failed in a way that is not known."""
    form: int = 0
    """The form that it is confined to, if the forms' keys differ."""
    across_forms: str = ""
    """What the answers have in common, if their keys differ."""

    @property
    def keys(self) -> set[tuple[str, str]]:
        """The label and the key in brief, for each form that it is about. Staff who confirm it confirm these."""
        cases = self.cases if self.across_forms else self.cases[:1]
        return {(case.verdict.label, case.miss.key) for case in cases}

    @property
    def label(self) -> str:
        return self.cases[0].verdict.label

    @property
    def key(self) -> str:
        return self.cases[0].miss.key

    @property
    def example(self) -> Case:
        """A case to show: one that is still marked wrong, if any is."""
        return next((case for case in self.cases if case.loses_points), self.cases[0])

    @property
    def in_words(self) -> str:
        if self.across_forms:
            among = f"{self.answered}, on {len({case.score.answer.other_numbers for case in self.cases})} forms,"
            return f"{len(self.cases)} of {among} {self.across_forms}, and {self.passed} passed"
        return f"on form {self.form}, {self._in_words}" if self.form else self._in_words

    @property
    def _in_words(self) -> str:
        if not self.cases[0].miss.is_known:
            return f"all {self.answered} who answered failed, and their answers could not be compared"
        among = f"{self.answered}"
        if self.uncompared:
            failed = self.answered - self.passed
            among = f"the {failed - self.uncompared} failures that were compared, of {failed},"
        deed = "made the same named slip" if self.hint else "went wrong in the same way"
        if self.example.miss.answer and not self.hint:
            deed = "gave the same wrong answer"
        words = f"{len(self.cases)} of {among} {deed}, and {self.passed} passed"
        if accepted := sum(case.verdict.accepted for case in self.cases):
            return f"{words}. Of that group, {accepted} passed as accepted, and {len(self.cases) - accepted} did not"
        return words

    @property
    def hint(self) -> str:
        """The hint of the named slip that most of them made, if there is one."""
        made = max(_by_slip(self.cases), key=len, default=[])
        return made[0].verdict.hint if len(made) > len(self.cases) / 2 else ""


@dataclass(frozen=True)
class KeyAlert:
    """A question whose key may be wrong."""

    question: Question
    agreements: list[Agreement]
    """One for each part that is in question."""

    @property
    def largest(self) -> Agreement:
        return max(self.agreements, key=lambda each: len(each.cases))


def up_to_date(grades: ClassGrades) -> list[Grade]:
    """The grades whose scores say something of today's master."""
    out_of_date = (State.UNGRADED, State.STALE, State.FAILED)
    return [each for each in grades if each.scores and each.state not in out_of_date and not each.extension.excused]


def scores_by_question(grades: ClassGrades) -> list[tuple[Score, ...]]:
    """The class's scores that are up to date. A team counts once."""
    attempts = {grades.ledger.team(each.student.id)[0]: each.scores for each in reversed(up_to_date(grades))}
    return list(zip(*(attempts[student] for student in sorted(attempts)), strict=True))


def key_alerts(grades: ClassGrades) -> list[KeyAlert]:
    """An alert for each question on which the class agrees against the key, in the order of the questions."""
    found = (key_alert(each, confirmations(grades.ledger, each[0].question)) for each in scores_by_question(grades))
    return [alert for alert in found if alert]


def confirmations(ledger: Ledger, question: Question) -> list[ConfirmedKey]:
    return [each for each in ledger.decisions if isinstance(each, ConfirmedKey) and each.question_id == question.id]


def key_alert(scores: Sequence[Score], confirmed: Sequence[ConfirmedKey] = ()) -> KeyAlert | None:
    """The alert, if any, that the class's scores on one question raise. A `confirmed` key raises none."""
    parts: dict[str, list[Case]] = defaultdict(list)
    for score in scores:
        # A plain test's partial credit is a second verdict with the same label.
        by_label = {each.label: Case(score, part, each) for part, each in enumerate(score.verdicts, 1) if each.points}
        for label, case in by_label.items():
            # A label may quote a form's own numbers.
            name = f"{case.part} {FILLED_NUMBER.sub('#', label)}" if score.answer.form else label
            cases = parts[name]  # Even if it gets none, so that the parts keep their order.
            if not (score.answer.is_blank or case.verdict.undecided):
                cases.append(case)
    settled = {(each.label, each.key) for each in confirmed}
    agreements = [
        each
        for cases in parts.values()
        for each in _agreements(cases)
        if len(each.keys & settled) <= len(each.keys) / 2
    ]
    return KeyAlert(scores[0].question, agreements) if agreements else None


def slip_of(score: Score, verdict: Verdict) -> str:
    """A verdict's hint, in words that are equal for one named slip on every form."""
    return FILLED_NUMBER.sub("#", verdict.hint) if score.answer.form else verdict.hint


def by_key(cases: Sequence[Case]) -> list[list[Case]]:
    """The answers to one part, apart for each form's numbers, unless the key turns out to be the same on all."""
    by_numbers = defaultdict(list)
    for case in cases:
        by_numbers[case.score.answer.other_numbers].append(case)
    missed = [case for case in cases if case.verdict.miss and case.miss.is_known]
    keys, numbers = {case.miss.key for case in missed}, {case.score.answer.other_numbers for case in missed}
    recorded = {each for case in cases for each in case.score.answer.key_values if each.part == case.part}
    is_one_key = len(recorded) == 1 or (not recorded and len(numbers) > 1 and len(keys) == 1 and "" not in keys)
    if is_one_key or not any(case.score.answer.form for case in cases):
        return [list(cases)]
    return sorted(by_numbers.values(), key=lambda own: own[0].score.answer.form)


def _agreements(cases: list[Case]) -> list[Agreement]:
    """Find the agreement on each form, and across forms where they are too small to show one by themselves."""
    if len(pools := by_key(cases)) <= 1:
        return [found] if (found := _agreement(cases)) else []
    own = [replace(found, form=pool[0].score.answer.form) for pool in pools if (found := _agreement(pool))]
    # Of many small forms, some have a few students with one named slip by chance.
    own = [each for each in own if not each.hint or len(each.cases) >= FEWEST_IN_A_PLURALITY]
    together = _across_forms(pools)
    if together and sum(len(each.cases) for each in own) < len(together.cases) / 2:
        return [together, *own]
    return own


def _across_forms(pools: list[list[Case]]) -> Agreement | None:
    """Find answers on several forms that are wrong in one way, though their values differ with the numbers."""
    cases = [case for pool in pools for case in pool]
    passed = sum(case.verdict.passed and not case.verdict.accepted for case in cases)
    against = [case for case in cases if case.verdict.miss or case.verdict.given]
    answered = passed + len(against)
    if len(against) <= passed:
        return None
    ways = {
        "made the same named slip": max(_by_slip(against), key=len, default=[]),
        "gave the same multiple of their own key": _largest_run(against, lambda answer, key: answer / key),
        "were the same amount off their own key": _largest_run(against, lambda answer, key: answer - key),
    }
    way = max(ways, key=lambda each: len(ways[each]))
    group = ways[way]
    if len(group) < FEWEST_TO_AGREE or len(group) <= answered / 2:
        on_small_forms = sum(len(pool) for pool in pools if len(pool) < FEWEST_ON_A_FORM)
        if len(against) < FEWEST_UNCOMPARED or passed > MOST_PASSING * answered or on_small_forms <= len(cases) / 2:
            return None
        way, group = "failed, with too few on each form to compare their answers", against
    is_news = len({case.score.answer.other_numbers for case in group}) > 1 and any(case.loses_points for case in group)
    return Agreement(group, passed, answered, 0, across_forms=way) if is_news else None


def _largest_run(cases: list[Case], relation: Callable[[float, float], float]) -> list[Case]:
    """The most single numbers that stand in one relation to their own keys, as closely as each is known."""
    ends = []
    for place, case in enumerate(cases):
        key = next((each.numbers for each in case.score.answer.key_values if each.part == case.part), ())
        if len(key) == len(case.miss.numbers) == 1 and key[0]:
            (answer,), (slack,) = case.miss.numbers, case.miss.slack
            low, high = sorted(relation(answer + each, key[0]) for each in (-slack, slack))
            ends += [(low, False, place), (high, True, place)]
    within, largest = set[int](), set[int]()
    for _, is_end, place in sorted(ends):
        if is_end and len(within) > len(largest):
            largest = set(within)
        within ^= {place}
    return [cases[place] for place in sorted(largest)]


def _agreement(cases: list[Case]) -> Agreement | None:
    """The group that tells against the key, if there is one and any of it still loses points."""
    # Those who were accepted stay in their group, so that accepting some of it never hides the rest.
    passed = sum(case.verdict.passed and not case.verdict.accepted for case in cases)
    against = [case for case in cases if case.verdict.miss or case.verdict.given]
    if len(against) < FEWEST_TO_AGREE or len(against) <= passed or not any(case.loses_points for case in against):
        return None
    answered, known = passed + len(against), [case for case in against if case.miss.is_known]
    if len(known) < FEWEST_TO_AGREE:
        is_suspect = not passed and len(against) >= FEWEST_UNCOMPARED
        unknown = [case for case in against if not case.miss.is_known]
        return Agreement(unknown, passed, answered, len(unknown)) if is_suspect else None
    largest = _largest_group(known)
    members = {case.score.student for case in largest}
    second = _largest_group([case for case in known if case.score.student not in members])
    # Of a plain test's failures, only a sample is compared.
    size, rival = (len(group) * len(against) / len(known) for group in (largest, second))
    is_plurality = size >= max(
        FEWEST_IN_A_PLURALITY, LEAST_PLURALITY * answered, TIMES_THOSE_WHO_PASSED * passed, TIMES_ANY_OTHER * rival
    )
    is_telling = len(largest) >= FEWEST_TO_AGREE and (size > answered / 2 or is_plurality)
    if is_telling and any(case.loses_points for case in largest):
        return Agreement(largest, passed, answered, len(against) - len(known))
    return None


def _largest_group(cases: list[Case]) -> list[Case]:
    """The most answers that are alike, or that make the same named slip."""
    equal: dict[Hashable, list[Case]] = defaultdict(list)
    for case in cases:
        equal[case.miss.fault, case.verdict.given or case.miss.answer, case.miss.numbers].append(case)
    distinct = sorted(equal.values(), key=len, reverse=True)
    groups = (
        [
            *centre,
            *(case for other in distinct if other is not centre and _alike(centre[0], other[0]) for case in other),
        ]
        for centre in distinct[:MOST_CENTRES]
    )
    return max((*groups, *_by_slip(cases)), key=len, default=[])


def _by_slip(cases: list[Case]) -> Iterator[list[Case]]:
    slips = [slip_of(case.score, case.verdict) for case in cases]
    for slip in sorted(set(slips) - {""}):
        yield [case for case, own in zip(cases, slips, strict=True) if own == slip]


def _alike(centre: Case, other: Case) -> bool:
    """Whether two wrong answers are the same, within what is known of the second."""
    ours, theirs = centre.miss, other.miss
    if centre.verdict.given and centre.verdict.given == other.verdict.given:
        return True
    if not ours.numbers or (ours.fault, len(ours.numbers)) != (theirs.fault, len(theirs.numbers)):
        return False
    # By the other's slack, or one vague answer, such as a plot on a coarse grid, would gather all the rest.
    return all(abs(a - b) <= slack for a, b, slack in zip(ours.numbers, theirs.numbers, theirs.slack, strict=True))
