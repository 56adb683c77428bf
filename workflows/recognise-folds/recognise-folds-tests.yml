- doc: >
    Simulated descendants of a cytochrome, and of a chemokine fused to a capsid domain, against four real structures.
    The database holds homologues of the cytochrome alone, which must reach both its template and its queries.
  job:
    Proteins:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: alder, path: test-data/folds/alder.faa, filetype: fasta}
        - {class: File, identifier: oak, path: test-data/folds/oak.faa, filetype: fasta}
    Structures:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: 1zaa1, path: test-data/structures/models/1zaa1.pdb, filetype: pdb}
        - {class: File, identifier: d1cih__, path: test-data/structures/models/d1cih__.pdb.gz, filetype: pdb, decompress: true}
        - {class: File, identifier: 2sdf, path: test-data/structures/models/2sdf.pdb.gz, filetype: pdb, decompress: true}
        - {class: File, identifier: 1A8O, path: test-data/structures/models/1A8O.cif.gz, filetype: cif, decompress: true}
    Sequence database: {class: File, path: test-data/folds/remote.afa, filetype: fasta}
    Classes of the structures: {class: File, path: test-data/structures/classes.tsv, filetype: tabular}
  outputs:
    Summary of the library:
      asserts:
        - {that: has_line, line: "templates with an alignment\t1"}
        - {that: has_line, line: "templates with a class\t4"}
    Best template of each protein:
      asserts:
        - {that: has_line_matching, expression: 'oak_cyc\toak\t108\t\d\d\td1cih__\ta\.3\.1\.1\t[\d.]+e-\d\d+\t.*'}
    Superfamily assignments:
      asserts:
        - {that: has_line_matching, expression: 'alder\talder_fusion\td\.9\.1\t(0\.000|[\d.]+e-).*'}
        - {that: has_line_matching, expression: 'alder\talder_fusion\ta\.28\.3\t(0\.000|[\d.]+e-).*'}
        - {that: has_line_matching, expression: 'oak\toak_orphan\t\S+\t(0\.000|[\d.]+e-).*', negate: true}
    Figures of the top hits:
      element_tests:
        02_alder_fusion:
          asserts:
            - {that: has_image_width, min: 800}

- doc: With three proteomes the assignments are judged. The planted domains are trusted, and none of an orphan's.
  job:
    Proteins:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: alder, path: test-data/folds/alder.faa, filetype: fasta}
        - {class: File, identifier: birch, path: test-data/folds/birch.faa, filetype: fasta}
        - {class: File, identifier: oak, path: test-data/folds/oak.faa, filetype: fasta}
    Structures:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: 1zaa1, path: test-data/structures/models/1zaa1.pdb, filetype: pdb}
        - {class: File, identifier: d1cih__, path: test-data/structures/models/d1cih__.pdb.gz, filetype: pdb, decompress: true}
        - {class: File, identifier: 2sdf, path: test-data/structures/models/2sdf.pdb.gz, filetype: pdb, decompress: true}
        - {class: File, identifier: 1A8O, path: test-data/structures/models/1A8O.cif.gz, filetype: cif, decompress: true}
    Sequence database: {class: File, path: test-data/folds/remote.afa, filetype: fasta}
    Classes of the structures: {class: File, path: test-data/structures/classes.tsv, filetype: tabular}
    Judge by related genomes: true
  outputs:
    Genome tree:
      asserts:
        - {that: has_text_matching, expression: '\(alder:[\d.]+,birch:[\d.]+\)'}
    Trusted assignments:
      asserts:
        - {that: has_text, text: "oak\toak_cyc\ta.3.1\t"}
        - {that: has_text, text: "birch\tbirch_fusion\td.9.1\t"}
        - {that: not_has_text, text: orphan}
