"""Loads the stand-in PMUs into a guest."""

from pathlib import Path

HERE = Path(__file__).parent


def address_of(guest, function):
    return "0x" + guest.sh(f"grep -m1 ' {function}$' /proc/kallsyms").stdout.split()[0]


def load_ibs(guest, **options):
    """The driver follows tasks from Linux 6.2 on."""
    options.setdefault("per_cpu_only", int(guest.kernel.name in ("5.10", "6.1")))
    overflow = address_of(guest, "perf_event_overflow")
    guest.load_module(HERE / "fake-ibs.c", overflow=overflow, **options)


def load_core(guest, **options):
    options["overflow"] = address_of(guest, "perf_event_overflow")
    options["log_lost"] = address_of(guest, "perf_log_lost_samples")
    guest.load_module(HERE / "fake-core.c", **options)
