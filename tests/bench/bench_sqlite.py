"""The SQLite export against `sqlite3 .import`.

The input is a trace.dat of a million page faults with stacks and addresses. The peer reads the rows
of our database, every table of it, from CSV files into the same schema, in one transaction. Both
start without a database, and the best of three runs counts.
"""

import contextlib
import sqlite3
from pathlib import Path

from bench import best_costs, show
from support import TRACE_CMD, run, sf, workload


def write_import_script(database):
    with contextlib.closing(sqlite3.connect(database)) as connection:
        schema = connection.execute("SELECT type, name, sql FROM sqlite_master").fetchall()
    lines = ["BEGIN;", *(f"{sql};" for _, _, sql in schema if sql)]
    for table in (name for kind, name, _ in schema if kind == "table"):
        run("sqlite3", "-csv", database, f".once {table}.csv", f"SELECT * FROM {table}")
        lines.append(f".import --csv {table}.csv {table}")
    Path("import.sql").write_text("\n".join([*lines, "COMMIT;", ""]))


def from_nothing(database, *command):
    return ["sh", "-c", f'rm -f {database} && exec "$@"', "sh", *command]


def measure():
    sf("record", "-e", "page-faults", "-c", 1, "-d", "-g", workload("faults"), 256, 4000, 20)
    export = [TRACE_CMD, "sample-filter", "export", "--format", "sqlite", "-o", "ours.db"]
    run(*export)
    write_import_script("ours.db")
    ours, peer = best_costs(
        from_nothing("ours.db", *export),
        from_nothing("peer.db", "sqlite3", "-bail", "peer.db", ".read import.sql"),
    )
    counts = {
        run("sqlite3", db, "SELECT count(*) FROM samples").stdout for db in ("ours.db", "peer.db")
    }
    assert len(counts) == 1 and int(*counts) >= 1000000, counts
    show("SQLite export, against sqlite3 .import", ours.seconds, peer.seconds, "s", 2)
