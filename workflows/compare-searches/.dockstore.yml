version: 1.2
workflows:
  - name: main
    subclass: Galaxy
    publish: true
    primaryDescriptorPath: /compare-searches.ga
    testParameterFiles:
      - /compare-searches-tests.yml
    authors:
      - name: The domsieve developers
