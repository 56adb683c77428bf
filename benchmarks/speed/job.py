"""One run of a command, described so that any interface can do it."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

DOMSIEVE = (sys.executable, "-m", "domsieve")


@dataclass(frozen=True)
class Job:
    command: str
    inputs: Sequence[Path]
    options: Mapping[str, object] = field(default_factory=dict)
    """By Python's names. True stands for a switch, and a list for a repeated option."""

    def add_options(self, **options: object) -> Self:
        return replace(self, options={**self.options, **options})

    def format_command_line(self, out: Path) -> list[str]:
        words = [*DOMSIEVE, self.command, *self.inputs, "--out", out]
        for name, values in self.options.items():
            for value in values if isinstance(values, list) else [values]:
                words += [f"--{name.replace('_', '-')}", *([] if value is True else [value])]
        return list(map(str, words))
