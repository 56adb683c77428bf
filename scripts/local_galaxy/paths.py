"""Paths in the checkout. The Makefile installs the environments and builds the archive."""

from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
LIBRARY = CHECKOUT / "lib"
TOOLS = CHECKOUT / "tools"
WORKFLOWS = sorted(CHECKOUT.glob("workflows/*/*.ga"))
SHED_SETTINGS = CHECKOUT / ".shed.yml"
TEST_DATA = CHECKOUT / "test-data"
DATA_TABLES = CHECKOUT / "tool_data_table_conf.xml.test"
TEST_REPORTS = CHECKOUT / "results" / "galaxy-tests"

LOCAL = CHECKOUT / ".local"
TOOL_ENV = LOCAL / "tool-env"
GALAXY_ENV = LOCAL / "galaxy-env"
PULSAR_ENV = LOCAL / "pulsar-env"
CONDA = LOCAL / "conda"
UV = LOCAL / "uv" / "bin" / "uv"
PLANEMO = LOCAL / "planemo-env" / "bin" / "planemo"
ARCHIVE = LOCAL / "shed" / "shed_upload.tar.gz"
SERVED_STATE = LOCAL / "galaxy"
