"""`sctumor software`."""

import click

from sctumor.runtime.software import find_infercnvpy_interpreter, require_gensim

CHECKS = {"gensim": require_gensim, "infercnvpy": find_infercnvpy_interpreter}


@click.command()
@click.argument("packages", nargs=-1, required=True, type=click.Choice(CHECKS))
def command(packages: tuple[str, ...]) -> None:
    for package in packages:
        CHECKS[package]()
