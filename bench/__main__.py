"""Race fastproto against its peers, and print a table."""

from __future__ import annotations

import argparse
import json
import pkgutil
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from bench import harness, jobs, report

MODULES = sorted(module.name for module in pkgutil.iter_modules(jobs.__path__) if not module.name.startswith("_"))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument(
        "words",
        nargs="*",
        metavar="WORD",
        help=f"a family to run ({', '.join(MODULES)}); any other word must be in a row's name",
    )
    parser.add_argument("--quick", action="store_true", help="take fewer and shorter samples")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the results there too")
    parser.add_argument("--strict", action="store_true", help="fail if a row misses its target")
    options = parser.parse_intermixed_args()

    effort = harness.QUICK if options.quick else harness.Effort()
    filters = [word.lower() for word in options.words if word not in MODULES]
    results = []
    for name in [module for module in MODULES if module in options.words] or MODULES:
        # A process for each family, so that none pays for the heap that another left, TensorFlow's above all.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            results += process.submit(harness.run_family, name, filters, effort).result()
    if not results:
        parser.error(f"no row matches; the families are {', '.join(MODULES)}")

    facts = report.environment()
    print(report.describe(facts), report.tables(results), sep="\n\n")
    if options.json:
        options.json.write_text(json.dumps({"environment": facts, "results": results}, indent=2) + "\n")
    return int(options.strict and any(result["missed"] for result in results))


if __name__ == "__main__":
    sys.exit(main())
