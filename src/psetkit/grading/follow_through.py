"""Decide which of a student's failures only repeat an earlier mistake. docs/follow-through.md has the rules."""

import hashlib
from dataclasses import dataclass, field, replace

from psetkit.checks.base import Check, CheckError, sentence
from psetkit.checks.verdicts import Outcome, Verdict
from psetkit.errors import listed
from psetkit.grading.derivation import Criterion, Variable
from psetkit.grading.execution import Execution
from psetkit.grading.lending import Loan
from psetkit.grading.mistakes import Mistakes
from psetkit.grading.reference import Reference
from psetkit.grading.reworking import Earlier

MOST_LOANS = 20
"""How often one notebook is run again. What is left after that goes to a person."""
MOST_LEFT_OUT = 4
"""Of several separate mistakes, how many are tried as the one that the student did not carry forward."""
_DIGEST_CHARACTERS = 8


@dataclass
class _Trial:
    """What the two directions have made of one criterion."""

    check: Check | None
    verdicts: list[Verdict]
    ruled_out: set[Variable] = field(default_factory=set)
    """Wrong answers that cannot explain what still fails."""
    unsure: set[int] = field(default_factory=set)
    """The places of parts that may have passed."""

    @property
    def fails(self) -> bool:
        return any(each.outcome is Outcome.FAILED for each in self.verdicts)

    def take(self, outcomes: list[Outcome], earlier: set[Variable]) -> None:
        """Keep what a second judging gains. With no `earlier` mistake to name, it was right but for rounding."""
        pairs = list(zip(self.verdicts, outcomes, strict=True))
        gains = any(verdict.outcome is Outcome.FAILED and outcome is Outcome.PASSED for verdict, outcome in pairs)
        for place, (verdict, outcome) in enumerate(pairs):
            if verdict.passed and outcome is not Outcome.PASSED:
                if gains and self.check and self.check.is_provisional(verdict):
                    fault = "does not say rightly" if outcome is Outcome.FAILED else "may not say"
                    reason = sentence(verdict.label, f"{fault} which is which")
                    self.verdicts[place] = Verdict(verdict.label, verdict.points, outcome, reason)
            elif verdict.outcome is not Outcome.FAILED or outcome is Outcome.FAILED:
                continue
            elif outcome is Outcome.PASSED:
                reason = follows_from(verdict.label, earlier) if earlier else ""
                self.verdicts[place] = Verdict(verdict.label, verdict.points, outcome, reason, followed=bool(earlier))
            else:
                self.unsure.add(place)


def follow_through(
    student: Execution, reference: Reference, verdicts: dict[str, list[Verdict]]
) -> dict[str, list[Verdict]]:
    """The verdicts, by criterion, once each failure has been tried in both directions."""
    master = reference.master
    can_follow = master.checks or master.follows_plain_tests
    if not (can_follow and any(each.outcome is Outcome.FAILED for parts in verdicts.values() for each in parts)):
        return verdicts
    mistakes = Mistakes(student, reference.derivation, reference.comparer, verdicts)
    return Follower(student, reference, verdicts, mistakes).verdicts()


class Follower:
    """Tries one student's failures in order, by reworking and then by lending."""

    def __init__(
        self, student: Execution, reference: Reference, verdicts: dict[str, list[Verdict]], mistakes: Mistakes
    ) -> None:
        self._student, self._reference, self._first = student, reference, verdicts
        self._mistakes, self._verdicts = mistakes, dict(verdicts)
        self._loans: dict[frozenset[Variable], dict[Criterion, list[Outcome] | None]] = {}
        self._runs_left = MOST_LOANS
        self._right_code: set[Variable] = set()
        """Wrong answers whose code passed with a loan, so that they need no loan of their own."""
        self._followed: set[Criterion] = set()

    def verdicts(self) -> dict[str, list[Verdict]]:
        """The verdicts, by criterion, after follow-through."""
        for criterion in self._mistakes.to_follow:
            trial = _Trial(criterion.check, list(self._first[criterion.id]))
            self._rework(criterion, trial)
            if trial.fails:
                self._lend(criterion, trial)
            if trial.fails:
                self._leave_to_a_person(criterion, trial)
            else:
                self._followed.add(criterion)
            self._verdicts[criterion.id] = trial.verdicts
        return self._verdicts

    def _rework(self, criterion: Criterion, trial: _Trial) -> None:
        """Put their answers in our solution."""
        mistakes, check = self._mistakes, criterion.check
        if check is None or not any("value" in each for each in self._student.evidence(check)):
            return
        earlier = mistakes.as_data(criterion)
        if not (own := {variable for variable, each in earlier.items() if each.given is not each.right}):
            return
        nearest = mistakes.in_the_authors_working(criterion)
        if self._try_key(criterion, trial, earlier, own) and nearest <= own:
            trial.ruled_out |= own
        separate = sorted(each for each in own & mistakes.wrong if not self._is_followed(each))
        for left_out in separate[:MOST_LEFT_OUT] if len(separate) > 1 else ():
            if trial.fails:
                mended = earlier | {left_out: Earlier(earlier[left_out].right, earlier[left_out].right)}
                self._try_key(criterion, trial, mended, own - {left_out})

    def _try_key(
        self, criterion: Criterion, trial: _Trial, earlier: dict[Variable, Earlier], own: set[Variable]
    ) -> bool:
        """Judge by the key that these answers lead to. Returns whether there is one."""
        assert criterion.check
        if (key := self._reference.reworker.key(criterion, earlier)) is None:
            return False
        try:
            second = self._reference.comparer.judge(
                criterion.check, self._student.evidence(criterion.check), key.evidence
            )
        except CheckError:
            return False
        if len(second) != len(trial.verdicts):
            return False
        outcomes = [Outcome.NEEDS_PERSON if each.passed and key.is_trivial else each.outcome for each in second]
        trial.take(outcomes, self._to_name(own, self._reference.derivation.working.basis(criterion).nearest))
        return True

    def _lend(self, criterion: Criterion, trial: _Trial) -> None:
        """Put our answers in their code: first the checked ones, then any unchecked ones that may hold a mistake."""
        mistakes, lender = self._mistakes, self._reference.lender
        used = mistakes.in_their_code(criterion)
        loan = {
            each: mistakes.student.line_of[each] for each in used - self._right_code if lender.can_lend(each, criterion)
        }
        is_whole = loan.keys() == used - self._right_code
        if loan and self._try_loan(criterion, trial, loan, used) and is_whole:
            trial.ruled_out |= used
        outcomes = self._loans.get(frozenset(loan), {}).get(criterion)
        if outcomes and set(outcomes) == {Outcome.PASSED} and len(mistakes.judges_of(criterion)) == 1:
            self._right_code.update(criterion.subjects)
        suspects = mistakes.shared_working(criterion, self._followed)
        lendable = {each: line for each, line in suspects.items() if lender.can_lend(each, criterion)}
        if trial.fails and lendable and self._try_loan(criterion, trial, loan | lendable, used | lendable.keys()):
            trial.ruled_out |= lendable.keys()

    def _try_loan(self, criterion: Criterion, trial: _Trial, loan: Loan, named: set[Variable]) -> bool:
        """Judge their code with the loan. Returns whether a failure there can be believed."""
        mistakes, lender = self._mistakes, self._reference.lender
        if criterion not in self._loans.get(lent := frozenset(loan), {}):
            if not self._runs_left:
                return False
            self._runs_left -= 1
            later = mistakes.to_follow[mistakes.to_follow.index(criterion) :]
            sharing = [
                each
                for each in later
                if each is criterion
                or (lent <= mistakes.in_their_code(each) and all(lender.can_lend(name, each) for name in lent))
            ]
            whole_loan = lender.with_their_samples(loan, mistakes.student)
            self._loans[lent] = lender.outcomes(self._student, mistakes.student.flow, whole_loan, sharing)
        if (outcomes := self._loans[lent][criterion]) is None:
            return False
        if criterion.check is None:
            outcomes = outcomes * len(trial.verdicts)
        if len(outcomes) != len(trial.verdicts):
            return False
        trial.take(outcomes, self._to_name(named, mistakes.student.basis(criterion).nearest))
        return not trial.fails or all(map(lender.is_faithful, sorted(loan)))

    def _leave_to_a_person(self, criterion: Criterion, trial: _Trial) -> None:
        """Hold each failed part that an earlier mistake may explain, although neither direction can show it."""
        mistakes, check = self._mistakes, criterion.check
        # A check that reads an earlier answer itself has already allowed for it.
        expected = {each for each in mistakes.in_the_authors_working(criterion) if each.name not in criterion.reads}
        used = mistakes.in_their_code(criterion) & mistakes.student.basis(criterion).nearest
        suspects = expected | used | mistakes.shared_working(criterion, self._followed).keys()
        suspects |= mistakes.in_the_same_loop(criterion, self._followed)
        # With no key to work by, a plain test that fails on its own code is simply wrong.
        unexplained = suspects - trial.ruled_out if check and not mistakes.is_filler(criterion) else set()
        for place, verdict in enumerate(trial.verdicts):
            may_follow = unexplained and check and check.may_follow(verdict)
            if verdict.outcome is Outcome.FAILED and (may_follow or place in trial.unsure):
                earlier = unexplained or suspects or set(mistakes.as_data(criterion))
                trial.verdicts[place] = replace(
                    verdict,
                    outcome=Outcome.NEEDS_PERSON,
                    reason=f"{verdict.reason} It may follow from your {quoted(earlier)}, so a person will check it.",
                    earlier="; ".join(map(self._in_brief, sorted(earlier))),
                    earlier_names=tuple(sorted({each.name for each in earlier})),
                )

    def _to_name(self, earlier: set[Variable], nearest: frozenset[Variable]) -> set[Variable]:
        """Those of these answers that a later one is said to follow from. Rounding is no mistake."""
        judges = self._reference.derivation.judges
        mistaken = {
            variable
            for variable in earlier
            if variable not in judges
            or any(
                each.followed or not each.passed
                for criterion in judges[variable]
                for each in self._verdicts.get(criterion.id, ())
            )
        }
        return mistaken & nearest or mistaken

    def _in_brief(self, variable: Variable) -> str:
        """An earlier answer in a form that is equal for students who made the same mistake."""
        judges = self._reference.derivation.judges.get(variable, [])
        given = [each.given for criterion in judges for each in self._first.get(criterion.id, ()) if not each.passed]
        if given and all(given):
            return f"{variable.name} = {' | '.join(given)}"
        code = "\n".join(line.statement.text for line in self._mistakes.student.flow.in_section(variable.section))
        return f"{variable.name}, from code {hashlib.sha256(code.encode()).hexdigest()[:_DIGEST_CHARACTERS]}"

    def _is_followed(self, variable: Variable) -> bool:
        """Whether a wrong answer has been found to follow from an earlier one."""
        return not self._followed.isdisjoint(self._reference.derivation.judges[variable])


def follows_from(label: str, earlier: set[Variable]) -> str:
    """Tell a student that a part keeps its points, and which of their answers it follows from."""
    return sentence(label, f"follows correctly from your {quoted(earlier)}, so it earns its points")


def quoted(variables: set[Variable]) -> str:
    """The variables' names as a list in words, each in backticks."""
    return listed(f"`{name}`" for name in dict.fromkeys(each.name for each in sorted(variables)))
