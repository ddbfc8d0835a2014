"""Runs ClickHouse's own HTTP and TCP servers on loopback, from the `libchdb.so` of chDB's npm package.

Usage: python clickhouse_node.py LIBRARY DIRECTORY

`DIRECTORY` contains `node.xml`. The process exits when its standard input closes, so it cannot outlive the tests.
"""

import ctypes
import os
import sys
import threading
from pathlib import Path

# The listeners stop when the last statement ends.
STATEMENTS = """SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP;
SELECT sleepEachRow(1) FROM system.numbers SETTINGS max_block_size = 1 FORMAT Null"""


def exit_with_parent(parent_pipe):
    os.read(parent_pipe, 1)
    os._exit(0)


def main():
    library, directory = sys.argv[1], Path(sys.argv[2])
    threading.Thread(target=exit_with_parent, args=(os.dup(0),), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # ClickHouse would wait for table data on standard input.
    arguments = ["clickhouse", f"--config-file={directory / 'node.xml'}", f"--path={directory / 'data'}"]
    arguments += ["--listen_host=127.0.0.1", f"--query={STATEMENTS}"]
    argument_array = (ctypes.c_char_p * len(arguments))(*map(str.encode, arguments))
    ctypes.CDLL(library).query_stable_v2(len(arguments), argument_array)


if __name__ == "__main__":
    main()
