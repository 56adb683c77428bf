version: 1.2
workflows:
  - name: main
    subclass: Galaxy
    publish: true
    primaryDescriptorPath: /protein-families.ga
    testParameterFiles:
      - /protein-families-tests.yml
    authors:
      - name: The domsieve developers
