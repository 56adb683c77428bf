- doc: >
    Six invented proteomes with three weak hits. Only the one whose relatives have the family is trusted:
    not the stray, and not the faint copy beside a strong one.
  job:
    Proteomes:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: alder, path: test-data/assign/alder.faa, filetype: fasta}
        - {class: File, identifier: björk, path: test-data/assign/birch.faa, filetype: fasta}
        - {class: File, identifier: hazel, path: test-data/assign/hazel.faa, filetype: fasta}
        - {class: File, identifier: oak, path: test-data/assign/oak.faa, filetype: fasta}
        - {class: File, identifier: Scots pine, path: test-data/assign/pine.faa, filetype: fasta}
        - {class: File, identifier: spruce, path: test-data/assign/spruce.faa, filetype: fasta}
    Profiles: {class: File, path: test-data/assign/profiles.hmm.gz, filetype: hmm3, decompress: true}
  outputs:
    Result:
      asserts:
        - {that: has_text, text: "46 domains pass an E-value cutoff of 0.0001. domsieve adds 1 "}
    Domain architectures:
      asserts:
        - {that: has_text, text: "Scots pine\tpine_backwards\t"}
    Decoy hits:
      element_tests:
        Scots pine:
          asserts:
            - {that: has_text, text: "Scots pine\tpine_backwards\tplanted_weak\t"}
    Genome tree:
      asserts:
        - {that: has_text_matching, expression: '\(alder:[\d.]+,björk:[\d.]+\)\d+:'}
    Trusted hits:
      asserts:
        - {that: has_line_matching, expression: 'björk\tbirch_weak_faint_in_birch\t.*\tweak, supported\t.*'}
        - {that: has_line_matching, expression: 'alder\talder_core_1\tcore_1\t.*\tstrong\t.*'}
        - {that: not_has_text, text: planted_weak}
        - {that: not_has_text, text: hazel_weak_core_2}
        - {that: not_has_text, text: cousin_of_core_1}
    Flagged hits:
      asserts:
        - {that: has_n_lines, n: 2}
        - {that: has_text, text: "alder\talder_weak_planted_weak\tplanted_weak\t"}
    Families likely missed:
      asserts:
        - {that: has_text, text: "oak\tlost_in_oak\t"}
    Summary of the flags:
      asserts:
        - {that: has_line, line: "decoy hits\t1"}
    Figure of the confidence:
      asserts:
        - {that: has_image_width, min: 800}
    Summary of the audit:
      asserts:
        - {that: has_line, line: "hits under a stronger hit of another family\t5 of 54"}
    Tests of the flags:
      asserts:
        - {that: has_line_matching, expression: 'overlapped\tall\t1\t0\t.*\tno clear difference'}

- doc: >
    The user's own tree, CheckM2's table and a false discovery rate. At so lax a rate the faint copy is trusted too,
    but still not the stray.
  job:
    Proteomes:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: alder, path: test-data/assign/alder.faa, filetype: fasta}
        - {class: File, identifier: birch, path: test-data/assign/birch.faa, filetype: fasta}
        - {class: File, identifier: hazel, path: test-data/assign/hazel.faa, filetype: fasta}
        - {class: File, identifier: oak, path: test-data/assign/oak.faa, filetype: fasta}
        - {class: File, identifier: pine, path: test-data/assign/pine.faa, filetype: fasta}
        - {class: File, identifier: spruce, path: test-data/assign/spruce.faa, filetype: fasta}
    Profiles: {class: File, path: test-data/assign/profiles.hmm.gz, filetype: hmm3, decompress: true}
    Your own tree: {class: File, path: test-data/simulated_tree.nwk, filetype: nhx}
    Completeness: {class: File, path: test-data/assign/checkm2.tsv, filetype: tabular}
    False discovery rate: 0.5
  outputs:
    Summary of the genome tree:
      asserts:
        - {that: has_line, line: "root\tas given"}
    Summary of the flags:
      asserts:
        - {that: has_line, line: "largest false discovery rate among trusted weak hits\t0.5"}
    Trusted hits:
      asserts:
        - {that: has_text, text: hazel_weak_core_2}
        - {that: not_has_text, text: planted_weak}
    Families likely missed:
      asserts:
        - {that: has_line_matching, expression: 'oak\tlost_in_oak\t\d+\t\d+\t0\.8\t.*'}
