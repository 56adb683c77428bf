- doc: >
    Twelve invented superfamilies of two families each. Only a profile built from other relatives bridges the two,
    so jackhmmer must win, and pairwise searches find little more than the 40% of pairs that lie within a family.
  job:
    Proteins: {class: File, path: test-data/retrieval/classified.fa, filetype: fasta}
    Gold standard: {class: File, path: test-data/retrieval/classified.fa, filetype: fasta}
    Database for profiles: {class: File, path: test-data/retrieval/relatives.fa, filetype: fasta}
    False positives to allow: "5"
  outputs:
    Verdict and summary:
      asserts:
        - {that: has_text_matching, expression: 'By ROC5 .*, jackhmmer \S+ is better than'}
    Scores of each method:
      asserts:
        - {that: has_n_lines, n: 6}
        - {that: has_line_matching, expression: 'jackhmmer\thomolog\t5\t360\t0\.[789]\d*\t.*'}
        - {that: has_line_matching, expression: 'blastp\thomolog\t5\t360\t0\.(39|4)\d*\t.*'}
    Differences between methods:
      asserts:
        - {that: has_n_lines, n: 11}
        - {that: has_text_matching, expression: 'DIAMOND fast\tDIAMOND ultra-sensitive\thomolog\t5\t-0\.[1-4]'}
    Figure of the scores:
      asserts:
        - {that: has_image_width, min: 800}
