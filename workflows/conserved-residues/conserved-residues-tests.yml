- doc: Yeast cytochrome c on its structure, whose numbering starts at -5. The haem ligand is His18 there.
  job:
    Protein: {class: File, path: test-data/motifs/cytochrome.fasta, filetype: fasta}
    Sequence databases:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: close, path: test-data/structures/alignments/d1cih__.afa, filetype: fasta}
        - {class: File, identifier: remote, path: test-data/folds/remote.afa, filetype: fasta}
    Structure: {class: File, path: test-data/structures/models/d1cih__.pdb.gz, filetype: pdb, decompress: true}
  outputs:
    Rate and grade of each residue:
      asserts:
        - {that: has_n_lines, n: 109}
        - {that: has_line_matching, expression: 'cytochrome\t23\tH\t.*\t18\tH\t\t23'}
    Structure with grades:
      asserts:
        - {that: has_line_matching, expression: 'ATOM.* CA  HIS    18 .* 1\.00  [1-9]\.00.*'}

- doc: Without a structure, the same histidine is residue 23 of the sequence.
  job:
    Protein: {class: File, path: test-data/motifs/cytochrome.fasta, filetype: fasta}
    Sequence databases:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: close, path: test-data/structures/alignments/d1cih__.afa, filetype: fasta}
        - {class: File, identifier: remote, path: test-data/folds/remote.afa, filetype: fasta}
  outputs:
    Rate and grade of each residue:
      asserts:
        - {that: has_line_matching, expression: 'cytochrome\t23\tH\t.*\t[1-9]\t(yes|no)\t23\tH'}
    Figures of the grades:
      element_tests:
        01_cytochrome:
          asserts:
            - {that: has_image_width, min: 800}
