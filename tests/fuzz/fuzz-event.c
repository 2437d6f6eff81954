// SPDX-License-Identifier: LGPL-2.1
/* The event syntax, on a made-up machine that has a PMU of each kind and two tracepoints. */
#include <sys/stat.h>
#include <tracefs.h>

#include "event/event.h"

#define PMU(path) "machine/bus/event_source/devices/" path
#define TRACEFS	  "machine/tracing"

static const char *const files[][2] = {
	{ PMU("software/type"), "1" },
	{ PMU("cpu_atom/type"), "10" },
	{ PMU("cpu_atom/cpus"), "1" },
	{ PMU("cpu_core/type"), "4" },
	{ PMU("cpu_core/cpus"), "0" },
	{ PMU("cpu_core/format/event"), "config:0-7,32-35" },
	{ PMU("cpu_core/format/ldlat"), "config1:0-15" },
	{ PMU("cpu_core/events/mem-loads"), "event=0xcd,ldlat=3" },
	{ PMU("cpu_core/events/mem-loads-aux"), "event=3" },
	{ PMU("uncore_imc_0/type"), "11" },
	{ PMU("uncore_imc_0/cpumask"), "0" },
	{ PMU("uncore_imc_0/format/event"), "config:0-7" },
	{ PMU("uncore_imc_0/events/reads"), "event=?" },
	{ PMU("ibs_op/type"), "12" },
	{ PMU("ibs_op/format/cnt_ctl"), "config:19" },
	{ PMU("ibs_op/format/ldlat"), "config1:0-11" },
	{ PMU("intel_pt/type"), "13" },
	{ PMU("intel_pt/format/event"), "config:31" },
	{ PMU("intel_pt/format/mtc_period"), "config:14-17" },
	{ PMU("intel_pt/caps/event_trace"), "1" },
	{ PMU("intel_pt/caps/mtc"), "1" },
	{ PMU("intel_pt/caps/mtc_periods"), "249" },
	{ TRACEFS "/events/sched/enable", "0" },
	{ TRACEFS "/events/sched/sched_waking/format", "name: sched_waking\nID: 7" },
	{ TRACEFS "/events/sched/sched_wakeup/format", "name: sched_wakeup\nID: 8" },
};

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* In place of libtracefs's: searching the real one for suggestions would take all the time. */
const char *tracefs_tracing_dir(void)
{
	return TRACEFS;
}

static void write_file(const char *path, const char *text)
{
	sf_cleanup(fclose) FILE *file = NULL;

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		sf_cleanup(free) char *parent = sf_strndup(path, slash - path);

		mkdir(parent, 0700);
	}
	file = fopen(path, "w");
	if (!file || fprintf(file, "%s\n", text) < 0)
		abort();
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		write_file(files[i][0], files[i][1]);
	setenv("SYSFS_PATH", "machine", 1);
	setenv("PERF_CPUID", "AuthenticAMD-25-11-1", 1);
	setenv("LIBPFM_FORCE_PMU", "ix86arch", 1); /* it has few names to search */
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	sf_cleanup(free) char *text = sf_strndup((const char *)data, size);
	struct sf_event_specs specs = { 0 };
	struct sf_error err = { 0 };
	int ret = sf_event_parse(&specs, text, &err);

	/* Either events, each with a name and a unit, or a message. */
	if (ret ? specs.count || !err.text[0] : !specs.count || specs.at[0].group_member)
		abort();
	sf_vec_for_each(spec, &specs)
		if (!spec->name[0] || !spec->unit || !spec->fields)
			abort();
	sf_event_specs_release(&specs);
	return 0;
}
