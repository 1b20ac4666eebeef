import pytest

from basketlab.lab.prose import count, tally


@pytest.mark.parametrize(
    ("holds", "words"),
    [
        ([], "no edge"),
        ([0], "no edge"),
        ([1], "the one edge"),
        ([1, 1], "both edges"),
        ([0, 0], "neither edge"),
        ([0, 0, 0], "none of the 3 edges"),
        ([1, 0, 0], "1 of the 3 edges"),
        ([1] * 1200, "all 1,200 edges"),
    ],
)
def test_a_tally_reads_well_for_none_one_and_all(holds, words):
    assert tally(holds, "edge") == words


def test_a_count_agrees_with_its_noun():
    assert [count(n, "link") for n in (0, 1, 2000)] == ["no links", "1 link", "2,000 links"]
