"""The one family of errors that this package raises."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


class GluePlusError(Exception):
    """Base of every error of this package. Its message names the cause and, where there is one, the remedy."""


class InputError(GluePlusError, ValueError):
    """A description, option or file is wrong, so trying again cannot help."""


class UnsupportedError(InputError):
    """The request is valid in Glue, but this package cannot carry it out."""


class MissingExtraError(InputError, ImportError):
    """A feature needs an optional dependency that is not installed."""


class AwsError(GluePlusError):
    """AWS refused a call or could not be reached."""


class RunFailedError(GluePlusError):
    """A job run, crawl, workflow run or evaluation did not succeed. The attributes are for alerts.

    :param job: The name of the job, crawler, workflow or table.
    :param run_id: The id of the run's last attempt.
    :param state: The state in which Glue left it.
    :param link: Its page in the AWS console.
    """

    def __init__(
        self,
        message: str,
        *,
        job: str | None = None,
        run_id: str | None = None,
        state: str | None = None,
        link: str | None = None,
    ) -> None:
        super().__init__(message)
        self.job = job
        self.run_id = run_id
        self.state = state
        self.link = link


class QualityError(GluePlusError):
    """Data did not pass a quality gate."""


class GluePlusWarning(UserWarning):
    """Something is allowed, but is probably not what was meant."""


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Turn a failed import inside the block into an error that gives the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{feature} needs the package '{error.name}'. Install it with: pip install 'airflow-glue-plus[{extra}]'"
        ) from error
