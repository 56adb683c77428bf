- doc: >
    HMMER's tables of six simulated genomes, one from hmmscan and five from hmmsearch. The planted weak hit is flagged,
    and the planted transfer, which is as isolated but strong, is kept.
  job:
    Domain hits:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: aulne épineux, path: test-data/hmmscan/alder.domtblout}
        - {class: File, identifier: birch, path: test-data/hmmsearch/birch.domtblout}
        - {class: File, identifier: hazel, path: test-data/hmmsearch/hazel.domtblout}
        - {class: File, identifier: oak, path: test-data/hmmsearch/oak.domtblout}
        - {class: File, identifier: pine, path: test-data/hmmsearch/pine.domtblout}
        - {class: File, identifier: spruce, path: test-data/hmmsearch/spruce.domtblout}
  outputs:
    Genome tree:
      asserts:
        - {that: has_text_matching, expression: '\(pine:[\d.]+,spruce:[\d.]+\)\d+:'}
    Flagged hits:
      asserts:
        - {that: has_n_lines, n: 2}
        - {that: has_text_matching, expression: 'aulne épineux\talder_\d+\tplanted_weak\t'}
    Kept hits:
      asserts:
        - {that: has_text_matching, expression: 'pine\tpine_\d+\tplanted_transfer\t'}
        - {that: not_has_text, text: planted_weak}

- doc: Real Pfam hits of 24 genomes in one table, with an outgroup and another threshold.
  job:
    Domain hits:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: example, path: test-data/example.tsv.gz, filetype: tabular, decompress: true}
    Outgroup: Methanosarcina_barkeri
    Weak E-value: 0.001
  outputs:
    Genome tree:
      asserts:
        - {that: has_text_matching, expression: '^\(Methanosarcina_barkeri:'}
        - {that: has_text_matching, expression: '\(Streptococcus_mutans:[\d.]+,Streptococcus_pneumoniae:[\d.]+\)\d+:'}
    Summary of the flags:
      asserts:
        - {that: has_line, line: "weak E-value\t0.001"}
    Flagged hits:
      asserts:
        - {that: has_text, text: "Bacteroides_fragilis\tgi|496331385|ref|WP_009040563.1|\tPF10862\t"}
    Figure of the E-values:
      asserts:
        - {that: has_image_height, min: 800}

- doc: >
    Three genomes from PfamScan and three from InterProScan, whose accessions differ by a version, on the user's own
    tree and with CheckM2's table.
  job:
    Domain hits:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: alder.faa, path: test-data/wrappers/alder.pfamscan, filetype: tabular}
        - {class: File, identifier: birch.faa, path: test-data/wrappers/birch.interproscan, filetype: tabular}
        - {class: File, identifier: hazel.faa, path: test-data/wrappers/hazel.pfamscan, filetype: tabular}
        - {class: File, identifier: oak.faa, path: test-data/wrappers/oak.interproscan, filetype: tabular}
        - {class: File, identifier: pine.faa, path: test-data/wrappers/pine.pfamscan, filetype: tabular}
        - {class: File, identifier: spruce.faa, path: test-data/wrappers/spruce.interproscan, filetype: tabular}
    Your own tree: {class: File, path: test-data/simulated_tree.nwk, filetype: nhx}
    Completeness: {class: File, path: test-data/assign/checkm2.tsv, filetype: tabular}
  outputs:
    Summary of the genome tree:
      asserts:
        - {that: has_line, line: "root\tas given"}
    Summary of the flags:
      asserts:
        - {that: has_line, line: "input files\t3 of InterProScan (Pfam), 3 of PfamScan"}
        - {that: has_line, line: "genomes with a completeness\t6"}
    Flagged hits:
      asserts:
        - {that: has_n_lines, n: 2}
        - {that: has_text, text: "alder\talder_5\tPF90009\t"}

- doc: Another of InterProScan's member databases.
  job:
    Domain hits:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: birch, path: test-data/wrappers/birch.interproscan, filetype: tabular}
        - {class: File, identifier: oak, path: test-data/wrappers/oak.interproscan, filetype: tabular}
        - {class: File, identifier: spruce, path: test-data/wrappers/spruce.interproscan, filetype: tabular}
    InterProScan analysis: SUPERFAMILY
  outputs:
    Summary of the genome tree:
      asserts:
        - {that: has_line, line: "input files\t3 of InterProScan (SUPERFAMILY)"}
    Trusted hits:
      asserts:
        - {that: has_text, text: "oak\toak_1\tSSF90001\t"}
        - {that: not_has_text, text: PF9}
