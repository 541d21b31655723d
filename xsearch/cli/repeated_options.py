"""Refuse an option that takes one value but is given several times. Click would silently use the last value."""

from collections import Counter

import click


def check_repeated_options(command: click.Command, arguments: list[str], parent_context: click.Context) -> None:
    """Raise `click.UsageError` if `arguments` repeat a single-valued option of `command` or of its subcommand."""
    # With resilient parsing, any other error is left to the parsing that follows.
    context = click.Context(command, parent_context, command.name, resilient_parsing=True)
    _, remaining_arguments, parameters = command.make_parser(context).parse_args(list(arguments))
    for parameter, count in Counter(parameters).items():
        if count > 1 and isinstance(parameter, click.Option) and not (parameter.multiple or parameter.is_flag):
            raise click.UsageError(f"{parameter.opts[0]} takes one value, but was given {count} times.", context)
    if isinstance(command, click.Group) and remaining_arguments:
        name, *subcommand_arguments = remaining_arguments
        if subcommand := command.get_command(context, name):
            check_repeated_options(subcommand, subcommand_arguments, context)
