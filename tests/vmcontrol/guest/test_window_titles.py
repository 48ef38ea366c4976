import pytest

from vmcontrol.guest.server.windows import bears


@pytest.mark.parametrize(
    ("title", "name", "expected"),
    [
        ("~/Documents/a.json - Mousepad", "a", True),
        ("~/Documents/notes.txt - Mousepad", "a", False),
        ("data.json - Mousepad", "a.json", False),
        ("[Sunset (1)] (imported)-1.0 – GIMP", "Sunset (1)", True),
        ("会议记录.txt - Mousepad", "会议记录", True),
        ("GIMP 2.10", "1", False),
        ("~/Documents/b.csv - Mousepad", "Documents", False),
        ("/home/user/Documents", "Documents", True),
    ],
)
def test_a_title_bears_a_name_only_as_a_whole_word(title, name, expected):
    assert bears(title, name) is expected
