name: domsieve
type: unrestricted
description: Tell which homology hits to trust
long_description: |
  domsieve builds a tree of genomes from the protein families they contain, and flags
  the domain hits that are both weak and isolated on that tree. It also searches, clusters
  and aligns proteins, finds conserved motifs, and compares search methods by ROCn.
categories:
  - Phylogenetics
  - Sequence Analysis

# Placeholders: fill in these three before a release.
owner: domsieve
homepage_url: &project_url https://example.org/domsieve
remote_repository_url: *project_url

# The archive is flat: the library and the test data lie beside the tools, as the links in tools/ pretend.
include:
  - source: tools/*.xml
    strip_components: 1
  - lib/domsieve/**
  - tool_data_table_conf.xml.*
  - tool-data/*.sample
  - test-data/**
  - LICENSE
  - README.md
exclude:
  - lib/domsieve/**/__pycache__/*
