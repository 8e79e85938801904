"""The click group, which imports a command's module only when that command is requested."""

import copy
import importlib
import logging
from collections.abc import Sequence
from typing import override

import click

from sctumor.cli.commands import ARGPARSE_COMMANDS, SECTIONS, SUMMARIES, Invocation
from sctumor.schema.constants import VERSION


def _set_verbosity(_context: click.Context, _parameter: click.Parameter, is_verbose: bool) -> None:
    if is_verbose:
        logging.getLogger("sctumor").setLevel(logging.INFO)


VERBOSE_OPTION = click.Option(
    ["--verbose"], is_flag=True, expose_value=False, callback=_set_verbosity, help="Log each step to stderr."
)


class LazyGroup(click.Group):
    @override
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUMMARIES)

    @override
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in SUMMARIES:
            raise click.NoSuchCommand(cmd_name, possibilities=SUMMARIES, ctx=ctx)
        if cmd_name in ARGPARSE_COMMANDS:
            raise click.UsageError(f"'{cmd_name}' must be the first argument.", ctx)
        command: click.Command = copy.copy(importlib.import_module(f"sctumor.cli.{cmd_name}").command)
        command.params = [*command.params, VERBOSE_OPTION]
        command.help = command.help or SUMMARIES[cmd_name]
        return command

    @override
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, summaries in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(list(summaries.items()))


@click.group(cls=LazyGroup, params=[VERBOSE_OPTION])
@click.version_option(VERSION, message="%(version)s")
def group() -> None:
    """Find malignant cells in single-cell RNA-seq."""


def run_click_command(argv: Sequence[str], invocation: Invocation) -> int:
    """Not `group.main`, which would report the EOFError of a truncated file as the user's abort."""
    settings = {"obj": invocation, "help_option_names": ["-h", "--help"], "max_content_width": 120}
    try:
        with group.make_context("sctumor", list(argv), None, **settings) as context:
            group.invoke(context)
    except click.exceptions.Exit as request:
        return request.exit_code
    except click.ClickException as error:
        error.show()
        return error.exit_code
    return 0
