"""Protein features as GFF3."""

import re
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from domsieve.formats.text import PathLike
from domsieve.formats.tsv import join_cells
from domsieve.util.parallel import map_in_threads

# The characters that the specification reserves in the first and in the last column.
_RESERVED_IN_SEQID = r"[^a-zA-Z0-9.:^*$@!+_?|-]"
_RESERVED_IN_ATTRIBUTE = r"[\x00-\x1f\x7f%;=&,]"
_BATCH_ROWS = 30_000


def write_gff3(domains: pa.Table, attributes: Mapping[str, str], path: PathLike) -> None:
    """Write a `polypeptide_domain` feature for each row of `protein start end evalue`, in protein coordinates.

    `attributes` maps each tag to its column of `domains`. A null value is omitted.
    """

    def format_batch(offset: int) -> pa.Buffer:
        rows = domains.slice(offset, _BATCH_ROWS)
        columns = {name: rows[name].combine_chunks() for name in rows.column_names}
        tags = [_format_attribute(tag, columns[name]) for tag, name in attributes.items()]
        bounds = columns["start"], columns["end"]
        fields = [
            _escape_reserved(_convert_to_text(columns["protein"]), _RESERVED_IN_SEQID),
            "domsieve\tpolypeptide_domain",
            _convert_to_text(pc.min_element_wise(*bounds)),
            _convert_to_text(pc.max_element_wise(*bounds)),
            _convert_to_text(columns["evalue"]).fill_null("."),
            ".\t.",
            pc.binary_join_element_wise(*tags, ";", null_handling="skip"),
        ]
        return join_cells(pc.binary_join_element_wise(*fields, "\t"), "\n")

    with Path(path).open("wb") as file:
        file.write(b"##gff-version 3\n")
        for lines in map_in_threads(format_batch, range(0, len(domains), _BATCH_ROWS)):
            file.writelines([lines, b"\n"])


def _format_attribute(tag: str, column: pa.Array) -> pa.Array:
    """Return `tag=value` for each row, formatting each distinct value once."""
    encoded = column.dictionary_encode()
    used = encoded.indices.dictionary_encode()
    values = _escape_reserved(_convert_to_text(encoded.dictionary.take(used.dictionary)), _RESERVED_IN_ATTRIBUTE)
    return pc.binary_join_element_wise(tag, values, "=").take(used.indices)


def _escape_reserved(texts: pa.Array, reserved: str) -> pa.Array:
    """Percent-encode the characters that match the pattern `reserved`."""
    has_reserved = pc.match_substring_regex(texts, reserved).fill_null(False)
    escaped = [
        re.sub(reserved, lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), text)
        for text in texts.filter(has_reserved).to_pylist()
    ]
    return pc.replace_with_mask(texts, has_reserved, pa.array(escaped, pa.string()))


def _convert_to_text(column: pa.Array) -> pa.Array:
    return column.cast(pa.string())
