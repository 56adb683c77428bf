"""Galaxy's user accounts."""

from dataclasses import dataclass

from bioblend.galaxy import GalaxyInstance


@dataclass(frozen=True)
class Account:
    email: str
    password: str
    api_key: str


def ensure_account(administration: GalaxyInstance, email: str, password: str) -> Account:
    """Return the account with this address, creating it at the first start."""
    users = administration.users
    ids = {user["email"]: user["id"] for user in users.get_users()}
    if email not in ids:
        ids[email] = users.create_local_user(email.partition("@")[0], email, password)["id"]
    return Account(email, password, users.get_or_create_user_apikey(ids[email]))
