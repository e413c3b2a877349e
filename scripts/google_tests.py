"""Run Google's own tests of `json_format` and `text_format` on `fastproto.compat`, and say how many calls were native.

usage: python scripts/google_tests.py RUNNER

RUNNER is the `run.py` that stands beside the archive of those tests. Its exit status is this script's.
"""

import collections
import functools
import runpy
import sys

from google.protobuf import json_format, text_format

FUNCTIONS = {
    json_format: ["MessageToJson", "MessageToDict", "Parse", "ParseDict"],
    text_format: ["MessageToString", "PrintMessage", "Parse", "Merge", "ParseLines", "MergeLines"],
}
counts = collections.Counter()
open_calls = collections.Counter()


def count_calls(module, names, side):
    """Count the calls that return and those that raise, but not those that one of these functions makes itself."""

    def counting(function):
        @functools.wraps(function)
        def call(*args, **kwargs):
            outcome = "raised"
            open_calls[side] += 1
            try:
                result = function(*args, **kwargs)
                outcome = "returned"
                return result
            finally:
                open_calls[side] -= 1
                counts[side, outcome] += open_calls[side] == 0 and open_calls["ours"] == (side == "google")

        return call

    for name in names:
        setattr(module, name, counting(getattr(module, name)))


def main():
    for module, names in FUNCTIONS.items():
        count_calls(module, names, "google")
    from fastproto.compat import json_format as our_json  # These take Google's functions as they are imported.
    from fastproto.compat import text_format as our_text

    count_calls(our_json, FUNCTIONS[json_format], "ours")
    count_calls(our_text, FUNCTIONS[text_format], "ours")
    try:
        runpy.run_path(sys.argv[1], run_name="__main__")
    finally:
        returned, raised = counts["ours", "returned"], counts["ours", "raised"]
        native = returned - counts["google", "returned"]
        print(f"{native} of {returned + raised} calls ran natively; {raised} were to raise, which is Google's part")


if __name__ == "__main__":
    main()
