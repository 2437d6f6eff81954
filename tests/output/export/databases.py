"""An SQLite file and a private PostgreSQL server, behind one interface."""

import contextlib
import itertools
import json
import os
import pwd
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from support import run, sf


class Database:
    def export(self, *paths, options=(), **more):
        return sf(*self.arguments(*paths), *options, **more)

    def arguments(self, *paths):
        inputs = [word for path in paths for word in ("-i", path)]
        return ["export", "--format", self.format, "-o", self.target, *inputs]

    def values(self, query):
        return [tuple(row.values()) for row in self.rows(query)]

    def value(self, query):
        ((value,),) = self.values(query)
        return value

    def rows(self, query):
        return self.answers([query])[0]

    def dump(self):
        tables = self.tables()
        answers = self.answers([f"SELECT * FROM {table}" for table in tables])
        return {table: sorted(rows, key=str) for table, rows in zip(tables, answers)}


class SQLite(Database):
    format = "sqlite"

    def __init__(self, path):
        self.target = path

    def execute(self, query):
        with contextlib.closing(sqlite3.connect(self.target, isolation_level=None)) as connection:
            connection.row_factory = sqlite3.Row
            rows = [dict(row) for row in connection.execute(query)]
        for row in rows:
            if row.get("fields"):
                row["fields"] = json.loads(row["fields"])
        return rows

    def answers(self, queries):
        return [self.execute(query) for query in queries]

    def columns(self, table):
        return [row["name"] for row in self.rows(f"PRAGMA table_info({table})")]

    def tables(self, kind="table"):
        if not os.path.exists(self.target):
            return []
        query = f"SELECT name FROM sqlite_master WHERE type = '{kind}'"
        return sorted(name for (name,) in self.values(query))


class PostgreSQL(Database):
    format = "postgresql"
    numbers = itertools.count()

    def __init__(self, server):
        self.psql, address = server
        name = f"test{next(self.numbers)}"
        self.target = f"{address} dbname=postgres"
        self.execute(f"CREATE SCHEMA {name}")
        self.target += f" options=-csearch_path={name}"

    def execute(self, statement):
        return run(self.psql, "-XAtq", "-d", self.target, "-c", statement).stdout

    def answers(self, queries):
        arrays = (f"(SELECT coalesce(json_agg(t), '[]') FROM ({query}) t)" for query in queries)
        return json.loads(self.execute(f"SELECT json_build_array({', '.join(arrays)})"))

    def columns(self, table):
        query = (
            f"SELECT attname FROM pg_attribute WHERE attrelid = '{table}'::regclass AND attnum > 0"
        )
        return [name for (name,) in self.values(query)]

    def tables(self, kind="table"):
        query = f"SELECT {kind}name FROM pg_{kind}s WHERE schemaname = current_schema()"
        return sorted(name for (name,) in self.values(query))


@contextlib.contextmanager
def postgresql_server():
    """Gives psql's path and the start of a connection string. It listens on no network."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres")) or [shutil.which("postgres")]
    if not found[-1]:
        pytest.skip("needs a PostgreSQL server")
    programs = Path(found[-1]).parent
    with tempfile.TemporaryDirectory(prefix="sf-pg-", dir="/tmp") as home:
        who = {"cwd": home}
        if not os.geteuid():
            nobody = pwd.getpwnam("nobody")
            os.chown(home, nobody.pw_uid, nobody.pw_gid)
            who.update(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])
        setup = ["-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        run(programs / "initdb", *setup, "data", **who)
        address = f"host={home} port=5432 user=tester"
        command = [programs / "postgres", "-D", "data", "-k", home, "-p", "5432", "-h", "", "-F"]
        with open(f"{home}/log", "w") as log, subprocess.Popen(
            command, stderr=log, **who
        ) as server:
            try:
                while run(programs / "pg_isready", "-d", address, status=None).returncode:
                    assert server.poll() is None, Path(log.name).read_text()
                    time.sleep(0.05)
                yield programs / "psql", address
            finally:
                server.send_signal(signal.SIGINT)
