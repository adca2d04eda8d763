"""`python -m polars_gpu_udf`: check the installation, or run a script accelerated."""

import argparse
import atexit
import os
import sys

import polars_gpu_udf as gu
from polars_gpu_udf.acceleration import script


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m polars_gpu_udf",
        description="With no command, report what this installation can do.",
    )
    commands = parser.add_subparsers(dest="command")
    run = commands.add_parser("run", help="run a script under accelerate()")
    run.add_argument("--report", action="store_true", help="print the call sites at the end")
    run.add_argument("script", nargs=argparse.PARSER, help="the script, and its arguments")
    return parser


def _run(arguments: list[str], *, prints_report: bool) -> None:
    """As `python script.py` would. It stays accelerated for threads that outlive the script."""
    report = gu.accelerate()
    if prints_report:  # after the script's own handlers, and its threads
        atexit.register(lambda: print(report, file=sys.stderr))
    script.run(arguments)


def main() -> int:
    options = (parser := _parser()).parse_args()
    if options.command is None:
        from polars_gpu_udf.api import diagnosis

        return diagnosis.main()
    if not os.path.exists(options.script[0]):
        parser.error(f"there is no file {options.script[0]!r}")
    _run(options.script, prints_report=options.report)
    return 0


if __name__ == "__main__":
    sys.exit(main())
