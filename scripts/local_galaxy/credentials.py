"""The secrets of one Galaxy: generated at its first start, and kept with its state."""

import json
import secrets
from dataclasses import asdict, dataclass, field
from pathlib import Path

ADMIN_EMAIL = "admin@example.org"
USER_EMAIL = "user@example.org"
# Galaxy reads an encoded id of digits alone as a number, and then finds no such history. Under this secret
# none of the first 8,000 ids is one; under a random secret, one in 1,800 is.
TEST_ID_SECRET = "domsieve-tests-71"


def _generate_secret() -> str:
    return secrets.token_hex(12)


@dataclass(frozen=True)
class Credentials:
    id_secret: str
    bootstrap_key: str = field(default_factory=_generate_secret)
    admin_password: str = field(default_factory=_generate_secret)
    user_password: str = field(default_factory=_generate_secret)


def load_or_generate_credentials(state: Path, id_secret: str | None) -> Credentials:
    path = state / "credentials.json"
    if not path.exists():
        path.write_text(json.dumps(asdict(Credentials(id_secret or _generate_secret())), indent=2) + "\n")
    return Credentials(**json.loads(path.read_text()))
