"""The Tool Shed archive, served from outside the checkout."""

import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.local_galaxy import paths
from scripts.local_galaxy.configuration import Site
from scripts.local_galaxy.errors import LocalGalaxyError
from scripts.local_galaxy.toolbox import list_tool_files

BUBBLEWRAP = ("bwrap", "--dev-bind", "/", "/")


def unpack_archive(directory: Path) -> list[Path]:
    """Unpack it into `directory`, and return its tools."""
    shutil.unpack_archive(paths.ARCHIVE, directory)
    return list_tool_files(directory)


@contextmanager
def create_read_only_site() -> Iterator[Site]:
    """Tools in an oddly named directory that not even root can write to, with the checkout's library hidden."""
    with TemporaryDirectory(prefix="domsieve archive é ") as directory:
        tools = unpack_archive(Path(directory))
        launcher = [*BUBBLEWRAP, "--ro-bind", directory, directory, "--tmpfs", str(paths.LIBRARY)]
        validate_in_sandbox(launcher, "!", "-w", directory)
        validate_in_sandbox(launcher, "!", "-e", paths.LIBRARY / "domsieve")
        yield Site(tools, launcher=launcher)


def validate_in_sandbox(launcher: Sequence[str], *condition: str | Path) -> None:
    """Raise unless a condition of the shell's `test` holds for programs started under `launcher`."""
    if subprocess.call([*launcher, "test", *condition]):
        raise LocalGalaxyError(f"bubblewrap does not satisfy `test {' '.join(map(str, condition))}`.")
