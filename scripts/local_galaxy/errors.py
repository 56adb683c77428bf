"""The one error that is reported without a traceback."""

import click


class LocalGalaxyError(click.ClickException):
    """The local Galaxy or a test in it has failed; the message names the remedy or the log."""
