"""A full-text index with a scope for each owner.

A word is indexed under its scope's number, so a search reads no other scope's lists, and they have
no say in its ranking. It is indexed as a digest, since an index keeps deleted words until it
is next tidied. So nothing that a person wrote is ever part of a query's syntax, either.
"""

import functools
import hashlib
import itertools
import json
import math
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from py_rust_stemmers import SnowballStemmer
from sqlalchemy import Connection

from gateway.store.database import Tx
from gateway.store.fulltext_sql import fts5, gin

SUFFIX = "_fts"  # in the name of every table that an index is made of

_MAX_QUERY = 2000  # characters
_MAX_TERMS = 96
_MAX_POSTINGS = 12_000  # past this many, a query's commonest words are left out
_ONE = 1 << 48  # weights are whole numbers, so that equals tie in whatever order they are summed

# Thai, Lao, Burmese, Khmer, kana, Han and Hangul: each character counts as a word.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff"
    "\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\U00020000-\U000323af"
)
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # whose vowel signs are not letters to `\w`
_RUN = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_INDIC}])+)")
_PAIR = re.compile(f"[{_UNSPACED}]{{2}}")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u0652]")
_STROKES = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
# Left out of a ranked query that has other words. They are indexed all the same.
_FILLERS = frozenset(
    re.findall(
        r"[a-z]+|\S",
        "a about am an and any are as at be been but by can could d did do does for from had has "
        "have he her him his how i if in is it its ll m me my of on or our re s she should so t "
        "that the their them there they this to us ve was we were what when where which who whom "
        "whose why with would you your 的了是在我你他她它们吗呢吧啊什么哪谁怎这那有和个",
    )
)
_stem = SnowballStemmer("english").stem_word


class Hit(NamedTuple):
    key: int
    score: float  # the share of the query that it holds, up to 1, in which rare words count more


class Index:
    """Texts by key. A key is any 63-bit number that is unique in the whole index."""

    def __init__(self, name: str) -> None:
        self._sql = {"sqlite": fts5(name + SUFFIX), "postgresql": gin(name + SUFFIX)}

    def create(self, connection: Connection) -> None:
        """For a migration: `Index("name").create(op.get_bind())`."""
        for statement in self._sql[connection.dialect.name].create:
            connection.execute(statement)

    def put(self, tx: Tx | Connection, scope: int, key: int, content: str) -> None:
        """Add a text, or replace the one with this key. A migration passes its connection."""
        tx = Tx(tx) if isinstance(tx, Connection) else tx
        sql, found = self._sql[tx.dialect], [word for run in _runs(content) for word in run]
        terms = f"{_whole(scope)} {_phrase(scope, *found)}"
        listed = "" if sql.knows_positions else _listed(scope, found)
        tx.run(sql.put, key=key, terms=terms, listed=listed)

    def remove(self, tx: Tx, key: int) -> None:
        tx.run(self._sql[tx.dialect].remove, key=key)

    def erase(self, tx: Tx, scope: int) -> None:
        tx.run(self._sql[tx.dialect].erase, terms=_whole(scope))

    def match_all(self, tx: Tx, scope: int, query: str, limit: int) -> list[int]:
        """The keys of texts that hold every word of the query, the highest first."""
        phrases = [_phrase(scope, *run) for run in _runs(query[:_MAX_QUERY])]
        return self._newest(tx, phrases, limit) if phrases else []

    def match(self, tx: Tx, scope: int, query: str, limit: int) -> list[Hit]:
        """Texts that hold any of the query: the best first, and of equals the highest key."""
        asked = {_phrase(scope, *term): weight for term, weight in _terms(query).items()}
        if not asked:
            return []
        sql = self._sql[tx.dialect]
        counted = tx.all(sql.tally, phrases=json.dumps([_whole(scope), *asked]))
        counts: dict[str, int] = {row[0]: row[1] for row in counted}
        size = counts.pop(_whole(scope))
        worth = {t: asked[t] * math.log(1 + (size + 1) / (n + 1)) for t, n in counts.items()}
        total = sum(worth.values())
        rarest = sorted((term for term in counts if counts[term]), key=counts.__getitem__)
        if not rarest:
            return []
        costs = itertools.accumulate(counts[term] for term in rarest)
        weights = {
            t: math.ceil(worth[t] / total * _ONE)
            for t, cost in zip(rarest, costs, strict=True)
            if cost <= _MAX_POSTINGS
        }
        if not weights:  # every word is too common to rank by
            keys = self._newest(tx, rarest, limit) or self._newest(tx, rarest[:1], limit)
            return [Hit(key, worth[rarest[0]] / total) for key in keys]
        ranked = tx.all(sql.rank, weights=json.dumps(weights), limit=limit)
        return [Hit(key, min(int(weight) / _ONE, 1)) for key, weight in ranked]

    def _newest(self, tx: Tx, phrases: list[str], limit: int) -> list[int]:
        rows = tx.all(self._sql[tx.dialect].newest, terms=" ".join(phrases), limit=limit)
        return [key for (key,) in rows]


def fold(content: str) -> str:
    """Without case, accents or differences of width."""
    if content.isascii():
        return content.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", content).casefold())
    return unicodedata.normalize("NFC", bare).translate(_STROKES)


def keywords(content: str) -> set[str]:
    """The digests of its words, without those that any text has."""
    return {_digest(word[:64]) for run in _runs(content) for word in run if word not in _FILLERS}


def for_postgres(stored: str) -> tuple[str, list[str]]:
    """The `terms` and the `listed` of a text, from the terms that SQLite has of it."""
    whole, *words = stored.replace("+", " ").split()
    unspaced = _unspaced_digests()
    pairs = (
        f"{first}+{second}"
        for first, second in itertools.pairwise(words)
        if first[len(whole) :] in unspaced and second[len(whole) :] in unspaced
    )
    return f"{whole} {'+'.join(words)}", list(dict.fromkeys([whole, *words, *pairs]))


@functools.cache
def _unspaced_digests() -> frozenset[str]:
    every = "".join(map(chr, range(ord(max(_UNSPACED)) + 1)))
    return frozenset(map(_digest.__wrapped__, re.findall(f"[{_UNSPACED}]", every)))


def _runs(content: str) -> Iterator[tuple[str, ...]]:
    """Each word alone, and the characters of each stretch that is written without spaces."""
    for unspaced, word in _RUN.findall(fold(content)):
        yield tuple(unspaced) or (word,)


def _terms(query: str) -> dict[tuple[str, ...], float]:
    """Nothing says where a Chinese word ends, so each character and each pair is looked for."""
    terms: dict[tuple[str, ...], float] = {}
    for run in _runs(query[:_MAX_QUERY]):
        terms |= dict.fromkeys(itertools.pairwise(run), 0.5)
        terms |= dict.fromkeys(zip(run), 1.0 if len(run) == 1 else 0.5)
    telling = {term: weight for term, weight in terms.items() if not _FILLERS.issuperset(term)}
    return dict(itertools.islice((telling or terms).items(), _MAX_TERMS))


def _whole(scope: int) -> str:
    """The term that every text of a scope holds."""
    return f"{scope:d}x".replace("-", "n")


def _phrase(scope: int, *words: str) -> str:
    prefix = _whole(scope)
    return "+".join([prefix + _digest(word[:64]) for word in words])


def _listed(scope: int, words: list[str]) -> str:
    """Once each: the scope, the words, and the pairs that `_terms` can ask for."""
    pairs = (pair for pair in itertools.pairwise(words) if _PAIR.fullmatch("".join(pair)))
    return " ".join([_whole(scope), *(_phrase(scope, *term) for term in {*zip(words), *pairs})])


@functools.lru_cache(maxsize=4096)
def _digest(word: str) -> str:
    return hashlib.blake2s(_stem(word).encode(), digest_size=5).hexdigest()
