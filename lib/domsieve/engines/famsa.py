"""Multiple alignment by FAMSA (Deorowicz et al. 2016), through pyfamsa."""

from collections.abc import Sequence

import numpy as np
import pyfamsa

_RARE_AS_X = bytes.maketrans(b"JOU", b"XXX")


def align_proteins(sequences: Sequence[str]) -> list[bytes]:
    """Align `sequences` on one thread, releasing the GIL, and return the rows in input order."""
    encoded = [sequence.encode() for sequence in sequences]
    if len(set(encoded)) == 1:  # as in many families of a pangenome
        return encoded
    inputs = (pyfamsa.Sequence(b"%d" % index, sequence.translate(_RARE_AS_X)) for index, sequence in enumerate(encoded))
    # Refinement triples the time, aligns no more known motifs, and is not deterministic.
    aligner = pyfamsa.Aligner(threads=1, refine=False)
    aligned = {int(row.id): row.sequence for row in aligner.align(inputs)}
    # FAMSA does not support J, O or U, so the original residues are restored between its gaps.
    rows = np.array([np.frombuffer(aligned[index], np.uint8) for index in range(len(encoded))])
    rows[rows != ord("-")] = np.frombuffer(b"".join(encoded), np.uint8)
    return [row.tobytes() for row in rows]
