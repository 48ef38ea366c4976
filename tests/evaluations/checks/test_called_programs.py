import pytest

from evaluations.checks.called_programs import calls_in, files_run


@pytest.mark.parametrize(
    ("line", "programs"),
    [
        ("a x | b 'c; d' && e", "a b e"),
        ('x=$(a /tmp/f 2>/dev/null); echo "y=$(b)"', "a true b echo"),
        ("if a; then sudo -n b; fi", "a b fi"),
        ("A=1 timeout 5 a > b", "a"),
        ("bash -lc 'a | b'", "bash a b"),
        ("a <<'END' | b\nc\nEND\nd # e; f", "true b a d"),
        ("a 'unclosed", "a"),
    ],
)
def test_programs_are_told_from_their_arguments(line, programs):
    assert [call[0] for call in calls_in(line)] == programs.split()


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("blender -b a.blend --python /tmp/c.py 2>&1 | grep R", ["/tmp/c.py"]),
        ("cd x && python3 -B c.py d.py; . e.sh; ./f g.sh", ["c.py", "e.sh", "./f"]),
        ("""python3 -c 'exec(open("/tmp/c.py").read())'""", ["/tmp/c.py"]),
        ("python3 -m pytest -q test_a.py", ["test_a.py"]),
        ("x=$(cat /tmp/a.py); test ! -e /tmp/b.sh; zip c.zip d.js", []),
        ("""python3 -c 'print(open("/tmp/a.py").read())'""", []),
    ],
)
def test_a_file_that_is_only_read_is_not_run(line, files):
    assert files_run(calls_in(line)) == files
