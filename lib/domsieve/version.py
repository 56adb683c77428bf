"""The one version of the package; a test holds the Galaxy tools to it."""

VERSION = "0.4.0"
