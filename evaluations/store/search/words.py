"""Splitting text into words. The databases only index them, so both give the same answers."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

LONGEST_QUERY = 200
MOST_TERMS = 12
_SHORTEST_PREFIX = 3
_LONGEST_WORD = 48

# Thai, Lao, Burmese, Khmer, kana and Han have no spaces. Each character is a word, and so any run
# of them is found as a phrase.
_UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u2fdf\u3005-\u3007\u3041-\u3096\u30a1-\u30fa"
    "\u30fc\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9d\U00020000-\U0003ffff"
)
_VOICING = "\u3099\u309a\uff9e\uff9f"
_ACCENTS = "\u0300-\u036f"
_WORD = re.compile(rf"[{_UNSPACED}][{_VOICING}]?|(?:[^\W_{_UNSPACED}][{_ACCENTS}]*)+")
_ASCII_WORD = re.compile(rf"([a-z0-9]{{1,{_LONGEST_WORD}}})[a-z0-9]*")
_DROPPED = re.compile(rf"[^\w{_UNSPACED}]|_")
_STROKED = str.maketrans("øłđı", "oldi")
_TERM = re.compile(r'["“”]([^"“”]*)["“”]|([^\s"“”]+)')


class QueryError(ValueError):
    pass


class Term(NamedTuple):
    """Words that must follow each other."""

    words: tuple[str, ...]
    is_prefix: bool
    """The last word may go on."""

    def occurs_in(self, words: str) -> bool:
        """Of words with spaces between them."""
        return f" {' '.join(self.words)}{'' if self.is_prefix else ' '}" in f" {words} "

    def is_at(self, words: list[str], index: int) -> bool:
        return self.occurs_in(" ".join(words[index : index + len(self.words)]))


def words_of(text: str) -> list[str]:
    """Without case, accents or punctuation."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return list(filter(None, map(_folded, _WORD.findall(text))))


def terms_of(query: str) -> list[Term]:
    """Only a pair of quotation marks has a meaning. Raises `QueryError`."""
    if len(query) > LONGEST_QUERY:
        raise QueryError(f"A search holds at most {LONGEST_QUERY} characters, not {len(query):,}.")
    terms = []
    for quoted, bare in _TERM.findall(query):
        if words := words_of(quoted or bare):
            may_go_on = len(words[-1]) >= _SHORTEST_PREFIX and not words[-1].isdigit()
            terms.append(Term(tuple(words), may_go_on and not quoted))
    terms = list(dict.fromkeys(terms))
    if not terms:
        raise QueryError("A search needs a letter or a digit. Punctuation is not searched.")
    if len(terms) > MOST_TERMS:
        raise QueryError(
            f"A search holds at most {MOST_TERMS} words or phrases. "
            "Put a sentence in quotation marks."
        )
    return terms


def spans_of(terms: list[Term], text: str) -> list[tuple[int, int]]:
    """Where the terms stand in the text, in order and with no overlaps."""
    found = [each for each in _WORD.finditer(text) if _folded(each[0])]
    words = [_folded(each[0]) for each in found]
    spans: list[tuple[int, int]] = []
    for index, word in enumerate(words):
        fitting = (t for t in terms if word.startswith(t.words[0]) and t.is_at(words, index))
        if length := max((len(term.words) for term in fitting), default=0):
            start, end = found[index].start(), found[index + length - 1].end()
            if spans and start <= spans[-1][1]:
                start, end = spans[-1][0], max(end, spans.pop()[1])
            spans.append((start, end))
    return spans


@lru_cache(50_000)
def _folded(word: str) -> str:
    apart = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", word).casefold())
    plain = unicodedata.normalize("NFC", re.sub(f"[{_ACCENTS}]", "", apart))
    return _DROPPED.sub("", plain).translate(_STROKED)[:_LONGEST_WORD]
