"""Installs packages from conda-forge into a folder, for machines without micromamba."""

import argparse
import asyncio
import os
import sys

from rattler import MatchSpec, VirtualPackage, install, solve


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", required=True)
    parser.add_argument("--no-deps", action="store_true")
    parser.add_argument("packages", nargs="+")
    arguments = parser.parse_args()

    specs = [MatchSpec(package) for package in arguments.packages]
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    if arguments.no_deps:
        records = [record for record in records if any(spec.matches(record) for spec in specs)]
    await install(records, os.path.abspath(arguments.prefix), show_progress=sys.stderr.isatty())


asyncio.run(main())
# The work is done. rattler's threads can crash while Python shuts down, so leave that out.
os._exit(0)
