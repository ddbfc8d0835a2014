"""Runs SQL queries on a stopped server's embedded store and prints the rows as JSON.

Usage: python sql.py STORE_DIRECTORY QUERY...

This is a script because a process can open only one embedded store.
"""

import json
import sys
from pathlib import Path

from tracesieve.store import EmbeddedDatabase

if __name__ == "__main__":
    database = EmbeddedDatabase(Path(sys.argv[1]))
    print(json.dumps([database.query_rows(dict, query) for query in sys.argv[2:]]))
    database.close()
