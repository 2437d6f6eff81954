"""The SQLite and PostgreSQL exports. Nearly every test runs on both."""

import json
import lzma
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from files.tracedat.recordings import tour
from output.export.databases import PostgreSQL, SQLite, postgresql_server
from support import BUILD, FAULT_RANGE, ROOT, TRACE_CMD, need_root, recording, run, script, sf
from support import shared, stat, workload

HERE = Path(__file__).parent
MANUAL = (ROOT / "Documentation/trace-cmd-sample-filter-sql.5.txt").read_text()
KERNEL_IP = 0xFFFFFFFF81000010
HOSTILE = "a'); DROP TABLE samples;--\"<script>\n\\.\n\t\\N\r\x1b[31m\ufffd"
ALL_BITS = 2**64 - 1


@pytest.fixture(scope="module")
def server():
    with postgresql_server() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def db(request):
    if request.param == "sqlite":
        return SQLite("traces.db")
    return PostgreSQL(request.getfixturevalue("server"))


def every_kind(seed="a", samples=0):
    """A recording whose values are those in tool-every-kind.c."""
    run(BUILD / "tests/output/export/tool-every-kind", f"{seed}.dat", seed, samples)
    return f"{seed}.dat"


def damaged():
    """Fails only after many of its samples have been read."""
    whole = recording("i686-multi-3.4").read_bytes()
    Path("cut.data").write_bytes(whole[: len(whole) // 2])
    return "cut.data"


def has(row, **expected):
    assert {key: row[key] for key in expected} == expected


def test_samples_keep_every_value(db):
    db.export(every_kind())
    sample, branch = db.rows("SELECT * FROM samples ORDER BY id")
    has(sample, kind="sample", time=1001000000, cpu=1, pid=10, tid=11, process="main", period=3)
    has(sample, comm="'\\\n\t;\x1bé\ufffd", ip=KERNEL_IP - 2**64, addr=-(2**63), mode="kernel")
    has(sample, phys_addr=0x5000, weight=200, weight2=21, weight3=22, txn=6, flags=0)
    has(sample, code_pgsz=2 << 20, data_pgsz=4096, uid=2**32 - 2, gid=100, cgroup="/web")
    has(sample, mapping="heap", data_sym="table", fields=None, mem_op="load", mem_lvl="l3")
    has(sample, mem_remote="local", mem_snoop="hitm", mem_dtlb="l2_miss", mem_lock="locked")
    has(sample, mem_blk=None, mem_hops=None)
    has(branch, kind="branch", flags=0x7FFF, flag_letters="bcrosyiABExghDt", addr=0x401020)
    has(branch, weight=None, mem_op=None, stack_id=None, uid=None)
    assert db.value(f"SELECT ip FROM frames WHERE id = {branch['target_frame_id']}") == 0x401020
    assert db.values("SELECT hostname, event, ip, addr, sym FROM samples_view ORDER BY id")[0] == (
        "host-a",
        "page-faults",
        hex(KERNEL_IP),
        hex(2**63),
        "schedule",
    )


def test_stacks_are_stored_once_and_names_stay_text(db):
    db.export(every_kind(samples=10))
    assert db.values("SELECT depth, truncated FROM stacks ORDER BY id") == [(3, 0), (1, 1)]
    stack = db.value("SELECT DISTINCT stack_id FROM samples WHERE kind = 'sample'")
    assert db.values(
        f"SELECT ip, sym, dso, file, line FROM stacks_view WHERE stack_id = {stack} ORDER BY depth"
    ) == [
        (hex(KERNEL_IP), "schedule", "[kernel.kallsyms]", None, None),
        ("0x401020", HOSTILE, "/bin/app", "app.c", 42),
        ("0x7f0000001000", None, None, None, None),
    ]
    assert db.values(
        "SELECT f.sym_offset, i.sym, i.file, i.line FROM inlines i JOIN frames f ON f.id = frame_id"
    ) == [(0x20, "inner", "inner.h", 7)]


def test_the_other_kinds_keep_every_value(db):
    db.export(every_kind())
    (wait,) = db.rows("SELECT * FROM offcpu")
    has(wait, start=wait["time"] - 5000, duration=5000, runnable=70, state="D", cut="start")
    has(wait, waker_pid=20, waker_tid=21, waker_comm="waker", waker_interrupt=1)
    assert db.value(f"SELECT depth FROM stacks WHERE id = {wait['waker_stack_id']}") == 1
    expected = {
        "start, running, runnable, blocked, waits FROM thread_times": [(1, 2, 3, 4, 5)],
        "fields FROM trace_events": [({"next_comm": 'a"\\\n\ufffd', "next_prio": -2},)],
        "type, vector, vector_name, flags FROM pt_evt": [("INTR", 14, "#PF", 1 << 14)],
        "type, payload FROM pt_evd ORDER BY ordinal": [("PFA", -1), ("EVD_21", 5)],
        "iflag, via_branch, flag_letters, ip FROM pt_iflag_view": [(1, 0, "Dt", None)],
        "payload FROM pt_ptwrite": [(-2,)],
        "type, payload FROM pt_power": [("mwait", 1 << 32 | 0x20)],
        "reason, count, estimate, detail FROM gaps": [("lost", 5, 1, "ring full")],
        "sym, waits, duration, percent FROM wait_sites": [(HOSTILE, 1, 5000, 100)],
        "vector_name, count FROM interrupts": [("#PF", 1)],
        "mem_lvl, samples, weight FROM memory_levels": [("l3", 1, 200)],
    }
    assert {query: db.values(f"SELECT {query}") for query in expected} == expected


def test_a_waits_frame_is_the_innermost_one_in_user_space(db):
    db.export(tour())
    (wait,) = [record for record in script() if record["kind"] == "offcpu"]
    user = [frame for frame in wait["stack"] if frame.get("dso") != wait["dso"]]
    assert wait["dso"] == "[kernel.kallsyms]"
    query = "SELECT f.ip FROM offcpu r JOIN frames f ON f.id = r.frame_id"
    assert db.value(query) == int(user[0]["ip"], 16)


def test_counts_follow_the_filter(db):
    db.export(every_kind(samples=100), options=["--filter", "cpu == 1"])
    where = "WHERE event_id = (SELECT id FROM events WHERE name = 'page-faults')"
    assert db.values(
        "SELECT filter, kept, filtered, lost FROM event_counts WHERE event = 'page-faults'"
    ) == [("cpu == 1", 51, 59, 5)]
    assert db.values(
        f"SELECT cpu, kept, filtered, lost, lost_estimated FROM counts {where} ORDER BY cpu"
    ) == [(0, 0, 50, 0, 0), (1, 51, 9, 5, 5)]


def test_a_real_recording_has_the_values_that_script_prints(db):
    path = recording("pebs-skx-ldlat-wstruct")
    db.export(path)
    rows = db.rows("SELECT * FROM samples ORDER BY id")
    samples = script("-i", path, kind="sample")
    assert len(rows) == len(samples) == 14
    for row, sample in zip(rows, samples):
        has(row, **{key: sample[key] for key in ("time", "pid", "tid", "comm", "weight")})
        has(row, **{f"mem_{part}": word for part, word in sample["mem"].items() if word != "na"})
        for key in ("ip", "addr", "data_src"):
            assert row[key] & ALL_BITS == int(sample[key], 16)


def test_hot_functions_keep_events_apart(db):
    path = recording("i686-multi-3.4")
    db.export(path)
    samples = script("-i", path, kind="sample")
    totals = db.values(
        "SELECT event, sum(samples) AS a, sum(period) AS b, sum(percent) AS c "
        "FROM hot_functions GROUP BY event"
    )
    assert len(totals) == len({sample["event"] for sample in samples}) > 1
    for event, count, period, percent in totals:
        periods = [sample["period"] for sample in samples if sample["event"] == event]
        assert (count, period, percent) == (len(periods), sum(periods), pytest.approx(100))


def true_pt_events():
    return [json.loads(line) for line in shared("pt/cpus.jsonl").read_text().splitlines()]


def test_an_event_trace_has_its_true_events(db):
    db.export(shared("pt/cpus.data"), options=["--itrace=I"])
    truth = true_pt_events()
    evts = [event for event in truth if event["kind"] == "evt"]
    assert sorted(db.values("SELECT time, cpu, type, tid FROM pt_evt")) == sorted(
        (e["time"], e["cpu"], e["type"], e["tid"]) for e in evts
    )
    assert sorted(
        (time, kind, payload & ALL_BITS)
        for time, kind, payload in db.values(
            "SELECT e.time, d.type, d.payload FROM pt_evd d JOIN pt_evt e ON e.id = d.evt_id"
        )
    ) == sorted((e["time"], d["type"], int(d["payload"], 16)) for e in evts for d in e["evd"])
    assert sorted(db.values("SELECT time, iflag, via_branch FROM pt_iflag")) == sorted(
        (e["time"], e["iflag"], e["via_branch"]) for e in truth if e["kind"] == "iflag"
    )


def test_a_live_recording_has_the_workloads_faults_and_the_counts_of_stat(db):
    need_root()
    events = ["-e", "page-faults", "--filter", FAULT_RANGE, "--off-cpu"]
    sf("record", "-g", *events, "--trace", "sched:sched_process_exit", workload("faults"), 100, 3)
    db.export("trace.dat")
    assert db.values("SELECT sym, samples FROM hot_functions") == [("touch", 300)]
    assert db.values("SELECT comm FROM trace_events WHERE fields ->> 'comm' = 'worker'") == [
        ("worker",)
    ]
    counts = stat()
    assert db.value("SELECT count(*) FROM offcpu") == counts["offcpu"]["kept"]
    for row in db.rows("SELECT * FROM event_counts WHERE kept > 0"):
        has(row, **{key: counts[row["event"]][key] for key in ("kept", "filtered", "lost")})


def test_loading_again_adds_nothing(db):
    db.export(every_kind(samples=20))
    before = db.dump()
    shutil.copy("a.dat", "copy.dat")
    assert db.export("copy.dat", "a.dat").stderr.count("already in the database") == 2
    assert db.dump() == before


def test_a_perf_data_and_its_import_are_one_recording(db):
    path = recording("i686-multi-3.4")
    sf("import", path, "-o", "imported.dat")
    assert "already in the database" in db.export(path, "imported.dat").stderr
    assert db.value("SELECT count(*) FROM recordings") == 1


def test_the_same_stretch_filtered_differently_is_refused_until_deleted(db):
    db.export(every_kind("b"))
    other = db.dump()
    db.export(every_kind(samples=20), options=["--filter", "cpu == 1"])
    before = db.dump()
    advice = re.search("DELETE .*;", db.export("a.dat", status=1).stderr)[0]
    assert db.dump() == before
    db.execute(advice)
    assert db.dump() == other
    db.export("a.dat")
    assert db.value("SELECT count(*) FROM samples") == 2 + 22


def test_the_pieces_of_a_split_recording_load_side_by_side(db):
    run(TRACE_CMD, "split", "-i", every_kind(samples=300), "-o", "piece", "-r", "-m", 100)
    pieces = sorted(Path().glob("piece.*"))
    assert len(pieces) > 2
    db.export(*pieces, pieces[0])
    assert db.values("SELECT count(*), count(DISTINCT origin) AS n FROM recordings") == [
        (len(pieces), 1)
    ]
    assert db.values("SELECT count(*), count(DISTINCT time) AS n FROM samples") == [(302, 302)]
    assert "would count it twice" in db.export("a.dat", status=1).stderr


def test_many_hosts_load_at_the_same_time(db):
    paths = [every_kind(seed, 3000) for seed in "abcd"]
    # Each recording comes three times, and in both orders.
    jobs = [[path] for path in paths] + [paths, paths[::-1]]
    loads = [
        subprocess.Popen([TRACE_CMD, "sample-filter", *db.arguments(*job)], stderr=subprocess.PIPE)
        for job in jobs
    ]
    messages = [load.communicate()[1] for load in loads]
    assert [load.returncode for load in loads] == [0] * len(jobs), messages
    assert db.values("SELECT hostname, count(*) FROM samples_view GROUP BY 1 ORDER BY 1") == [
        (f"host-{seed}", 3002) for seed in "abcd"
    ]


def test_a_failed_first_load_leaves_no_table_and_no_file(db):
    assert "offset" in db.export(every_kind(), damaged(), status=1).stderr
    assert not db.tables() and not list(Path().glob("traces.db*"))


def test_a_failed_load_leaves_the_database_as_it_was(db):
    db.export(every_kind())
    before = db.dump()
    db.export(every_kind("b", 25000), damaged(), status=1)
    db.export("b.dat", "missing.dat", status=1)
    assert db.dump() == before


def test_a_killed_load_leaves_the_database_as_it_was(db):
    db.export(every_kind())
    before = db.dump()
    os.mkfifo("next")
    command = [TRACE_CMD, "sample-filter", *db.arguments(every_kind("b", 25000), "next")]
    # Opening the pipe returns once the first input has been loaded.
    with subprocess.Popen(command) as load, open("next", "wb"):
        load.kill()
    assert db.dump() == before


def test_a_newer_schema_is_refused(db):
    db.export(every_kind())
    db.execute("UPDATE schema_version SET version = 3")
    before = db.dump()
    assert "version 3" in db.export(every_kind("b"), status=1).stderr
    assert db.dump() == before


def test_somebody_elses_tables_are_left_alone(db):
    db.execute("CREATE TABLE samples (mine integer)")
    assert "choose another database" in db.export(every_kind(), status=1).stderr
    assert db.tables() == ["samples"]


def test_the_manual_names_everything_and_its_queries_run(db):
    db.export(every_kind())
    named = set(re.findall(r"\*(\w+)\*", MANUAL))
    assert set(db.tables() + db.tables("view")) <= named
    assert {column for table in db.tables() for column in db.columns(table)} <= named
    queries = re.findall(r"^    (SELECT .*?);$", MANUAL, re.M | re.S)
    assert len(queries) == 4 and all(map(db.rows, queries))


def test_both_databases_hold_the_same(server):
    first, second = SQLite("traces.db"), PostgreSQL(server)
    for db in first, second:
        db.export(every_kind(samples=5), recording("tracepoints-userevents"))
    assert first.dump() == second.dump()


def test_a_full_disk_leaves_an_sqlite_file_as_it_was():
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    db = SQLite("traces.db")
    db.export(every_kind())
    before = Path("traces.db").read_bytes()
    done = db.export(every_kind("b", 50000), preexec_fn=limit_files, status=1)
    assert "cannot export to traces.db" in done.stderr
    assert Path("traces.db").read_bytes() == before and not Path("traces.db-journal").exists()


@pytest.mark.parametrize("name", [":memory:", "file:x?mode=memory"])
def test_an_sqlite_target_is_a_private_file_whatever_its_name(name):
    SQLite(name).export(every_kind())
    assert SQLite(f"./{name}").value("SELECT count(*) FROM samples") == 2
    assert os.stat(name).st_mode & 0o777 == 0o600


def test_bad_sqlite_targets():
    Path("notes").write_text("not a database, but long enough to be taken for the start of one")
    before = Path("notes").read_text()
    assert "not an SQLite database" in SQLite("notes").export(every_kind(), status=1).stderr
    assert Path("notes").read_text() == before
    assert "No such file" in SQLite("no/such.db").export("a.dat", status=1).stderr
    assert "regular file" in SQLite("-").export("a.dat", status=2).stderr


def test_a_failed_connection_names_the_cause_and_no_password(server):
    db = PostgreSQL(server)
    db.target += " dbname=absent password=sesame"
    message = db.export(every_kind(), status=1).stderr
    assert '"absent" does not exist' in message and "sesame" not in message


def test_a_database_of_schema_1_is_read_and_loaded_into():
    """The two files hold every_kind(), and are a promise: never make them again."""
    Path("old.db").write_bytes(lzma.decompress((HERE / "schema-1.db.xz").read_bytes()))
    expected = json.loads((HERE / "schema-1.json").read_text())
    old, new = SQLite("old.db"), SQLite("new.db")

    def contents(db):
        columns = {name: ", ".join(rows[0]) for name, rows in expected.items()}
        return {name: db.rows(f"SELECT {columns[name]} FROM {name}") for name in expected}

    assert contents(old) == expected
    # What is exported today answers the same queries in the same way.
    new.export(every_kind())
    assert contents(new) == expected
    assert "already in the database" in old.export("a.dat").stderr
    old.export(every_kind("b"))
    for name, rows in contents(old).items():
        assert len(rows) == 2 * len(expected[name]) and all(row in rows for row in expected[name])


def load_schema_1(db):
    """Gives the database the tables and rows of the frozen one."""
    Path("old.db").write_bytes(lzma.decompress((HERE / "schema-1.db.xz").read_bytes()))
    if db.format == "sqlite":
        return Path("old.db").rename(db.target)
    old = SQLite("old.db")
    for name, statement in old.values("SELECT name, sql FROM sqlite_master WHERE type = 'table'"):
        statement = re.sub(r"(?i)\binteger\b", "bigint", statement.replace("WITHOUT ROWID", ""))
        rows = json.dumps(old.rows(f"SELECT * FROM {name}"))
        db.execute(statement)
        db.execute(
            f"INSERT INTO {name} SELECT * FROM json_populate_recordset(NULL::{name}, $j${rows}$j$)"
        )
    db.execute("CREATE SEQUENCE recording_ids START 2")


def test_spans_go_into_a_database_of_schema_1(db):
    need_root()
    load_schema_1(db)
    before = db.rows("SELECT * FROM samples ORDER BY id")
    program = workload("spans")
    hits = ("-e", f"uprobe:{program}:inner", "-e", "offcpu", "--filter", "state == S")
    sf("record", *hits, "--span", f"{program}:outer", "--filter", "arg0 == 2", program, "nest")
    db.export("trace.dat")
    assert db.value("SELECT version FROM schema_version") == 2
    *old, hit = db.rows("SELECT * FROM samples ORDER BY id")
    assert [{key: row[key] for key in before[0]} for row in old] == before
    (span,) = script(kind="span")
    has(hit, arg0=-2, arg1=None, span=span["event"], span_duration=span["duration"])
    assert db.values("SELECT event, start, duration, arg0, retval FROM spans_view") == [
        (span["event"], span["start"], span["duration"], 2, 2)
    ]
    assert db.values("SELECT span_duration FROM offcpu WHERE span IS NOT NULL") == [
        (span["duration"],)
    ]
    dropped = db.values("SELECT shortest, longest, count FROM dropped_spans")
    time = db.value("SELECT filtered_duration FROM events WHERE kind = 'span'")
    assert sum(count for _, _, count in dropped) == 2
    assert sum(low * n for low, _, n in dropped) <= time <= sum(high * n for _, high, n in dropped)
    db.execute("DELETE FROM recordings WHERE id = 2")
    assert db.values("SELECT id FROM spans UNION SELECT id FROM dropped_spans") == []


def test_the_example_program_prints_the_true_events():
    example = ROOT / "Documentation/print-pt-events.py"
    records = sf("script", "-i", shared("pt/cpus.data"), "--itrace=I", "--json").stdout
    lines = run(sys.executable, example, input=records).stdout.splitlines()
    printed = [re.search(r"(\d+)\.(\d{9}) +\S+ (evt|iflag) (\S+)", line) for line in lines]
    assert sorted((int(m[1] + m[2]), m[3], m[4]) for m in printed) == sorted(
        (e["time"], e["kind"], e.get("type") or f"{1 - e['iflag']}->{e['iflag']}")
        for e in true_pt_events()
    )


def test_the_example_program_shows_vectors_and_event_data():
    records = sf("script", "-i", every_kind(), "--json").stdout
    text = run(sys.executable, ROOT / "Documentation/print-pt-events.py", input=records).stdout
    assert f"{KERNEL_IP:#x} evt INTR vector=14 PFA={ALL_BITS:#x} EVD_21=0x5\n" in text
    assert "iflag 0->1 non branch\n" in text and "gap lost\n" in text
