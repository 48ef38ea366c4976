import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluations.protocol.scripts import MAX_ENTRIES, ScriptError, parse_script

values = st.recursive(st.none() | st.integers() | st.floats() | st.text(max_size=4), st.lists)
entries = st.dictionaries(
    st.sampled_from(["action", "text", "coordinate", "duration", "note"]),
    values | st.sampled_from(["ask", "done", "key", "wait", "left_click", "zoom"]),
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(entries | values, max_size=3))
def test_any_json_is_read_whole_or_refused_by_step(script):
    try:
        outcome = len(parse_script(script))
    except ScriptError as error:
        outcome = str(error)[:5]
    assert outcome in (len(script), "step ")


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ({"action": "done"}, "a script is a JSON list"),
        ([{"action": "done"}, {"action": "clik"}], "step 2: unknown action 'clik'"),
        ([{"text": "hi"}], 'step 1: the field "action" is missing'),
        ([{"action": "wait", "duration": 301}], "wait.duration: .* 300"),
        ([{"action": "left_click", "coordinates": [1, 2]}], "coordinates"),
        ([{"action": "done"}] * (MAX_ENTRIES + 1), "at most 10,000 steps"),
    ],
)
def test_a_bad_script_is_refused_with_its_cause(script, message):
    with pytest.raises(ScriptError, match=message):
        parse_script(script)
