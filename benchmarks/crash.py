"""Kills the server at random times under load, and verifies that every acknowledged span is stored and scored.

python -m benchmarks.crash [--kills 50] [--seed 1]
"""

import argparse
import tempfile

from tests.support.crash_recovery import run_crash_test


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        print(run_crash_test(directory, arguments.kills, arguments.seed))


if __name__ == "__main__":
    main()
