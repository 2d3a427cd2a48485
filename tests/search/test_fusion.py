from memsync.search import Hit
from memsync.search.fusion import fuse


def order(*rankings, **how):
    return [hit.id for hit in fuse(*rankings, **how)]


def test_what_both_rankings_have_beats_what_leads_only_one():
    assert order([Hit("a", 9), Hit("b", 8)], [Hit("c", 0.7), Hit("b", 0.6)]) == ["b", "a", "c"]


def test_the_scale_of_keyword_scores_does_not_matter():
    close = [Hit("b", 0.6)]
    assert fuse([Hit("a", 2), Hit("b", 1)], close) == fuse([Hit("a", 200), Hit("b", 100)], close)


def test_either_ranking_alone_keeps_its_order_and_ties_go_by_id():
    hits = [Hit("z", 0.9), Hit("b", 0.5), Hit("a", 0.5)]
    assert order(hits, []) == order([], hits) == ["z", "a", "b"]
    assert fuse([], []) == []


def test_the_weight_decides_between_them():
    rankings = [Hit("word", 1)], [Hit("meaning", 0.9)]
    assert order(*rankings, weight=0.2)[0] == "word" and order(*rankings, weight=0.8)[0] != "word"
