import pytest

from evaluations.imports.sheets import read_text
from evaluations.text import decode

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("word", ["é", "Łódź", "删除文件", "±€✓½😀"])
def test_unicode_is_never_taken_for_another_encoding(word, encoding):
    text = f"task,agent,score\nt1,{word},1\n"
    assert decode(text.encode(encoding), ("cp1252", "gb18030")) == text


@pytest.mark.parametrize(
    ("agent", "encoding", "rows_before"),
    [(word, "cp1252", 0) for word in ("Köln", "Größe", "São João, ação", "it’s", "€", "año")]
    + [("Köln", "cp1252", 30_000), ("打开报告并把第一列按降序排序", "gb18030", 0)],
)
def test_a_table_from_excel_keeps_its_letters(agent, encoding, rows_before):
    text = "task;agent;score\n" + "t0;other;0\n" * rows_before + f"t1;{agent};1\n"
    (sheet,) = read_text(text.encode(encoding))
    assert sheet.rows[-1][1] == ["t1", agent, "1"]
