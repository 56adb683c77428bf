"""Every default, choice and limit, by command. Nothing heavy is imported, because ``--help`` reads this module."""

from typing import Final, Literal

# assign, tree and flag

AssignmentFormat = Literal[
    "auto",
    "hmmscan",
    "hmmsearch",
    "pfamscan",
    "interproscan",
    "rpsblast",
    "psiblast",
    "eggnog",
    "kofamscan",
    "superfamily",
    "table",
    "matrix",
    "transposed-matrix",
]
Distance = Literal["log-korbel", "korbel", "jaccard", "dice", "ochiai", "simpson"]
Rooting = Literal["keep", "midpoint", "outgroup"]

ASSIGNMENT_FORMAT: Final[AssignmentFormat] = "auto"
INTERPRO_ANALYSIS: Final = "Pfam"
INCLUSION_EVALUE: Final = 0.002  # PSI-BLAST's own default

ASSIGN_MAX_EVALUE: Final = 1.0
SEARCH_SPACE: Final = 3000  # about the proteins of one bacterium
MAX_SHARDS: Final = 100

TREE_MAX_EVALUE: Final = 1e-5
DISTANCE: Final[Distance] = "korbel"
TREE_BOOTSTRAP: Final = 0
SEED: Final = 1

WEAK_EVALUE: Final = 1e-4
SUPERFAMILY_WEAK_EVALUE: Final = 1e-8
MAX_COPIES: Final = 1
GAIN_COST: Final = 2.0
LOSS_COST: Final = 1.0
MIN_COST: Final = 0.001
MAX_COST: Final = 1000
MIN_CONFIDENCE: Final = 0.9  # without decoys
MAX_FDR: Final = 0.01  # with decoys
SHOWN_FAMILIES: Final = 4

MAX_JOINED_GENOMES: Final = 50_000
MAX_FILE_BYTES: Final = 32 * 10**9


# audit

AUDIT_SAMPLES: Final = 2_000
MIN_AUDIT_SAMPLES: Final = 200
MAX_AUDIT_SAMPLES: Final = 100_000

BASE_EVALUES: Final = (1e-20, 1e-8, 1e-5, 1e-2)
AUDIT_SIGNIFICANCE: Final = 0.01
"""The paper's level: for each tail of a class's test, and for a two-sided test elsewhere."""


# search, cluster and consistency

ClusterMethod = Literal["sl-al", "single", "average", "complete", "fractional"]
Criterion = Literal["covered", "evalue", "weighted", "global", "identity", "score"]
ClusterFormat = Literal["auto", "table", "mmseqs2", "mcl", "cd-hit", "orthofinder", "roary"]
MissingPolicy = Literal["auto", "singletons", "ignore"]
Engine = Literal["auto", "phmmer", "diamond", "blastp"]
ProfileEngine = Literal["jackhmmer", "psiblast"]
Sensitivity = Literal["fast", "mid-sensitive", "sensitive", "more-sensitive", "very-sensitive", "ultra-sensitive"]

CLUSTER_METHOD: Final[ClusterMethod] = "sl-al"
HIT_MAX_EVALUE: Final = 1e-3
MIN_COVERAGE: Final = 0.0
MIN_LEK: Final = 0.75
MIN_FASTA_FAMILY_SIZE: Final = 2

LINK_THRESHOLDS: Final[dict[Criterion, float]] = {
    "covered": 20.0,
    "evalue": 1e-10,
    "weighted": 0.25,
    "global": 0.25,
    "identity": 40.0,
}
"""For the linkage methods that test single links."""
MEAN_THRESHOLDS: Final[dict[Criterion, float]] = {
    "covered": 7.0,
    "evalue": 1e-10,
    "weighted": 0.05,
    "global": 0.1,
    "identity": 15.0,
}
"""For the linkage methods that test a mean, in which a pair without a hit counts as 0."""
SWEEPS: Final[dict[Criterion, tuple[float, ...]]] = {
    "covered": (2, 4, 7, 10, 15, 20, 30, 40, 50, 70),
    "evalue": (1e-3, 1e-5, 1e-10, 1e-20, 1e-40, 1e-60, 1e-100, 1e-150, 1e-200),
    "weighted": (0.02, 0.05, 0.1, 0.15, 0.25, 0.4, 0.6, 0.8),
    "global": (0.05, 0.1, 0.25, 0.5, 0.8, 1.1, 1.5, 2, 3, 4),
    "identity": (5, 10, 15, 20, 30, 40, 50, 70, 90),
}

CLUSTER_FORMAT: Final[ClusterFormat] = "auto"
RAW_DOMAIN_EVALUE: Final = 1e-3
MAX_REPEAT_EVALUE: Final = 1.0
"""For a further copy of a family that has a significant hit on the protein."""
MIN_REPEAT_LENGTH_FRACTION: Final = 0.5
"""For such a copy, relative to the length of the family's best hit on the protein."""
MISSING_POLICY: Final[MissingPolicy] = "auto"

ENGINE: Final[Engine] = "auto"
MAX_PHMMER_RESIDUES: Final = 3_000_000
"""`auto` selects phmmer up to the cost of an all-against-all search of this many residues, and DIAMOND beyond."""
SENSITIVITY: Final[Sensitivity] = "very-sensitive"
ROUNDS: Final = 3


# align and arcs

AlignmentFormat = Literal["auto", "fasta", "a2m", "a3m", "stockholm", "clustal", "msf", "phylip", "nexus"]
AlphabetChoice = Literal["auto", "protein", "dna", "rna"]
ColumnScore = Literal[
    "arcs",
    "logos",
    "al2co",
    "al2co-unweighted",
    "al2co-variance",
    "al2co-variance-unweighted",
    "al2co-pairs",
    "al2co-pairs-unweighted",
    "jsd",
    "motif",
    "rate",
]
Gaps = Literal["discount", "letter"]

ALIGNMENT_FORMAT: Final[AlignmentFormat] = "auto"
ALPHABET: Final[AlphabetChoice] = "auto"

COLUMN_SCORE: Final[ColumnScore] = "arcs"
NEIGHBOURHOOD: Final = 7
SMOOTH: Final = 3
MAX_COLUMN_WINDOW: Final = 101
GAPS: Final[Gaps] = "discount"
MAX_PEAKS: Final = 0  # all of them
COMPARED_NEIGHBOURHOODS: Final = (3, 5, 7, 9, 11)

SHOWN_ALIGNMENTS: Final = 5
SHOWN_LOGOS: Final = 3
MAX_SHOWN_LOGOS: Final = 12
# ConSurf's colours, from grade 1 (variable) to grade 9 (conserved).
GRADE_COLOURS: Final = tuple(
    f"#{code}" for code in ("10c8d1", "8cffff", "d7ffff", "eaffff", "ffffff", "fcedf4", "fac9de", "f07dab", "a02560")
)
INSUFFICIENT_DATA_COLOUR: Final = "#ffff96"

MIN_FAMILY_SIZE: Final = 2
MAX_ALIGNED_LENGTH: Final = 50_000


# orthologs and orthogroups

OrthologyFormat = Literal["auto", "hits", "alignments", "trees"]

ORTHOLOGY_FORMAT: Final[OrthologyFormat] = "auto"
ORTHOLOGY_MAX_EVALUE: Final = 1e-5
MIN_SUPPORT: Final = 70.0
"""In percent, for gene trees that have support values."""
SHOWN_GENE_TREES: Final = 4

ORTHOGROUP_SENSITIVITY: Final[Sensitivity] = "sensitive"
SPECIES_TREE_BOOTSTRAP: Final = 100

MAX_FAMILY_SIZE: Final = 20_000
MAX_PAIRS: Final = 500_000_000


# linkers

LinkerMethod = Literal["evidence", "network", "hmm", "index"]
Cut = Literal["none", "linkers", "domains", "both"]

MIN_LINKER_LENGTH: Final = 4
MAX_LINKER_LENGTH: Final = 20

LINKER_METHOD: Final[LinkerMethod] = "evidence"
LINKER_WINDOW: Final = 9
MAX_LINKER_WINDOW: Final = 101
GIBBS_ITERATIONS: Final = 200
MIN_GIBBS_ITERATIONS: Final = 20
CROSS_VALIDATION_FOLDS: Final = 5

CUT: Final[Cut] = "none"
MIN_PIECE_LENGTH: Final = 50
BOUNDARY_TOLERANCE: Final = 10
MIN_BOUNDARY_PROBABILITY: Final = 0.5
SHOWN_PROTEINS: Final = 3


# fold-library

Chains = Literal["auto", "separate", "join"]
BFactors = Literal["auto", "plddt", "ignore"]
ClassesFormat = Literal["auto", "scop", "cath", "ecod", "labels"]

CLASSES_FORMAT: Final[ClassesFormat] = "auto"
CHAINS: Final[Chains] = "auto"
B_FACTORS: Final[BFactors] = "auto"
MIN_PLDDT: Final = 70.0
MIN_TEMPLATE_LENGTH: Final = 10
TEMPLATE_NEIGHBOURS: Final = 10

MAX_TEMPLATE_LENGTH: Final = 5_000


# fold

FoldMethod = Literal["combined", "3d-pssm", "fugue", "hmap", "agape"]
HmapForm = Literal["12", "123"]
QueryFormat = Literal["auto", "sequences", "alignments", "a2m"]

FOLD_METHOD: Final[FoldMethod] = "combined"
HMAP_FORM: Final[HmapForm] = "12"
QUERY_FORMAT: Final[QueryFormat] = "auto"
FOLD_MAX_EVALUE: Final = 10.0
MAX_ALIGNMENTS: Final = 5
SHOWN_QUERIES: Final = 10
SIGNIFICANT_EVALUE: Final = 0.01
"""What the summary and the figures call a confident hit."""
MAX_QUERY_LENGTH: Final = 50_000
MIN_QUERY_RESIDUES: Final = 20
"""Unmasked residues other than X. The calibration has no shorter query, and peptides get spurious E-values."""


# rocn

Level = Literal["homolog", "family", "superfamily", "fold"]
TruthFormat = Literal["auto", "scop", "cath", "ecod", "labels", "pairs"]
QuerySet = Literal["auto", "all", "seen"]
RankBy = Literal["auto", "evalue", "score"]
Weighting = Literal["pairs", "queries", "superfamilies"]

LEVELS: Final[tuple[Level, ...]] = ("homolog",)
ROCN_CUTOFFS: Final = (50,)
TRUTH_FORMAT: Final[TruthFormat] = "auto"
QUERY_SET: Final[QuerySet] = "auto"
RANK_BY: Final[RankBy] = "auto"
WEIGHTING: Final[Weighting] = "pairs"
ROCN_BOOTSTRAP: Final = 1000
MIN_ROCN_BOOTSTRAP: Final = 20

ROCN_SIGNIFICANCE: Final = 0.05
MAX_ERRORS_PER_QUERY: Final = 10
MAX_ROCN_CUTOFF: Final = 1_000_000
