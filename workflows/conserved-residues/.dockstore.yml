version: 1.2
workflows:
  - name: main
    subclass: Galaxy
    publish: true
    primaryDescriptorPath: /conserved-residues.ga
    testParameterFiles:
      - /conserved-residues-tests.yml
    authors:
      - name: The domsieve developers
