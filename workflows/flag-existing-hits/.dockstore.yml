version: 1.2
workflows:
  - name: main
    subclass: Galaxy
    publish: true
    primaryDescriptorPath: /flag-existing-hits.ga
    testParameterFiles:
      - /flag-existing-hits-tests.yml
    authors:
      - name: The domsieve developers
