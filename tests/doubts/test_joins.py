"""What is asked about a join, and what each answer gives."""

import pytest

IDS = [str(number) for number in range(101, 141)]
AUDIT = ("--decision", "hired", "--sensitive", "sex", "--json", "-")


@pytest.fixture
def command(tmp_path):
    def write(applicants, survey):
        hires = (f"{key},{int(row % 3 == 0)}" for row, key in enumerate(applicants))
        (tmp_path / "a.csv").write_text("\n".join(["key,hired", *hires]))
        (tmp_path / "s.csv").write_text("\n".join(["key,sex", *survey]))
        return "audit", tmp_path / "a.csv", "--join", f"{tmp_path / 's.csv'} on key", *AUDIT

    return write


def answers(keys):
    return [f"{key},{'FM'[row % 2]}" for row, key in enumerate(keys)]


def matched(run):
    return run.out.partition('"matched":')[2].partition(",")[0].strip()


def test_a_key_that_repeats_with_other_values_is_asked_about(ask, command):
    asked = ask(*command(IDS, [*answers(IDS), "101,M"]))["join_keys_repeat"]
    assert [answer.flags[1] for answer in asked.question.answers] == [
        *("key=blank", "key=last", "key=first")
    ]
    assert "101" not in asked.question.text


def test_keys_of_the_survey_that_differ_only_in_zeros_may_be_two_people(ask, command):
    asked = ask(*command([*IDS, "7"], [*answers(IDS), "007,F", "7,M"]))["join_keys_repeat"]
    assert asked.question.answers[-1].flags == ["--join-rule", "key=exact"]


def test_keys_of_the_table_that_differ_only_in_zeros_may_be_two_people(ask, command):
    asked = ask(*command([*IDS, "007", "7"], answers([*IDS, "7"])))["join_keys_merge"]
    assert list(map(matched, asked.runs)) == ["41", "42"]


def test_hardly_any_match_on_either_side_is_asked_about(ask, command):
    ours, theirs = ([str(key) for key in range(start, start + 400)] for start in (1, 361))
    asked = ask(*command(ours, answers(theirs)))["join_few_matches"]
    assert list(map(matched, asked.runs)) == ["40"]


def test_a_survey_that_few_answered_is_no_doubt(cli, command):
    run = cli(*command(range(400), answers(IDS)))
    assert (run.status, matched(run)) == (0, "40")
