import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluations.packs import PackError, read_json_file
from evaluations.packs.jsontext import JsonError, parse_json
from evaluations.packs.limits import MAX_JSON_BYTES

VALUE = {"text": "São João, 会议 // not a comment, ] /* nor this */", "list": [1, 2.5, None]}
TEXT = json.dumps(VALUE, indent=2, ensure_ascii=False)

strings = st.text('ab"\\/*,]} \n会', max_size=12)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | strings,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(strings, inner, max_size=4),
    max_leaves=12,
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_any_unicode_encoding_and_line_ending_reads_alike(encoding, newline):
    assert parse_json(f"{TEXT}\n// the end\n".replace("\n", newline).encode(encoding)) == VALUE


@settings(derandomize=True, database=None, deadline=None)
@given(values)
def test_comments_and_trailing_commas_change_nothing(value):
    text = json.dumps([value], indent=1, ensure_ascii=False)
    text = re.sub(r"\n(?= *[\]}])", ",\n", text).replace("\n", ' /* a, "b */ // c "d\n')
    assert parse_json(text.encode()) == [value]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.binary(max_size=30) | st.text('{}[]",:/*\\\n 1eu', max_size=30).map(str.encode))
def test_any_bytes_give_storable_json_or_a_cause(content):
    try:
        value = parse_json(content)
    except JsonError as error:
        value = str(error)
    assert b"\\u0000" not in json.dumps(value, ensure_ascii=False, allow_nan=False).encode()


def test_what_a_database_cannot_hold_is_replaced():
    content = rb'{"a\u0000": "\ud800 \ud83d\ude00"}'
    assert parse_json(content) == {"a\ufffd": "\ufffd 😀"}


MALFORMED = {
    "line 4, column 3: not valid JSON": b'/* one\ntwo */ {\n  "a": 1\n  "b": 2}',
    r"invalid \escape": rb'{"command": "grep \d"}',
    "a string is not closed": b'{"a": "b\n}',
    "ends too early": b'{"a": [1,',
    "is empty": b" \n",
    "line 2: the text is not UTF-8": '{\n"a": "Köln"}'.encode("cp1252"),
    "'a' appears twice": b'{"a": 1, "a": 2}',
    "finite, not nan": b"[NaN]",
    "finite, not inf": b"[1e999]",
    "too many digits": b"9" * 5000,
    "nested more than 64": b"[" * 100 + b"]" * 100,
    "values are nested": b"[" * 100_000,
    "limit of 16 MiB": b" " * (MAX_JSON_BYTES + 1),
}


@pytest.mark.parametrize("cause", MALFORMED)
def test_a_malformed_file_is_refused_with_its_name_and_the_cause(tmp_path, cause):
    (tmp_path / "steps.json").write_bytes(MALFORMED[cause])
    with pytest.raises(PackError, match=rf"steps\.json: .*{re.escape(cause)}"):
        read_json_file(tmp_path / "steps.json")


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(PackError, match=r"gone\.json: No such file"):
        read_json_file(tmp_path / "gone.json")
