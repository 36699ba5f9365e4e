"""Errors that a user can act on. Commands print them without a traceback."""


class DecisionValueError(Exception):
    """Base of every error whose message is meant for the user."""


class SettingsError(DecisionValueError):
    """A setting, flag or argument is wrong."""


class UnusedSettingsError(SettingsError):
    """Settings for training were given for a run that trains nothing. Each interface adds how to ask for a training."""


class StoreError(DecisionValueError):
    """The home lacks what was asked for, or cannot be opened by this release."""


class NoTableError(StoreError, AttributeError):
    """The results have no table of that name."""


class BadFileError(DecisionValueError):
    """A source file is damaged or past a limit. The message names the file and the cause."""


class MissingFileError(BadFileError):
    """The source does not have the file."""


class ListedFileMissingError(MissingFileError):
    """The source lacks an optional file that its listing promises."""


class NotServedError(ListedFileMissingError):
    """A remote source gives no sound copy of a file that its listing promises. Asking again later may work."""


class SourceError(DecisionValueError):
    """The source cannot be reached. Trying again later may work."""


class ThrottledError(SourceError):
    """The host asks for fewer requests, so whatever else is asked of it now will fail too."""


class CredentialsError(DecisionValueError):
    """The licensed API's credentials are absent or refused."""


class CheckError(DecisionValueError):
    """Results failed a blocking check, so they were not published."""


class TrainingError(DecisionValueError):
    """No model can be trained from these matches and settings."""
