"""Install conda-forge packages into a directory, on a machine that has no conda. The Makefile calls this.

    python tools/create_environment.py PREFIX ENVIRONMENT_FILE

The file's pip section is left to the caller. This script runs on the machine's own Python, 3.10 or later.
"""

import asyncio
import sys
from pathlib import Path

import rattler
import yaml


async def create_environment(prefix: Path, environment_file: Path) -> None:
    dependencies = yaml.safe_load(environment_file.read_text())["dependencies"]
    specs = [dependency for dependency in dependencies if isinstance(dependency, str)]
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix.absolute(), show_progress=False)


if __name__ == "__main__":
    asyncio.run(create_environment(Path(sys.argv[1]), Path(sys.argv[2])))
