- doc: Six simulated proteomes. Their tree, a duplication, a motif and a truncated gene must be found.
  job:
    Proteomes:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: alder, path: test-data/forest/alder.faa, filetype: fasta}
        - {class: File, identifier: birch, path: test-data/forest/birch.faa, filetype: fasta}
        - {class: File, identifier: hazel, path: test-data/forest/hazel.faa, filetype: fasta}
        - {class: File, identifier: oak, path: test-data/forest/oak.faa, filetype: fasta}
        - {class: File, identifier: pine, path: test-data/forest/pine.faa, filetype: fasta}
        - {class: File, identifier: spruce, path: test-data/forest/spruce.faa, filetype: fasta}
    Outgroup: "pine\nspruce"
  outputs:
    Families by genomes:
      asserts:
        - {that: has_line, line: "family\talder\tbirch\thazel\toak\tpine\tspruce"}
        - {that: has_line, line: "F01\t2\t2\t2\t2\t1\t1"}
    Suspect gene models:
      asserts:
        - {that: has_line_matching, expression: 'oak_two_domains\toak\tF\d+\tfragment\t.*'}
    Genome tree:
      asserts:
        - {that: has_text_matching, expression: '\(alder:[\d.]+,birch:[\d.]+\)\d+:'}
        - {that: has_text_matching, expression: '\(hazel:[\d.]+,oak:[\d.]+\)\d+:'}
    Summary of the genome tree:
      asserts:
        - {that: has_line, line: "root\toutgroup pine, spruce"}
    Alignments of the families:
      asserts:
        - {that: has_line, line: "# STOCKHOLM 1.0", n: 21}
    Motifs of each family:
      asserts:
        - {that: has_line_matching, expression: 'F01\t1\t.*W-C-H-G-D-Y.*\t10\t10'}
    Figures of the motifs:
      element_tests:
        01_F01:
          asserts:
            - {that: has_image_width, min: 1000}
    Pairs of orthologues and paralogues:
      asserts:
        - {that: has_line_matching, expression: 'alder_core_1_copy\toak_core_1_copy\talder\toak\tortholog\t.*'}
        - {that: has_line_matching, expression: 'alder_core_1\toak_core_1_copy\talder\toak\tparalog\t.*'}
    Single-copy core alignment:
      asserts:
        - {that: has_line, line: ">spruce"}
    Predicted linkers:
      asserts:
        # The end of oak's truncated gene is no boundary in its full-length homologues.
        - {that: has_text, text: evidence}
        - {that: not_has_text, text: two_domains}

- doc: A species tree that the genes contradict turns a speciation into a duplication.
  job:
    Proteomes:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: alder, path: test-data/forest/alder.faa, filetype: fasta}
        - {class: File, identifier: pine, path: test-data/forest/birch.faa, filetype: fasta}
        - {class: File, identifier: birch, path: test-data/forest/pine.faa, filetype: fasta}
        - {class: File, identifier: spruce, path: test-data/forest/spruce.faa, filetype: fasta}
    Species tree: {class: File, path: test-data/simulated_tree.nwk, filetype: nhx}
  outputs:
    Pairs of orthologues and paralogues:
      asserts:
        - {that: has_line_matching, expression: 'alder_core_2\tpine_core_2\talder\tbirch\tparalog\t.*'}
