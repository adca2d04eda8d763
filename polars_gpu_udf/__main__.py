"""`python -m polars_gpu_udf`: check the installation, or run a script accelerated."""

import argparse
import os
import runpy
import sys

import polars_gpu_udf as gu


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
    sys.argv, report = arguments, gu.accelerate()
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(arguments[0]))
    try:
        runpy.run_path(arguments[0], run_name="__main__")
    finally:
        if prints_report:
            print(report, file=sys.stderr)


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
