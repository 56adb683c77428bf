"""The distinct sequences of a collection and their hits, in a temporary SQLite database on disk."""

import errno
import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import groupby

import pyarrow as pa

from domsieve.search.hmmsearch import HIT_SCHEMA

_CACHE_KIB = 65_536
_IS_REQUESTED = "digest IN (SELECT value FROM json_each(?))"


class SequenceStore:
    """Get one from `open_store`. Its memory does not grow with the sequences or the hits."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        columns = ", ".join(f'"{name}"' for name in HIT_SCHEMA.names)
        connection.executescript(f"""
            PRAGMA journal_mode = OFF;
            PRAGMA cache_size = -{_CACHE_KIB};
            CREATE TABLE sequences (digest TEXT PRIMARY KEY, sequence TEXT);
            CREATE TABLE hits ({columns});
            CREATE INDEX hits_by_digest ON hits (digest);
        """)

    def add_sequences(self, sequences: Mapping[str, str]) -> int:
        """Add sequences by digest, and return how many of them are new."""
        return self._connection.executemany("INSERT OR IGNORE INTO sequences VALUES (?, ?)", sequences.items()).rowcount

    def count_residues(self) -> int:
        return int(self._connection.execute("SELECT total(length(sequence)) FROM sequences").fetchone()[0])

    def iter_parts(self, max_count: int) -> Iterator[Iterator[tuple[str, str]]]:
        """Split the pairs of digest and sequence into parts of similar size. Consume each part before the next."""
        residue_count, offset = self.count_residues(), 0

        def get_part(record: tuple[str, str]) -> int:
            nonlocal offset
            start, offset = offset, offset + len(record[1])
            return start * max_count // residue_count

        records = self._connection.execute("SELECT digest, sequence FROM sequences ORDER BY digest")
        return (part for _, part in groupby(records, get_part))

    def add_hits(self, hits: pa.Table) -> None:
        statement = f"INSERT INTO hits VALUES ({', '.join('?' * len(HIT_SCHEMA))})"
        for batch in hits.select(HIT_SCHEMA.names).to_batches(max_chunksize=65_536):
            self._connection.executemany(statement, zip(*batch.to_pydict().values(), strict=True))

    def count_without_hits(self, digests: list[str]) -> int:
        """Count those of `digests` that belong to a stored sequence and have no hit yet."""
        query = f"""
            SELECT count(*) FROM sequences WHERE {_IS_REQUESTED}
            AND NOT EXISTS (SELECT 1 FROM hits WHERE hits.digest = sequences.digest)
        """
        return int(self._connection.execute(query, [json.dumps(digests)]).fetchone()[0])

    def get_hits(self, digests: list[str]) -> pa.Table:
        """Return the rows of `HIT_SCHEMA` for these sequences."""
        query = f"SELECT * FROM hits WHERE {_IS_REQUESTED}"
        rows = self._connection.execute(query, [json.dumps(digests)]).fetchall()
        if not rows:
            return HIT_SCHEMA.empty_table()
        return pa.table(list(zip(*rows, strict=True)), HIT_SCHEMA.names).cast(HIT_SCHEMA)


@contextmanager
def open_store() -> Iterator[SequenceStore]:
    """Open an empty store, whose file has no name and is deleted even if the process is killed."""
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as connection:
            yield SequenceStore(connection)
    except sqlite3.OperationalError as error:
        message = f"{error} (a temporary database). Set TMPDIR to a writable directory with more free space"
        raise OSError(errno.EIO, message) from error
