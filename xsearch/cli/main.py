"""The `xsearch` command. A subcommand's module is imported only when it is used, to keep the start-up time low."""

import pkgutil
from typing import Any

import click

from xsearch.cli.repeated_options import check_repeated_options
from xsearch.cli.terminal import escape_control_characters
from xsearch.util.errors import XSearchError
from xsearch.version import VERSION

# The import path of each subcommand, in the order that --help lists them.
BUILT_IN_COMMANDS = {
    "index": "xsearch.cli.index:index_catalog",
    "upsert": "xsearch.cli.index:upsert_products",
    "delete": "xsearch.cli.index:delete_products",
    "rollback": "xsearch.cli.index:roll_back_index",
    "compact": "xsearch.cli.index:compact_index",
    "query": "xsearch.cli.query:search_index",
    "suggest": "xsearch.cli.query:suggest_queries",
    "similar": "xsearch.cli.query:find_similar_products",
    "info": "xsearch.cli.info:describe_index",
    "glossary": "xsearch.cli.glossary:manage_glossary",
    "bench": "xsearch.cli.bench:bench",
    "serve": "xsearch.cli.serve:serve_index",
}
PLUGIN_ENTRY_POINT_GROUP = "xsearch.commands"


def _find_plugin_commands() -> dict[str, str]:
    """Return the import path of each subcommand that an installed package registers as an entry point."""
    from importlib.metadata import entry_points

    return {entry_point.name: entry_point.value for entry_point in entry_points(group=PLUGIN_ENTRY_POINT_GROUP)}


class _LazyGroup(click.Group):
    """A group that imports its subcommands on demand, and reports expected errors without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*BUILT_IN_COMMANDS, *_find_plugin_commands()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        import_path = BUILT_IN_COMMANDS.get(cmd_name) or _find_plugin_commands().get(cmd_name)
        return pkgutil.resolve_name(import_path) if import_path else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            check_repeated_options(command, arguments, ctx)
        return name, command, arguments

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click handles a closed output pipe by exiting without a message.
        except (XSearchError, OSError) as error:
            raise click.ClickException(escape_control_characters(error)) from None


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(VERSION)
def main() -> None:
    """Search an English product catalog in Dutch, Azerbaijani and Russian."""
