"""The errors that the library raises. Each message names the cause and the way out."""


class NmtError(Exception):
    """A mistake in a command or its data, as opposed to a fault in this program."""


class ConfigError(NmtError):
    """A setting is unknown, out of range or at odds with another."""


class DataError(NmtError):
    """An input is missing, malformed or ambiguous."""


class ModelError(NmtError):
    """A model folder is missing, damaged, too new, in use or holds another run."""


class OutputError(NmtError):
    """A result could not be written."""


class OutOfMemoryError(NmtError, MemoryError):
    """The machine, or its GPU, has too little memory for what was asked."""
