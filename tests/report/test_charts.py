import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairgap.document.charts.canvas import SERIES, house_style
from fairgap.document.charts.intervals import Axis, IntervalRow, interval_plot
from fairgap.document.charts.labels import distinct, distinct_among, ems, wrapped
from fairgap.document.exhibits.shared import drawn


def marks(rows, axis):
    with house_style():
        [axes] = interval_plot(rows, axis).axes
    return axes, {line.get_marker(): list(line.get_xdata()) for line in axes.lines}


@given(st.text(max_size=200), st.floats(5, 30), st.integers(1, 3))
def test_a_label_fits_its_room(text, room, most):
    lines = wrapped(text, room, most)
    assert len(lines) <= most
    assert max(map(ems, lines)) <= room + 1e-9


def test_long_labels_that_differ_at_the_end_stay_apart():
    start = "Native Hawaiian or Other Pacific Islander, born abroad & "
    assert wrapped(start + "Female", 14) != wrapped(start + "Male", 14)


def test_long_labels_that_differ_only_in_the_middle_show_that_part():
    start = "Applicants to the graduate programme in the department of applied "
    end = " who were born abroad and first applied before the year two thousand"
    subjects = ["physics", "history", "geology", "algebra"]
    shown = distinct([start + subject + end for subject in subjects], 14, 3)
    assert [subject in " ".join(lines) for subject, lines in zip(subjects, shown, strict=True)] == [
        True
    ] * 4


@given(st.lists(st.text("ab ", max_size=40), unique=True, max_size=6), st.integers(1, 3))
def test_different_labels_never_look_alike(middles, most):
    shown = distinct([f"{'x' * 60}{middle}{'y' * 60}" for middle in middles], 14, most)
    assert len(set(map(tuple, shown))) == len(middles)
    assert all(ems(line) <= 14 + 1e-9 for lines in shown for line in lines)


def test_a_label_is_distinct_from_those_of_groups_that_are_not_drawn():
    label = "Applicants to the graduate programme in the department of {} who were born abroad"
    label = "Full-time and part-time " * 3 + label + " before the year two thousand"
    physics, history = label.format("applied physics"), label.format("applied history")
    rows = [IntervalRow(physics, {"": (0.7, 0.6, 0.8)})]

    def drawn_label():
        return " ".join(text.get_text() for text in marks(rows, Axis(""))[0].texts)

    with distinct_among([physics, history]):
        assert "physics" in drawn_label()
    assert "physics" not in drawn_label()


@given(st.lists(st.sampled_from(["unknown", "groups", "non-white", "female"]), max_size=12))
@pytest.mark.parametrize("most", [1, 2, 3])
def test_a_shortened_label_keeps_whole_words(most, words):
    shown = " ".join(wrapped(" ".join(words), 12, most)).replace("…", " ")
    assert set(shown.split()) <= set(words)


@pytest.mark.parametrize("most", [1, 2, 3])
def test_a_shortened_label_never_moves_or_drops_a_negation(most):
    for label in (
        "Applicants who told the lender in writing that they were not of Hispanic origin",
        "American Indian or Alaska Native, not Hispanic or Latino, aged sixty-two and over",
    ):
        assert label.startswith(" ".join(wrapped(label, 14, most)).removesuffix("…"))


def test_a_key_and_an_axis_title_are_wrapped_whole_and_stay_in_the_figure():
    names = ["Adjusted gap, with unknown groups", "Gap among comparable people " * 3 + "only"]
    title = "difference in the false positive rate, in percentage points"
    axes, _ = marks([IntervalRow("a", dict.fromkeys(names, (1, 0, 2)))], Axis(title, worse="lower"))
    [key] = axes.figure.legends
    assert [text.get_text().replace("\n", " ") for text in key.get_texts()] == names
    assert title in axes.get_xlabel().replace("\n", " ")
    axes.figure.draw_without_rendering()
    assert axes.get_window_extent().y1 <= key.get_window_extent().y0
    assert key.get_window_extent().x1 <= axes.figure.bbox.x1
    assert axes.xaxis.label.get_window_extent().y0 >= 0


def test_an_interval_plot_draws_each_number_where_it_is():
    rows = [IntervalRow("a", {"": (0.7, 0.6, 0.85)}), IntervalRow("b", {"": (1.1, 0.9, 1.3)})]
    axes, points = marks(rows, Axis("ratio", 1, [0.8]))
    assert points["o"] == [0.7, 1.1]
    spans = [segment[:, 0] for segment in axes.collections[0].get_segments()]
    assert np.allclose(spans, [[0.6, 0.85], [0.9, 1.3]])
    rules = [line.get_xdata()[0] for line in axes.lines if line.get_marker() == "None"]
    assert rules == [1, 0.8]


def test_an_open_or_vast_interval_ends_in_an_arrow_and_leaves_room_for_the_others():
    ends = {"a": 0.8, "b": None, "c": 900.0}
    axes, points = marks(
        [IntervalRow(n, {"": (0.7, 0.6, end)}) for n, end in ends.items()], Axis("", 1)
    )
    assert points[">"] == [axes.get_xlim()[1]] * 2
    assert axes.get_xlim()[1] < 3


def test_no_two_series_share_a_shape():
    assert len({marker for _, marker in SERIES}) == len(SERIES)


@given(st.lists(st.integers(), unique=True, max_size=60))
def test_a_figure_keeps_the_weightiest_in_order_and_counts_the_others(items):
    shown, notes = drawn(items, lambda item: item, "items", "the largest")
    hidden = set(items) - set(shown)
    assert shown == [item for item in items if item not in hidden]
    assert all(item < min(shown) for item in hidden)
    assert [f"leaves out {len(hidden)}." in note for note in notes] == [True] * bool(hidden)
