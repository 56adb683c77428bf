version: 1.2
workflows:
  - name: main
    subclass: Galaxy
    publish: true
    primaryDescriptorPath: /trusted-domains.ga
    testParameterFiles:
      - /trusted-domains-tests.yml
    authors:
      - name: The domsieve developers
