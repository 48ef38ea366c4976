from django.db import connection
from django.test.utils import CaptureQueriesContext

from evaluations.protocol.events import failure
from frontend.views.session_list import PAGE_SIZE
from tests.support.sessions.recorded import asking, failed_check, record, working


def standings(client, **query):
    rows = client.get("/sessions/", query).context["rows"]
    return {row.session.id: row.badge.words for row in rows}


def test_a_newcomer_is_told_how_to_begin(visit):
    assert "Start your first session" in visit("rater").get("/").text


def test_the_list_says_whose_move_it_is(people, visit):
    ready = working()
    broken = [failure("setup_failed", "task", "No such program.")]
    cases = [[], ready, asking(), ready + failed_check(), broken]
    ids = [record(people["rater"], events).id for events in cases]

    def words(name):
        found = standings(visit(name))
        return [found[each] for each in ids]

    unrated = "Rate to see the verdict"
    assert words("rater") == ["Preparing", "Agent’s move", "Your move", unrated, "Error"]
    assert words("researcher") == ["Preparing", "Agent’s move", "Rater’s move", "Failed", "Error"]
    assert standings(visit("other")) == {}


def test_a_long_list_takes_no_more_queries_and_keeps_a_waiting_session_first(people, visit):
    client = visit("researcher")
    waiting = record(people["researcher"], asking())
    events = working() + failed_check()
    record(people["rater"], events, waiting.task)
    with CaptureQueriesContext(connection) as short:
        client.get("/sessions/")
    queries = len(short)
    for _ in range(PAGE_SIZE + 1):
        record(people["rater"], events, waiting.task)
    with CaptureQueriesContext(connection) as long:
        first_page = standings(client)
    assert len(long) == queries
    assert len(first_page) == PAGE_SIZE
    assert next(iter(first_page)) == waiting.id
    assert len(standings(client, page=2)) == 3
    assert standings(client, page="nonsense") == first_page
