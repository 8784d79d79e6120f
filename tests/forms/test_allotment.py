"""Who gets which form, and how a student finds theirs."""

import json
import random
from collections import Counter

import pytest

from psetkit.course.settings import Settings, read_settings
from psetkit.errors import PsetkitError
from psetkit.notebooks.packed_snapshots import SharedText, unpacked
from psetkit.records.class_forms import Recipient
from psetkit.records.forms import EVERYONE, GivenForms, allot, groups_of
from psetkit.records.teams import Teams
from psetkit.workflows.public.form_handout import notes_on_lookup, public_table, staff_table
from psetkit.workflows.public.form_lookup import form_of

CLASS = [f"simulated-{number:04}" for number in range(400)]


def forms_of(students, count, teams=None, given=None, term=0):
    settings = Settings.model_validate({"ASSIGNMENTS": {"ps": {"forms": count}}, "NUMBERS": term})
    return allot(settings, "ps", groups_of(students, Teams(teams or {})), given or GivenForms())


def student(id_, form, email="", name=""):
    return Recipient(id_, name, email, "", (email,) if email else (), form, None)


def test_a_form_depends_on_no_other_student_and_a_new_term_reshuffles():
    forms = forms_of(CLASS, 8)
    assert all(30 < Counter(forms.values())[form] < 70 for form in range(1, 9))
    assert forms_of(CLASS[::3], 8).items() <= forms.items()
    assert 300 < len(forms_of(CLASS, 8, term=1).items() - forms.items()) < 380


def test_a_change_of_the_count_moves_only_those_who_must_move():
    before = forms_of(CLASS, 4)
    given = GivenForms().after(before, 4)
    more, fewer = forms_of(CLASS, 8, given=given), forms_of(CLASS, 3, given=given)
    assert set(more.values()) == set(range(1, 9)) and set(fewer.values()) == {1, 2, 3}
    assert all(more[each] == form or more[each] > 4 for each, form in before.items())
    assert all(fewer[each] == form or form == 4 for each, form in before.items())


def test_a_new_team_keeps_the_form_that_most_of_it_had():
    given = GivenForms().after({"a": 2, "b": 2, "c": 3, "d": 8}, 8)
    assert forms_of("abcd", 8, {"T": ["a", "b", "c"]}, given) == {"a": 2, "b": 2, "c": 2, "d": 8}


@pytest.mark.parametrize("seed", range(20))
def test_nobody_holds_anothers_form_for_having_followed_the_page(seed):
    chance, given, followed, last = random.Random(seed), GivenForms(), set(), ({}, None, None)
    for _ in range(8):
        count, students = chance.choice([2, 5, "each", "each"]), chance.sample(CLASS[:20], 15)
        teams = {f"T{place}": students[place * 3 : place * 3 + 3] for place in range(chance.randrange(3))}
        forms = forms_of(students, count, teams, given)
        assert all(len({forms[each] for each in members}) == 1 for members in teams.values())
        if count == "each":
            assert len(set(forms.values())) == 15 - 2 * len(teams)
        if count == last[1] == "each" and not teams and not last[2]:
            stayed = forms.keys() & last[0].keys()
            assert all(forms[each] == last[0][each] for each in stayed)
        given, last = given.after(forms, max(forms.values()) if count == "each" else count), (forms, count, teams)
        assert forms_of(students, count, teams, given) == forms
        # The page sends to form 1 whoever it does not know.
        followed |= forms.items() | {(each, 1) for each in CLASS[:20] if each not in forms}
        assert not any(given.is_anothers(form, [each]) for each, form in followed)


def test_another_students_form_is_known_as_such():
    given = GivenForms().after({"a": 2, "b": 3})
    assert given.is_anothers(3, ["a"]) and given.is_anothers(1, ["a"]) and not given.is_anothers(3, ["a", "b"])
    assert not given.after({EVERYONE: 1}).is_anothers(1, ["a"])


def test_an_id_is_found_however_it_is_typed():
    students = [student("AbC12", 2, "Student.One@example.edu"), student("00123456", 3), student("xy", 4)]
    students += [student("one", 5, "xy@example.edu"), student("Twin", 6), student("twin", 7)]
    students += [student("zeros", 8, "0456@example.edu")]
    table = public_table(students).model_dump()
    typed = {" abc 12\u00a0": 2, "ＡＢＣ１２": 2, "STUDENT.ONE@example.edu": 2, "student.one": 2, "123-456": 3}
    typed |= {"00123456@example.edu": 3, "xy": 4, "xy@example.edu": 5, "xy@other.example": 4}
    typed |= {"student.one@alias.example": 2, "456": 8}
    typed |= {"abc13": None, "twin": None, "": None}
    assert {each: form_of(each, **table) for each in typed} == typed
    assert "Twin, twin" in notes_on_lookup("ps", students)[0]


def test_a_large_class_is_found_and_typos_are_not():
    students = [student(f"s{number}", number + 1, f"m{number}@example.edu") for number in range(1500)]
    table = public_table(students).model_dump()
    assert all(form_of(each.id, **table) == form_of(each.email, **table) == each.form for each in students)
    assert sum(bool(form_of(f"s{number}x", **table)) for number in range(5000)) < 10


def test_trying_every_id_does_not_list_the_class_even_with_several_tables():
    """Each key that a table confirms independently would leave a two-thousandth of the strangers."""
    ids = [str(number) for number in range(100_000, 100_020)]
    strangers = map(str, range(200_000, 210_000))
    first = public_table([student(each, 1 + place % 3) for place, each in enumerate(ids)]).forms
    later = public_table([student(each, 1 + place % 5, f"{each}@example.edu") for place, each in enumerate(ids)]).forms
    passing = [each for each in strangers if form_of(each, first)]
    assert len(first) == len(later) == len(ids) and 0 < len(passing) < 10
    assert all(form_of(each, later) and form_of(f"{each}@example.edu", later) for each in passing)


def test_the_staffs_table_is_safe_in_a_spreadsheet():
    assert b"a,'=1+1,,,2,x y" in staff_table([student("a", 2, name="=1+1")], {"file": {2: ["x", "y"]}})


@pytest.mark.parametrize("value", ["0", "True", "2.5", "'8'", "'all'", "10**6"])
def test_a_faulty_number_of_forms_is_refused(tmp_path, value):
    with pytest.raises(PsetkitError, match=r'\["forms"\].*\b1\b.*\b5000\b.*"each"'):
        read_settings(tmp_path / "course_config.py", f"ASSIGNMENTS = {{'ps': {{'forms': {value}}}}}".encode())


@pytest.mark.parametrize("seed", range(10))
def test_a_packed_snapshot_is_read_back_whole(seed):
    chance = random.Random(seed)
    words = ["\n", "\\n", "\\", "n", "é", '"', "a line that is long enough to refer to\n"]
    base, own = ({"cells": ["".join(chance.choices(words, k=30)) for _ in range(5)]} for _ in range(2))
    own["cells"][1:3] = base["cells"][:2]
    shared = SharedText(json.dumps(base, indent=1))
    assert unpacked(shared.pack(json.dumps(own, indent=1)), {shared.sha256: shared.text.encode()}.get) == own
