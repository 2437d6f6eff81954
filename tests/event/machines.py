"""Copies of sysfs for CPUs that the test machine is not, as their drivers in Linux fill it."""

import os
from pathlib import Path

KERNEL = {"software": {"type": 1}, "tracepoint": {"type": 2}, "breakpoint": {"type": 5}}

AMD_CORE = {"type": 4, "format/event": "config:0-7,32-35", "format/umask": "config:8-15"}
IBS_OP = {"type": 111, "format/cnt_ctl": "config:19"}
IBS_FETCH = {"type": 110, "format/rand_en": "config:57"}
ZEN5_TERMS = {"format/swfilt": "config2:0", "caps/zen4_ibs_extensions": 1}

INTEL_CORE = {
    "type": 4,
    "format/event": "config:0-7",
    "format/umask": "config:8-15",
    "format/edge": "config:18",
    "format/inv": "config:23",
    "format/cmask": "config:24-31",
    "format/ldlat": "config1:0-15",
    "format/offcore_rsp": "config1:0-63",
    "events/cpu-cycles": "event=0x3c",
    "events/mem-loads": "event=0xcd,umask=0x1,ldlat=3",
    "events/mem-stores": "event=0xd0,umask=0x82",
}
GOLDEN_COVE = {
    **INTEL_CORE,
    "events/mem-stores": "event=0xcd,umask=0x2",
    "events/mem-loads-aux": "event=0x03,umask=0x82",
}
GRACEMONT = {
    **INTEL_CORE,
    "type": 110,
    "events/mem-loads": "event=0xd0,umask=0x5,ldlat=3",
    "events/mem-stores": "event=0xd0,umask=0x6",
}

PT_BITS = {
    **dict(pt=0, cyc=1, pwr_evt=4, fup_on_ptw=5, mtc=9, tsc=10, noretcomp=11, ptw=12, branch=13),
    **dict(event=31, notnt=55, mtc_period="14-17", cyc_thresh="19-22", psb_period="24-27"),
}


def intel_pt(**caps):
    return {
        "type": 108,
        **{f"format/{term}": f"config:{bits}" for term, bits in PT_BITS.items()},
        **{f"caps/{name}": value for name, value in caps.items()},
    }


PT_TIMING = dict(mtc=1, mtc_periods="249", psb_cyc=1, psb_periods="3f", cycle_thresholds="3fff")
IMC = {
    "cpumask": 0,
    "format/event": "config:0-7",
    "format/umask": "config:8-15",
    "events/cas_count_read": "event=0x04,umask=0x03",
    "events/cas_count_read.unit": "MiB",
    "events/by_rank": "event=0xb0,umask=?",
}

MACHINES = {
    "virtual": ("GenuineIntel-6-55-4", {}),
    "zen2": ("AuthenticAMD-23-31-0", {"cpu": AMD_CORE, "ibs_op": IBS_OP, "ibs_fetch": IBS_FETCH}),
    "zen5": (
        "AuthenticAMD-26-2-1",
        {
            "cpu": AMD_CORE,
            "ibs_op": {
                **IBS_OP,
                **ZEN5_TERMS,
                "format/l3missonly": "config:16",
                "format/ldlat": "config1:0-11",
            },
            "ibs_fetch": {**IBS_FETCH, **ZEN5_TERMS, "format/l3missonly": "config:59"},
        },
    ),
    "amd-guest": ("AuthenticAMD-25-11-1", {"cpu": AMD_CORE}),
    "broadwell": (
        "GenuineIntel-6-3D-4",
        {"cpu": INTEL_CORE, "intel_pt": intel_pt(mtc=0, psb_cyc=0), "intel_bts": {"type": 7}},
    ),
    "skylake": (
        "GenuineIntel-6-55-4",
        {
            "cpu": INTEL_CORE,
            "intel_pt": intel_pt(**PT_TIMING, event_trace=0, tnt_disable=0, ptwrite=0),
            "uncore_imc_0": {**IMC, "type": 120},
            "uncore_imc_1": {**IMC, "type": 121},
        },
    ),
    "sapphire": ("GenuineIntel-6-8F-8", {"cpu": GOLDEN_COVE}),
    "no-e-cores": (
        "GenuineIntel-6-97-2",
        {"cpu_core": {**GOLDEN_COVE, "cpus": "0-1"}, "cpu_atom": {**GRACEMONT, "cpus": ""}},
    ),
    "big-little": (
        "0x00000000410fd083",
        {
            "armv8_cortex_a53": {"type": 8, "cpus": "0"},
            "armv8_cortex_a72": {"type": 9, "cpus": "1"},
            "arm_spe_0": {"type": 10, "cpumask": "0-1"},
            "cs_etm": {"type": 11},
        },
    ),
    "hybrid": (
        "GenuineIntel-6-97-2",
        {
            "cpu_core": {**GOLDEN_COVE, "cpus": "0"},
            "cpu_atom": {**GRACEMONT, "cpus": "1"},
            "intel_pt": intel_pt(**PT_TIMING, event_trace=1, tnt_disable=1, ptwrite=1),
        },
    ),
}


def machine(name):
    """The environment in which perf and we take the machine to be the one named."""
    cpuid, pmus = MACHINES[name]
    root = Path(f"sysfs-{name}").resolve()
    files = {"devices/system/cpu/online": "0-1"}
    for pmu, own in {**KERNEL, **pmus}.items():
        files.update({f"bus/event_source/devices/{pmu}/{path}": own[path] for path in own})
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(f"{text}\n")
    return {**os.environ, "SYSFS_PATH": str(root), "PERF_CPUID": cpuid}
