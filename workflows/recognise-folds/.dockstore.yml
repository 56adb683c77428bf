version: 1.2
workflows:
  - name: main
    subclass: Galaxy
    publish: true
    primaryDescriptorPath: /recognise-folds.ga
    testParameterFiles:
      - /recognise-folds-tests.yml
    authors:
      - name: The domsieve developers
