"""Exceptions whose messages are shown to users, and the check for optional dependencies."""

import importlib.util


class XSearchError(Exception):
    """Invalid input or a corrupt file. The message names the input or file, the cause and the fix."""


class NewerFormatError(XSearchError):
    """A file has a newer format version than this xsearch reads. Such a file is never overwritten."""


class UnknownProductError(XSearchError):
    """A product id is not in the index."""


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Raise `XSearchError` with the command that installs `extra`, unless all `modules` are installed.

    `purpose` names the feature that needs them, and starts the error message.
    """
    missing_modules = [module for module in modules if importlib.util.find_spec(module) is None]
    if missing_modules:
        raise XSearchError(f"{purpose} needs {' and '.join(missing_modules)}. {format_install_hint(extra)}")


def format_install_hint(extra: str) -> str:
    return f"In the xsearch directory, run: pip install '.[{extra}]'"
