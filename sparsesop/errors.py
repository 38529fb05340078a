"""The errors that sparsesop raises. Each message names the cause, then the remedy."""


class SparseSopError(Exception):
    """Base of every error that sparsesop raises on purpose."""


class InputError(SparseSopError, ValueError):
    """An argument or a file is not valid."""


class UnknownNodeError(InputError, KeyError):
    """A name is not a node of the graph."""

    __str__ = Exception.__str__  # KeyError would wrap the message in quotes


class BudgetError(InputError):
    """The work would exceed the available memory, a stated limit or the time budget."""


class ConvergenceError(SparseSopError, ArithmeticError):
    """A result could not be brought within its tolerance."""


class MissingPackageError(SparseSopError, ImportError):
    """A feature needs an optional package that is not installed."""
