"""Reading proteomes from FASTA or GenBank files, and writing protein FASTA."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from domsieve.core.notes import Notes
from domsieve.core.proteins import SCHEMA, Proteins
from domsieve.errors import InputError, format_counted_list, format_list
from domsieve.formats.genes import infer_proteome_genes
from domsieve.formats.inputs import Input, Inputs, name_genomes
from domsieve.formats.text import PathLike, Text
from domsieve.matching.names import unify_spellings
from domsieve.util.parallel import map_in_threads

_RECORD = r"^[ \t]*(?P<protein>\S*)(?P<description>[^\n]*)"
_NOT_PRODUCT = (
    r"^.*\[protein=|\] \[\w+=.*",  # NCBI's translated CDS
    r"^\s*pep .*?(?:\sdescription:|$)",  # Ensembl
    r"\sOS=.*",  # UniProt
    r"^\s*# \d+ # .*",  # Prodigal
    r"^\s*MULTISPECIES:|\s\[(?:[^\[\]]|\[[^\]]*\])*\]\s*$",  # RefSeq's organism, and Ensembl's source
)
# Comment lines, layout and position numbers.
_LAYOUT = r"\n[;#][^\n]*|[\s\d]+"
# What BioMart, R and pandas write in place of a sequence, without its spaces.
_PLACEHOLDER = r"^(SEQUENCE(UNAVAILABLE|NOTAVAILABLE|NOTFOUND)|NO(SEQUENCE|PEPTIDE|UTR)[A-Z]{0,40}|N/?A|NAN|NULL|NONE)$"
_GENBANK_START = re.compile(rb"(?:[^>\n]*\n){0,20}?LOCUS {2}")
_NUCLEOTIDE_SAMPLE = 200
_MIN_SAMPLE_RESIDUES = 50
_MAX_STEM_BYTES = 200


def read_proteins(inputs: Inputs) -> Proteins:
    """Read protein FASTA or annotated GenBank files, one for each genome.

    A protein's identifier is its header's first word, and its product is the header's description. Its gene
    is known from the usual header styles. Case, gaps and a final stop are dropped; an inner stop becomes X.

    Args:
        inputs: A path, several paths, or a mapping of genome names to paths. Without a name, a genome is called by
            its file's name without extensions.

    Returns:
        The proteins, sorted by identifier and genome.

    Raises:
        InputError: A file is not protein FASTA, or gives one identifier to two different sequences.
    """
    files = sorted(name_genomes(inputs), key=lambda file: (file.name, file.path))
    if not files:
        raise InputError("There is no input. Provide protein FASTA files.")
    for name, count in Counter(file.name for file in files).items():
        if count > 1:
            labels = format_list(file.label for file in files if file.name == name)
            raise InputError(f"{labels} would all be the genome {name!r}. Name each genome distinctly.")
    unify_spellings([file.name for file in files], "The genomes", may_be_distinct=True)
    tables = list(map_in_threads(_read_genome, files))
    records = pa.concat_tables(tables)
    has_residues = pc.not_equal(records["sequence"], "")
    if not pc.any(has_residues).as_py():
        raise InputError(
            f"There are no sequences in {format_list(file.label for file in files)}. Provide protein FASTA."
        )

    notes: Notes = {}
    if empty := [file.name for file, table in zip(files, tables, strict=True) if not len(table)]:
        notes["empty FASTA files, left out"] = format_list(empty)
    if empty_records := sorted(records["protein"].filter(pc.invert(has_residues)).to_pylist()):
        notes["FASTA records without a sequence, left out"] = format_counted_list(empty_records)
    return Proteins.from_arrow(records.filter(has_residues), notes)


def is_proteome(text: Text) -> bool:
    """Test whether `text` begins like FASTA or GenBank."""
    return text.data.lstrip().startswith(b">") or is_genbank(text)


def is_genbank(text: Text) -> bool:
    return _GENBANK_START.match(text.data) is not None


def convert_genbank(text: Text) -> Text:
    """Convert the translated CDS features of GenBank records to FASTA. Any other text is returned unchanged."""
    if not is_genbank(text):
        return text
    from Bio import SeqIO

    if not text.data.rstrip().endswith(b"//"):
        raise text.make_error("this GenBank file does not end with '//', so it is truncated. Copy it again.")
    try:
        records = SeqIO.parse(io.StringIO(_repair_locus_lines(text.decode())), "genbank")  # type: ignore[no-untyped-call]
        features = [
            (feature.qualifiers, f"{index}:{span.start + 1:d}..{span.end:d}" if (span := feature.location) else "")
            for index, record in enumerate(records)
            for feature in record.features
            if feature.type == "CDS"
        ]
    except (ValueError, AssertionError, IndexError, TypeError) as error:
        raise text.make_error(f"this GenBank file is invalid: {str(error)[:200]}") from None
    entries = [_format_cds(*feature, number) for number, feature in enumerate(features, start=1)]
    if not any(entries):
        raise text.make_error("this GenBank file has no CDS with a translation. Provide an annotated one.")
    return Text(text.label, "".join(entries).encode())


def write_fasta(records: Iterable[tuple[str, str]], path: PathLike) -> None:
    """Write pairs of header and sequence."""
    with Path(path).open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f">{header}\n{sequence}\n" for header, sequence in records)


def write_proteomes(proteins: Proteins, output_directory: PathLike) -> None:
    """Write GENOME.faa for each genome, so that `read_proteins` restores the genome names.

    Args:
        proteins: The proteins to write.
        output_directory: Created if it does not exist.

    Raises:
        OSError: A file cannot be written.
    """
    records = defaultdict(list)
    for name, genome, sequence in zip(proteins.names, proteins.genomes, proteins.sequences, strict=True):
        records[genome or "proteins"].append((name, sequence))
    Path(output_directory).mkdir(exist_ok=True)
    used_stems = set()
    for genome in sorted(records):
        stem = re.sub(r"^\.|[/\\]", "_", genome).encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
        while stem.casefold() in used_stems:
            stem += "_"
        used_stems.add(stem.casefold())
        write_fasta(records[genome], Path(output_directory) / f"{stem}.faa")


def _repair_locus_lines(content: str) -> str:
    """Prokka joins a long contig name to its length, which Biopython rejects. No field of the line is needed."""
    return re.sub(r"(?m)^LOCUS  .*", "LOCUS       contig", content)


def _format_cds(qualifiers: Mapping[str, list[str]], location: str, number: int) -> str:
    """Format a CDS as FASTA, under the identifier that it has in the protein FASTA of NCBI or Prokka."""
    fields = {key: values[0] for key, values in qualifiers.items() if values}
    if "translation" not in fields or {"pseudo", "pseudogene"} & qualifiers.keys():
        return ""
    accessions = re.findall(r"^[\w.]+$", fields.get("protein_id", ""))
    identifier = "_".join(next(iter(accessions), fields.get("locus_tag", "")).split()) or f"cds_{number}"
    tags = [f"[{key}={value}]" for key in ("db_xref", "locus_tag", "gene") for value in qualifiers.get(key, ())]
    tags.append(f"[location={location}]")
    return (
        f">{identifier} {' '.join(tags)} [protein={fields.get('product', '')}] [gbkey=CDS]\n{fields['translation']}\n"
    )


def _read_genome(file: Input) -> pa.Table:
    text = convert_genbank(file.read())
    content = pa.array([b"\n" + text.data.lstrip(b" \t")], pa.large_binary()).view(pa.large_string())
    parts = pc.split_pattern(content, "\n>").flatten()
    preamble, records = parts[0].as_py(), parts[1:]
    if not len(records):
        if excerpt := preamble.strip()[:40]:
            raise text.make_error(
                f"this is not FASTA: no line starts with '>', and it begins {excerpt!r}. Provide FASTA."
            )
        return SCHEMA.empty_table()
    if any(line.strip().isalpha() and line.strip().isupper() for line in preamble.split("\n")):
        raise text.make_error("there are residues above the first header. Add a line that starts with '>'.")

    headers = pc.extract_regex(records, _RECORD)
    names = headers.field("protein")
    if (record := pc.index(names, "").as_py()) >= 0:
        raise text.make_error(
            "the header has no identifier. Put one after the '>'.", _get_header_line_number(parts, record)
        )
    sequences = _extract_residues(pc.replace_substring_regex(records, r"^[^\n]*", "", max_replacements=1))
    if (record := pc.index(pc.match_substring_regex(sequences, "[^A-Z]"), True).as_py()) >= 0:
        character = next(letter for letter in sequences[record].as_py() if not "A" <= letter <= "Z")
        problem = f"the sequence of {names[record].as_py()} holds {character!r}, which is no amino acid."
        raise text.make_error(problem, _get_header_line_number(parts, record))
    _validate_amino_acids(text, sequences)

    descriptions = headers.field("description")
    genes = infer_proteome_genes(names, descriptions)
    columns = [
        names,
        pa.repeat(file.name, len(names)),
        sequences,
        genes,
        _extract_products(descriptions),
    ]
    return _deduplicate_records(text, pa.table(columns, SCHEMA.names).cast(SCHEMA))


def _extract_products(descriptions: pa.Array) -> pa.Array:
    """Strip the organism and other annotation fields from header descriptions. An empty product becomes null."""
    for pattern in _NOT_PRODUCT:
        descriptions = pc.replace_substring_regex(descriptions, pattern, "")
    products = pc.ascii_trim_whitespace(pc.replace_substring_regex(descriptions, r"[[:cntrl:]]+", " "))
    return pc.if_else(pc.equal(products, ""), None, products)


def _extract_residues(bodies: pa.Array) -> pa.Array:
    """Return upper-case residues, with X for an inner stop. A placeholder becomes empty."""
    sequences = pc.replace_substring(bodies, "\n", "")
    if pc.match_substring_regex(sequences, "[^A-Za-z*]").true_count:  # rare, and ten times slower
        sequences = pc.replace_substring_regex(bodies, _LAYOUT, "")
        # A dot is a gap in an alignment, and otherwise a stop, as gffread writes it.
        has_one_length = len(sequences) > 1 and len(pc.binary_length(sequences).unique()) == 1
        is_alignment = has_one_length and pc.match_substring_regex(sequences, r"-|\.\.").true_count > 0
        is_aligned = pc.or_(pc.match_substring(sequences, "-"), is_alignment)
        ungapped = pc.replace_substring_regex(sequences, "[-.]", "")
        sequences = pc.if_else(is_aligned, ungapped, pc.replace_substring(sequences, ".", "*"))
    sequences = pc.replace_substring(pc.ascii_rtrim(pc.ascii_upper(sequences), "*"), "*", "X")
    is_placeholder = pc.match_substring_regex(sequences, _PLACEHOLDER)
    return pc.if_else(is_placeholder, "", sequences) if is_placeholder.true_count else sequences


def _get_header_line_number(parts: pa.Array, record: int) -> int:
    return int(pc.sum(pc.count_substring(parts[: record + 1], "\n")).as_py()) + record + 1


def _validate_amino_acids(text: Text, sequences: pa.Array) -> None:
    sample = "".join(pc.utf8_slice_codeunits(sequences[:_NUCLEOTIDE_SAMPLE], 0, 1000).to_pylist())
    if len(sample) >= _MIN_SAMPLE_RESIDUES and sum(map(sample.count, "ACGTUN")) > 0.95 * len(sample):
        raise text.make_error("these are nucleotide sequences. Translate them, or provide protein FASTA.")


def _deduplicate_records(text: Text, records: pa.Table) -> pa.Table:
    if len(records["protein"].unique()) == len(records):
        return records
    distinct = records.group_by(["protein", "genome", "sequence"]).aggregate([("gene", "min"), ("product", "min")])
    counts = distinct["protein"].value_counts()
    if repeated := sorted(counts.field("values").filter(pc.greater(counts.field("counts"), 1)).to_pylist()):
        raise text.make_error(
            f"different sequences share the identifier {format_list(repeated, 3)}. Make the first word of each header "
            "unique, or provide each genome as its own file."
        )
    return distinct.rename_columns({"gene_min": "gene", "product_min": "product"}).select(SCHEMA.names)
