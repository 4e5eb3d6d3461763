"""Lists of results, as frames and in a notebook."""

from graphrec.results import Community, Match, Reason, Recommendation, ResultList

MATCHES = ResultList([Match("1", "Air", 0.5), Match("2", "<b>", 0.0)], Match)


def test_a_slice_is_still_a_table():
    assert MATCHES[1:].to_frame().equals(MATCHES.to_frame()[1:])
    assert MATCHES[:0].to_frame().columns == ["id", "name", "score"]
    assert (MATCHES[0], MATCHES[:1]) == (Match("1", "Air", 0.5), [MATCHES[0]])


def test_a_notebook_shows_nested_results_by_name():
    html = ResultList([Community("Air", 0, MATCHES, ["ann", "bob"])])._repr_html_()
    assert "<td>Air</td><td>0</td><td>Air, &lt;b&gt;</td><td>ann, bob</td>" in html


def test_strangers_keep_their_count_when_they_are_hidden_again():
    because = [Reason("neighbour", name, name, 0.25) for name in ("ann", "bob", "cat")]
    hidden = Recommendation(1, "1", "Air", 0.75, False, because).without_strangers()
    assert hidden.without_strangers() == hidden
    assert hidden.because == [Reason("neighbour", "", "3 similar listeners", 0.75)]
