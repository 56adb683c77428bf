"""The query proteins of fold recognition."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from domsieve.core.alignment import Alignment
from domsieve.core.notes import Notes


class Query(NamedTuple):
    name: str
    genome: str
    sequence: str
    homologues: Callable[[], Alignment] | None = None
    """Loads an alignment whose first row is the sequence. A proteome's alignments do not fit in memory together."""


@dataclass(frozen=True, eq=False)
class Queries:
    """Queries sorted by name and genome, from `read_queries` or `from_sequences`."""

    members: Sequence[Query]
    notes: Notes = field(default_factory=dict)

    @classmethod
    def from_queries(cls, queries: Iterable[Query], notes: Notes | None = None) -> Self:
        return cls(sorted(queries, key=lambda query: (query.name, query.genome)), notes or {})

    @classmethod
    def from_sequences(cls, sequences: Mapping[str, str], genome: str = "") -> Self:
        """Build the queries of one genome from identifiers and their sequences.

        >>> [query.sequence for query in Queries.from_sequences({"b": "mkv", "a": "MA"})]
        ['MA', 'MKV']
        """
        return cls.from_queries(Query(name, genome, sequence.upper()) for name, sequence in sequences.items())

    def __iter__(self) -> Iterator[Query]:
        return iter(self.members)

    def __len__(self) -> int:
        return len(self.members)

    def __repr__(self) -> str:
        return f"<{len(self):,} queries>"
