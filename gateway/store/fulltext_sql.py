"""A full-text index's statements, for each database.

A phrase is terms joined by `+`, and `:terms` is phrases joined by spaces, all of which must match.
"""

from typing import NamedTuple

from sqlalchemy import Executable, text


class Statements(NamedTuple):
    create: list[Executable]
    put: Executable
    remove: Executable
    erase: Executable
    newest: Executable
    tally: Executable
    rank: Executable
    knows_positions: bool  # if not, `put` is also given each phrase that can be ranked by


def fts5(table: str) -> Statements:
    create = f"CREATE VIRTUAL TABLE {table} USING fts5(terms, tokenize=ascii, columnsize=0)"
    holding = f"{table} WHERE {table} MATCH"
    return Statements(
        [text(create)],
        text(f"INSERT OR REPLACE INTO {table} (rowid, terms) VALUES (:key, :terms)"),
        text(f"DELETE FROM {table} WHERE rowid = :key"),
        text(f"DELETE FROM {holding} :terms"),
        text(f"SELECT rowid FROM {holding} :terms ORDER BY rowid DESC LIMIT :limit"),
        text(
            f"SELECT term.value, (SELECT count(*) FROM {holding} term.value) "
            "FROM json_each(:phrases) AS term"
        ),
        text(
            f"SELECT {table}.rowid, sum(term.value) FROM json_each(:weights) AS term "
            f"CROSS JOIN {holding} term.key GROUP BY 1 ORDER BY 2 DESC, 1 DESC LIMIT :limit"
        ),
        knows_positions=True,
    )


def gin(table: str) -> Statements:
    """Not a tsvector, which holds a megabyte at most and loses count after 16,383 words."""
    holding = f"{table} WHERE listed @>"
    create = (
        f'CREATE TABLE {table} (key bigint PRIMARY KEY, listed text[] COLLATE "C" NOT NULL, '
        "terms text NOT NULL)",
        # Otherwise each term of each search reads through everyone's latest texts.
        f"CREATE INDEX {table}_listed ON {table} USING gin (listed) WITH (fastupdate = off)",
    )
    return Statements(
        [text(each) for each in create],
        text(
            f"INSERT INTO {table} VALUES (:key, string_to_array(:listed, ' '), :terms) "
            "ON CONFLICT (key) DO UPDATE SET listed = excluded.listed, terms = excluded.terms"
        ),
        text(f"DELETE FROM {table} WHERE key = :key"),
        text(f"DELETE FROM {holding} string_to_array(:terms, ' ')"),
        text(
            f"SELECT key FROM {holding} string_to_array(translate(:terms, '+', ' '), ' ') "
            "AND NOT EXISTS (SELECT FROM unnest(string_to_array(:terms, ' ')) AS phrase "
            "WHERE strpos(phrase, '+') > 0 AND strpos(terms, phrase) = 0) "
            "ORDER BY key + 0 DESC LIMIT :limit"  # not by walking everyone's keys
        ).columns(),
        text(
            f"SELECT term, (SELECT count(*) FROM {holding} ARRAY[term]) "
            "FROM json_array_elements_text(CAST(:phrases AS json)) AS term"
        ).columns(),
        text(
            "SELECT hit.key, sum(CAST(term.value AS bigint)) "
            "FROM json_each_text(CAST(:weights AS json)) AS term, "
            f"LATERAL (SELECT key FROM {holding} ARRAY[term.key] OFFSET 0) AS hit "
            "GROUP BY 1 ORDER BY 2 DESC, 1 DESC LIMIT :limit"
        ).columns(),
        knows_positions=False,
    )
