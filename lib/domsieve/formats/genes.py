"""The genes of proteins, from the usual styles of FASTA headers and identifiers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from domsieve.formats.cells import MISSING

# By precedence.
_DESCRIPTION_PATTERNS = (
    r"(?:^|\s)gene:(?P<gene>\S+)",  # Ensembl
    r"(?P<gene>GeneID[:=]\d+)",  # NCBI
    r"\[locus_tag=(?P<gene>[^\]]+)\]",
    r"(?:^|\s)(?:gene_?(?:id|ID)|locus|locus_tag)=(?P<gene>[^\s;]+)",  # gffread, Phytozome
    r"\sparent=(?P<gene>FBgn\d+)",  # FlyBase
    r"(?:^|\s)gene=(?P<gene>[^\s;]+)",  # WormBase, AGAT, VEuPathDB
)
_NCBI_SYMBOL = r"\[gene=(?P<gene>[^\]]+)\]"
_NCBI_LOCATION = re.compile(r"\[location=(?:(?P<contig>[\w.]+):)?(?P<spans>[^\]]*\d[^\]]*)\]")
_NCBI_CONTIG = re.compile(r"(?:lcl\|(.+?)_(?:prot|cds)_)?")
_BACTERIAL_SYMBOL = re.compile(r"[a-z]{3}([A-Z]\d*)?(_\d+)?")
# Adjacent genes of an operon overlap by a few nucleotides.
_MIN_ISOFORM_OVERLAP = 60
_IDENTIFIER_PATTERNS = (
    r"^(?P<gene>.*[gG]\d+)\.t\d+(?:\.\d+)?$",  # AUGUSTUS, BRAKER
    r"^(?P<gene>.*_c\d+_g\d+)_i\d+(?:\.p\d+)?$",  # Trinity, TransDecoder
    r"^(?P<gene>.*\d)-(?:mRNA-\d+|[RP][A-Z]|T\d+)$",  # MAKER, funannotate
    r"^(?P<gene>AT[1-5CM]G\d{5})\.\d+$",  # TAIR
    r"^(?P<gene>Zm\d{5}[a-z]+\d+)_[PT]\d{3}$",  # MaizeGDB
    r"^ENS[A-Z]*P[\d.]+\|ENS[A-Z]*T[\d.]+\|(?P<gene>ENS[A-Z]*G[\d.]+)\|",  # GENCODE
)
_ISOFORM_IDENTIFIER = re.compile("|".join(_IDENTIFIER_PATTERNS).replace("?P<gene>", "?:"))
_UNIPROT_ISOFORM = r"^sp\|\w+-\d+\|"
_UNIPROT_ENTRY = r"^sp\|(?P<gene>\w+)(?:-\d+)?\|"
_REFSEQ_ISOFORM = re.compile(r"(.+?),? isoform (\w+)\b")
_SAMPLE_BYTES = 100_000
_PLACEHOLDERS = (*MISSING, "unknown")
_FIELD_MARKERS = (b" gene:", b"gene=", b"GeneID", b"gene_id=", b"geneID=", b"locus=", b"locus_tag=", b"parent=FBgn")


def extract_genes(identifiers: pa.Array, descriptions: pa.Array | None = None) -> pa.Array:
    """Return each protein's gene, or null, from a field of its description or else from its identifier.

    >>> extract_genes(pa.array(["p", "g1.t2", "q"]), pa.array([" [gene=tuf] [locus_tag=b1]", "", ""])).to_pylist()
    ['b1', 'g1', None]
    """
    sources = [] if descriptions is None else [(descriptions, pattern) for pattern in _DESCRIPTION_PATTERNS]
    genes = pa.nulls(len(identifiers), pa.string())
    for texts, pattern in [*sources, *((identifiers, pattern) for pattern in _IDENTIFIER_PATTERNS)]:
        if genes.null_count and pc.match_substring_regex(texts, pattern).true_count:
            genes = pc.coalesce(genes, _extract_gene(texts, pattern))
    if descriptions is not None and genes.null_count and pc.match_substring(descriptions, "[gene=").true_count:
        symbols = pc.if_else(genes.is_null(), _extract_gene(descriptions, _NCBI_SYMBOL), None)
        genes = pc.coalesce(genes, _group_symbols_by_locus(symbols, identifiers, descriptions))
    return genes


def infer_proteome_genes(identifiers: pa.Array, descriptions: pa.Array) -> pa.Array:
    """Apply `extract_genes` to a whole proteome, and add the isoforms of UniProt and RefSeq."""
    genes = extract_genes(identifiers, descriptions)
    if pc.match_substring_regex(identifiers, _UNIPROT_ISOFORM).true_count:
        genes = pc.coalesce(genes, _extract_gene(identifiers, _UNIPROT_ENTRY))
    if genes.null_count and pc.match_substring(descriptions, " isoform ").true_count:
        genes = pc.coalesce(genes, _group_refseq_isoforms(identifiers.to_pylist(), descriptions.to_pylist()))
    return genes


def has_gene_fields(data: bytes) -> bool:
    """Test whether the first descriptions in a file's `data` may name genes."""
    head = data[:_SAMPLE_BYTES]
    return any(marker in head for marker in _FIELD_MARKERS)


def has_isoform_identifier(identifiers: Iterable[str | None]) -> bool:
    return any(_ISOFORM_IDENTIFIER.match(identifier or "") for identifier in identifiers)


def _extract_gene(texts: pa.Array, pattern: str) -> pa.Array:
    genes = pc.struct_field(pc.extract_regex(texts, pattern), "gene").cast(pa.string())
    return pc.if_else(pc.is_in(genes, pa.array(_PLACEHOLDERS)), None, genes)


def _group_symbols_by_locus(symbols: pa.Array, identifiers: pa.Array, descriptions: pa.Array) -> pa.Array:
    """Return a gene for each of NCBI's `symbols`. Paralogues can share a symbol, but only isoforms overlap.

    Without a location, the symbol is the gene, unless it or the accession is bacterial.
    """
    genes: list[str | None] = [None] * len(symbols)
    spans = defaultdict[tuple[str, str], list[tuple[int, int, int]]](list)
    for row in pc.indices_nonzero(symbols.is_valid()).to_pylist():
        symbol, identifier = symbols[row].as_py(), identifiers[row].as_py() or ""
        if location := _NCBI_LOCATION.search(descriptions[row].as_py()):
            positions = [int(position) for position in re.findall(r"\d{1,12}", location["spans"])]
            contig = location["contig"] or _NCBI_CONTIG.findall(identifier)[0]
            spans[symbol, contig].append((min(positions), max(positions), row))
        elif "WP_" not in identifier and not _BACTERIAL_SYMBOL.fullmatch(symbol):
            genes[row] = symbol
    locus_counts = Counter[str]()
    for (symbol, _), contig_spans in sorted(spans.items()):
        locus_end = 0
        for start, end, row in sorted(contig_spans):
            locus_counts[symbol] += not locus_end or (end > locus_end and locus_end - start < _MIN_ISOFORM_OVERLAP)
            locus_end = max(locus_end, end)
            genes[row] = symbol if locus_counts[symbol] == 1 else f"{symbol}#{locus_counts[symbol]}"
    return pa.array(genes, pa.string())


def _group_refseq_isoforms(identifiers: list[str], descriptions: list[str]) -> pa.Array:
    """Group the isoforms of one product under their first identifier.

    Paralogues can share a product, and then each has its own isoform X1. A product with a repeated isoform is skipped.
    """
    isoforms = defaultdict[str, dict[str, str]](dict)
    for identifier, description in zip(identifiers, descriptions, strict=True):
        if identifier[1:3] == "P_" and identifier[0] in "NX" and (match := _REFSEQ_ISOFORM.match(description)):
            isoforms[match[1]][identifier] = match[2]
    gene_by_protein = {
        identifier: min(labels)
        for labels in isoforms.values()
        if len(set(labels.values())) == len(labels) > 1
        for identifier in labels
    }
    return pa.array(map(gene_by_protein.get, identifiers), pa.string())
