"""Every instruction of a binary against binutils and LLVM, and stacks of other machines."""

import os
import re
import struct
from pathlib import Path

import pytest
from support import BUILD, need_program, run
from symbols.programs import build


def maps_of(path):
    """Commands that map a file's code where it was linked to run."""
    segments = re.findall(
        r"LOAD +0x(\w+) 0x(\w+) 0x\w+ 0x(\w+) 0x\w+ R.E", run("readelf", "-lW", path).stdout
    )
    return [f"map {start} {size} {offset} {path}" for offset, start, size in segments]


def replay(commands, arch="x86_64", *symfs):
    """For each sample, its frames as lists of (function, file, line), and whether it is whole."""
    tool = BUILD / "tests/symbols/tool-replay"
    samples, frames = [], []
    for line in run(tool, arch, *symfs, input="\n".join(commands), timeout=60).stdout.splitlines():
        if line in ("whole", "cut"):
            samples.append((frames, line == "whole"))
            frames = []
        else:
            words = line.split("\t")
            frames.append(list(zip(words[::3], words[1::3], map(int, words[2::3]))))
    return samples


def frames_at(path, addresses):
    samples = replay(maps_of(path) + [f"ip {address}" for address in addresses])
    assert len(samples) == len(addresses)
    return [frames[0] for frames, _ in samples]


def instructions(path, *options, objdump="objdump"):
    """The function of each instruction but for padding, by address."""
    owners, function = {}, None
    for line in run(objdump, "-d", "--no-show-raw-insn", *options, path).stdout.splitlines():
        if head := re.fullmatch(r"[0-9a-f]+ <(.*)>:", line):
            function = head[1]
        elif code := re.match(r" *([0-9a-f]+):\s+(?!.*(nop|int3|xchg +%ax,%ax))\w", line):
            owners[code[1]] = function
    return owners


def source_lines(path, addresses):
    """What llvm-symbolizer says of each address: (function, file, line), innermost first."""
    text = run(
        need_program("llvm-symbolizer"),
        f"--obj={path}",
        "--no-demangle",
        input="".join(f"0x{address}\n" for address in addresses),
    ).stdout
    text = run("c++filt", "--no-verbose", input=text).stdout
    return [
        [
            (function, os.path.normpath(file) if int(line) else ".", int(line))
            for function, file, line in re.findall(r"(.*)\n(.*):(\d+):\d+", answer)
        ]
        for answer in text.split("\n\n")[:-1]
    ]


def assert_same_lines(path, reference):
    addresses = list(instructions(path, "-j", ".text"))
    expected = source_lines(reference, addresses)
    assert any(len(places) > 1 for places in expected)
    for address, ours, theirs in zip(addresses, frames_at(path, addresses), expected):
        ours = [(function, os.path.normpath(file), line) for function, file, line in ours]
        assert ours[:-1] == theirs[:-1], address
        assert ours[-1][1:] == theirs[-1][1:], address


@pytest.mark.parametrize(
    "compiler, source, flags",
    [
        ("gcc", "calls.c", []),
        ("gcc", "calls.c", ["-gdwarf-4", "-no-pie", "-gz"]),
        ("gcc", "calls.c", ["-flto"]),
        ("clang", "calls.c", ["-fuse-ld=lld", "-ffunction-sections", "-Wl,--gc-sections"]),
        ("g++", "names.cpp", []),
    ],
)
def test_lines_and_inlined_calls_equal_llvms(compiler, source, flags):
    program = build(source, "program", *flags, compiler=compiler)
    assert_same_lines(program, program)


def share_debug_info(name):
    """Has dwz move what two programs have in common to a file, and returns one as it was."""
    whole = build("calls.c", "whole")
    for copy in "one", "two":
        Path(copy).write_bytes(whole.read_bytes())
    run(need_program("dwz"), "-m", "common", "-M", name, "one", "two")
    return whole


def test_debug_info_that_dwz_has_shared_out_is_followed():
    assert_same_lines(Path("one").resolve(), share_debug_info("common"))


def test_a_link_to_shared_debug_info_that_is_a_pipe_does_not_block():
    os.mkfifo("pipe")
    share_debug_info(Path("pipe").resolve())
    owners = instructions("one", "--disassemble=leaf")
    assert frames_at(Path("one").resolve(), list(owners))[0] == [("leaf", "", 0)]


def test_cpp_functions_are_named_as_cppfilt_names_them():
    program = build("names.cpp", "program", compiler="g++")
    owners = instructions(program, "-j", ".text")
    expected = run("c++filt", "--no-verbose", input="\n".join(owners.values())).stdout.split("\n")
    assert {"shop::pay(int)", "shop::pay(double)", "f"} <= set(expected)
    assert [frame[-1][0] for frame in frames_at(program, list(owners))] == expected


@pytest.mark.parametrize(
    "mangled, plain",
    [
        ("_ZN4shop4cart3add17h0123456789abcdefE", "shop::cart::add"),
        (
            "_ZN4core3ptr31drop_in_place$LT$shop..Cart$GT$17h0123456789abcdefE",
            "core::ptr::drop_in_place<shop::Cart>",
        ),
        ("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"),
        ("_ZN4shop3payEi.cold", "shop::pay(int) [clone .cold]"),
        ("_Zebra", "_Zebra"),
        ("_Run", "_Run"),
        ("i", "i"),
        # Each substitution doubles the length of this one.
        pytest.param(
            name := "_Z1f1A1BIS_S_E"
            + "".join(f"S0_IS{n:X}_S{n:X}_E" for n in range(1, 16))
            + "".join(f"S0_IS{c}_S{c}_E" for c in "GHIJKLMNOPQRSTUVWXYZ"),
            name,
            id="endless",
        ),
    ],
)
def test_rust_names_are_demangled_and_c_names_are_not(mangled, plain):
    program = build("named.c", "program", "-g0")
    address = next(iter(instructions(program, "--disassemble=hidden")))
    run("objcopy", "--redefine-sym", f"hidden={mangled}", program)
    assert frames_at(program, [address]) == [[(plain, "", 0)]]


def build_stubs(*flags):
    source = Path("stubs.c").resolve()
    source.write_text("void a(void), b(void), c(void); void d(void) { c(); a(); b(); }")
    return build(source, "stubs.so", "-shared", "-fPIC", "-nostdlib", *flags, compiler="clang")


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["-Wl,-z,now"],
        ["-fcf-protection", "-Wl,-z,ibtplt"],
        ["-fuse-ld=lld"],
        ["--target=i386-linux-gnu", "-fuse-ld=lld"],
        ["--target=aarch64-linux-gnu", "-fuse-ld=lld"],
    ],
    ids=" ".join,
)
def test_plt_stubs_are_named_as_objdump_names_them(flags):
    library = build_stubs(*flags)
    objdump = need_program("llvm-objdump") if "-fuse-ld=lld" in flags else "objdump"
    owners = instructions(library, objdump=objdump)
    stubs = {address: name for address, name in owners.items() if name.endswith("@plt")}
    assert set(stubs.values()) == {"a@plt", "b@plt", "c@plt"}
    assert [frame[0][0] for frame in frames_at(library, list(stubs))] == list(stubs.values())


# The registers that snapshot.c writes; then perf's ABI for each machine, and its numbers for them.
SP, FP, LINK, IP = range(4)
MACHINES = {
    "x86_64": (2, [7, 6, None, 8]),
    "i386": (1, [7, 6, None, 8]),
    "aarch64": (2, [31, 29, 30, 32]),
}
CALLERS = ["capture", "third", "second", "first", "start", "entry"]


def unwind(arch, program, values, stack):
    """The functions on a stack, and whether it is whole."""
    abi, numbers = MACHINES[arch]
    regs = sorted((numbers[i], value) for i, value in values.items() if numbers[i])
    Path("snapshot").write_bytes(b"".join(struct.pack("=Q", value) for _, value in regs) + stack)
    mask = sum(1 << number for number, _ in regs)
    [(frames, whole)] = replay(maps_of(program) + [f"stack {abi} {mask:x} snapshot"], arch)
    return [frame[-1][0] for frame in frames], whole


def unwind_snapshot(arch, *flags, keep=None, registers=(SP, FP, LINK, IP)):
    static = ["-nostdlib", "-static", "-fuse-ld=lld", "-Wl,-e,entry", "-fno-pic"]
    program = build(
        "snapshot.c", "program", f"--target={arch}-linux-gnu", *static, *flags, compiler="clang"
    )
    snapshot = run(need_program(f"qemu-{arch}"), program, encoding=None).stdout
    values = struct.unpack_from("<4Q", snapshot)
    return unwind(arch, program, {i: values[i] for i in registers}, snapshot[32:][:keep])


@pytest.mark.parametrize("arch", MACHINES)
@pytest.mark.parametrize(
    "flags",
    [
        "-fomit-frame-pointer -fasynchronous-unwind-tables",
        "-fomit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables",
        "-g0 -O0 -fno-omit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables"
        " -DCALLS",
    ],
    ids=["eh_frame", "debug_frame", "frame pointers"],
)
def test_stacks_of_each_machine_unwind(arch, flags):
    assert unwind_snapshot(arch, *flags.split()) == (CALLERS, True)


def test_signed_return_addresses_unwind():
    flags = ["-fasynchronous-unwind-tables", "-mbranch-protection=pac-ret+leaf"]
    assert unwind_snapshot("aarch64", *flags) == (CALLERS, True)


@pytest.mark.parametrize("arch", MACHINES)
def test_a_stack_ends_and_is_marked_where_its_copy_does(arch):
    assert unwind_snapshot(arch, "-fasynchronous-unwind-tables", keep=600) == (CALLERS[:4], False)


def test_without_the_frame_pointer_a_stack_ends_at_the_first_frame_that_needs_it():
    assert unwind_snapshot("x86_64", registers=(SP, IP)) == (CALLERS[:2], False)


@pytest.mark.parametrize("arch", MACHINES)
def test_a_stub_without_unwind_tables_returns_to_its_caller(arch):
    flags = [f"--target={arch}-linux-gnu", "-fuse-ld=lld", "-O0"]
    library = build_stubs(*flags)
    owners = instructions(library, objdump=need_program("llvm-objdump"))
    stub, caller = (next(int(a, 16) for a in owners if owners[a] == f) for f in ("a@plt", "d"))
    stack = struct.pack("<Q", 0 if arch == "aarch64" else caller + 4)
    functions, _ = unwind(arch, library, {SP: 0x7000, LINK: caller + 4, IP: stub}, stack)
    assert functions[:2] == ["a@plt", "d"]


def test_stacks_of_other_machines_are_marked_and_not_guessed():
    Path("snapshot").write_bytes(bytes(256))
    assert replay(["stack 2 7 snapshot"], "riscv64") == [([], False)]


@pytest.mark.parametrize("path", ["pipe", "/dev/zero", ".", "text", "missing", "cut"])
def test_a_mapping_of_anything_but_a_binary_has_no_names(path):
    os.mkfifo("pipe")
    Path("text").write_text("not a binary")
    Path("cut").write_bytes((BUILD / "bin/trace-cmd").read_bytes()[:100])
    commands = [f"map 1000 1000 1000 {Path(path).resolve()}", "ip 1100"]
    assert replay(commands) == [([[("", "", 0)]], True)]


def address_of(symbol, path):
    return int(re.search(rf"(\w+) . {symbol}$", run("nm", path).stdout, re.M)[1], 16)


@pytest.mark.parametrize("byte, names", [("11", ["hidden", "work"]), ("22", ["", ""])])
def test_another_kernels_files_give_names_if_their_build_ids_match(byte, names):
    flags = ["-nostdlib", f"-Wl,--build-id=0x{byte * 20}"]
    vmlinux = build("named.c", "root/vmlinux", "-shared", "-fPIC", *flags)
    module = build("named.c", "root/lib/a.ko", "-r", *flags)
    shift, module_start = 0xFFFFFFFF9A000000, 0xFFFFFFFFC0000000
    commands = [
        f"kernel {shift:x} 100000 {shift + address_of('main', vmlinux):x} [kernel.kallsyms]main",
        f"kernel {module_start:x} 1000 0 /lib/a.ko",
        f"ip {shift + address_of('hidden', vmlinux) + 1:x}",
        f"ip {module_start + address_of('work', module) + 1:x}",
    ]
    assert [frames[0][0][0] for frames, _ in replay(commands, "x86_64", "root")] == names
