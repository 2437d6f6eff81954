"""Names and lines that a machine has, but not in a plain symbol table or line table."""

import os
import re
import struct
import zipfile
from pathlib import Path

import pytest
from support import FAULT_RANGE, need_program, run, script, sf
from symbols.programs import RECORDERS, SOURCES, build, functions, line_of, record, touches
from symbols.test_binaries import build_stubs, frames_at, instructions, replay

both = pytest.mark.parametrize("recorder", RECORDERS)


def symbols(path, kinds="tT"):
    found = re.findall(rf"^(\w+) [{kinds}] (.*)", run("nm", path).stdout, re.M)
    return {name: address for address, name in found}


def add_mini_debug_info(program, packed):
    run("strip", program)
    run("objcopy", f"--add-section=.gnu_debugdata={packed}", program)


def test_mini_debug_info_adds_to_the_dynamic_symbols():
    library = build("named.c", "library.so", "-shared", "-fPIC")
    addresses = symbols(library)
    run("objcopy", "--only-keep-debug", library, "mini")
    run("objcopy", "-S", "-K", "hidden", "mini")
    run(need_program("xz"), "mini")
    add_mini_debug_info(library, "mini.xz")
    frames = frames_at(library, [addresses["hidden"], addresses["work"]])
    assert [frame[0][0] for frame in frames] == ["hidden", "work"]


@pytest.mark.parametrize("make", ["head -c 300M /dev/zero | xz -0", "echo text"])
def test_mini_debug_info_that_is_too_large_or_damaged_is_left_out(make):
    library = build("named.c", "library.so", "-shared", "-fPIC")
    addresses = symbols(library)
    run("sh", "-c", f"{make} >mini.xz")
    add_mini_debug_info(library, "mini.xz")
    frames = frames_at(library, [addresses["hidden"], addresses["work"]])
    assert [frame[0][0] for frame in frames] == ["", "work"]


@pytest.mark.parametrize("mode, arch", [("exe", "amd64"), ("pie", "amd64"), ("exe", "386")])
def test_a_stripped_go_program_has_the_names_of_its_symbol_table(mode, arch):
    Path("hello.go").write_text('package main\nfunc main() { println("hello") }\n')
    env = {**os.environ, "GOCACHE": os.path.abspath("cache"), "GOFLAGS": "-buildvcs=false"}
    run(need_program("go"), "build", f"-buildmode={mode}", "hello.go", env={**env, "GOARCH": arch})
    # The symbol table marks the functions that are written in assembly.
    expected = {address: name.removesuffix(".abi0") for name, address in symbols("hello").items()}
    plain = {at: name for at, name in expected.items() if re.fullmatch(r"\w+\.[\w()*.]+", name)}
    plain = {at: name for at, name in plain.items() if not name.endswith("text")}
    run("strip", "hello")
    frames = frames_at(Path("hello").resolve(), list(plain))
    assert len(plain) > 500 and [frame[0][0] for frame in frames] == list(plain.values())


@pytest.mark.parametrize("suffix, packer", [("xz", "xz"), ("gz", "gzip")])
def test_a_compressed_module_has_names(suffix, packer):
    build("named.c", "plain.o", "-c")
    run("ld", "-r", f"--build-id=0x{'11' * 20}", "plain.o", "-o", "shop.ko")
    address = 0xFFFFFFFFC0000000 + int(symbols("shop.ko")["work"], 16)
    run(need_program(packer), "shop.ko")
    path = Path(f"shop.ko.{suffix}").resolve()
    ((frames, _),) = replay([f"kernel ffffffffc0000000 1000 0 {path}", f"ip {address:x}"])
    assert frames[0][0][0] == "work"


def test_the_stubs_of_mold_are_named_after_their_callees():
    need_program("ld.mold")
    library = build_stubs("-fuse-ld=mold")
    code = run("objdump", "-d", "--disassemble=d", library).stdout
    targets = re.findall(r"\t(?:call|jmp) +([0-9a-f]+) ", code)
    assert [frame[0][0] for frame in frames_at(library, targets)] == ["c@plt", "a@plt", "b@plt"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5", "-gz"])
def test_discarded_code_lends_no_lines(compiler, flags):
    """The reference is the same program without the function that the linker discards."""
    body = "".join(f"sink = {n};\n" for n in range(1500))
    inlined = f"static inline __attribute__((always_inline)) void part(void) {{\n{body}}}\n"
    Path("dead.h").write_text(
        f"volatile int sink;\n{inlined}void dead(void) {{ sink = 0; part(); }}"
    )
    found = []
    for extra in ([], ["-include", "dead.h"]):
        options = (flags, "-ffunction-sections", "-Wl,--gc-sections", *extra)
        program = build("named.c", "program", *options, compiler=compiler)
        own = [at for at, name in instructions(program).items() if name in ("hidden", "work")]
        found.append(frames_at(program, own))
    assert found[0] == found[1] and len({frame[0][2] for frame in found[0]}) > 3


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("version", [4, 5])
def test_split_dwarf_has_the_inlined_calls(compiler, version):
    found = []
    for extra in ([], ["-gsplit-dwarf"]):
        build("named.c", "named.o", "-c", f"-gdwarf-{version}", *extra, compiler=compiler)
        run(compiler, "named.o", "-o", "program")
        own = [at for at, name in instructions("program").items() if name == "hidden"]
        found.append(frames_at(Path("program").resolve(), own))
    assert found[0] == found[1]
    assert ("touch", line_of("touch.h", "store")) in {(f[0][0], f[0][2]) for f in found[1]}
    Path("named.dwo").unlink()
    os.mkfifo("named.dwo")
    assert {len(frame) for frame in frames_at(Path("program").resolve(), own)} == {1}


@both
def test_code_that_moved_to_anonymous_memory_keeps_its_name(recorder):
    record(recorder, build("moved.c", "moved"))
    assert functions() == {"moved": 5}


@both
def test_each_library_in_an_archive_has_its_own_names(recorder):
    places = []
    with open("app.apk", "wb") as file, zipfile.ZipFile(file, "w") as archive:
        for name in ("one", "two"):
            Path("poke.c").write_text(f"void {name}(char *at) {{ *at = 1; }}")
            library = build(Path("poke.c").resolve(), name, "-shared", "-fPIC")
            entry, padding = zipfile.ZipInfo(name), -(file.tell() + 34 + len(name)) % 4096
            entry.extra = struct.pack("<HH", 0xD935, padding) + bytes(padding)
            places += [file.tell() + 34 + len(name) + padding, f"0x{symbols(library)[name]}"]
            archive.writestr(entry, library.read_bytes())
    record(recorder, build("moved.c", "moved"), "app.apk", *places)
    assert [sample["sym"] for sample in touches()] == ["one"] * 5 + ["two"] * 5


@pytest.mark.parametrize("name", ["Shop.Cart.+_123", "camlShop__Cart__$2b_123"])
def test_ocaml_is_shown_as_perf_shows_it_and_answers_to_both_names(name):
    program = build("named.c", "program", "-DNAME=camlShop__Cart__$2b_123")
    done = record("record", program, options=["--filter", f'{FAULT_RANGE}, sym == "{name}"'])
    assert functions() == {"Shop.Cart.+_123": 5} and "warning" not in done.stderr


def test_a_stripped_go_program_has_whole_stacks():
    env = {**os.environ, "GOCACHE": os.path.abspath("cache"), "GOFLAGS": "-buildvcs=false"}
    run(need_program("go"), "build", "-ldflags=-s -w", SOURCES / "goroutine.go", env=env)
    record("record", "./goroutine", options=["-g"])
    expected = ["main.leaf", *["main.descend"] * 200, "main.main.func1", "runtime.goexit"]
    assert [[frame["sym"] for frame in each["stack"]] for each in touches()] == [expected] * 3
    assert "truncated" not in sf("report", "-i", "recording", "--filter", FAULT_RANGE).stdout
    assert script("-i", "recording", "--filter", f"{FAULT_RANGE}, stack == main.descend")
