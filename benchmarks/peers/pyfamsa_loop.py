"""The peer of `domsieve align`: a loop over pyfamsa. Arguments: FASTA, a table of protein and cluster, the output."""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import pyfamsa
from Bio import SeqIO

sequences = {record.id: bytes(record.seq) for record in SeqIO.parse(sys.argv[1], "fasta")}
families = defaultdict(list)
for row in csv.DictReader(Path(sys.argv[2]).read_text().splitlines(), delimiter="\t"):
    families[row["cluster"]].append(pyfamsa.Sequence(row["protein"].encode(), sequences[row["protein"]]))
with Path(sys.argv[3]).open("wb") as file:
    for members in families.values():
        file.writelines(b">%b\n%b\n" % (row.id, row.sequence) for row in pyfamsa.Aligner(refine=False).align(members))
