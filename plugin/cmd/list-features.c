// SPDX-License-Identifier: LGPL-2.1
#include "cmd/list-features.h"

#include <tracefs.h>

#include "base/file.h"
#include "base/json.h"
#include "event/pmu.h"
#include "host/host.h"
#include "host/kallsyms.h"
#include "record/capture/offcpu.h"

struct feature {
	const char *name;
	const char *what;
	bool available;
	const char *unlock;
};

static bool may_use_tracefs(const char *directory, int how)
{
	sf_cleanup(free) char *path = NULL;
	const char *tracing;

	/* record mounts tracefs when it runs as root, but list must not mount anything. */
	if (tracefs_tracing_dir_is_mounted(false, &tracing) <= 0)
		return !geteuid() && !access("/sys/kernel/tracing", F_OK);
	path = sf_format("%s/%s", tracing, directory);
	return !eaccess(path, how);
}

static void print_text(struct sf_out *out, const struct feature *features, size_t count)
{
	for (const struct feature *feature = features; feature < features + count; feature++) {
		sf_out_printf(out, "  %-15s %-4s%s\n", feature->name,
			      feature->available ? "yes" : "no", feature->what);
		if (!feature->available)
			sf_out_printf(out, "  %-20s%s\n", "", feature->unlock);
	}
}

static void print_json(struct sf_out *out, const struct feature *features, size_t count)
{
	struct sf_json json = { out };

	sf_json_begin(&json, NULL, '[');
	for (const struct feature *feature = features; feature < features + count; feature++) {
		sf_json_begin(&json, NULL, '{');
		sf_json_word(&json, "name", feature->name);
		sf_json_bool(&json, "available", feature->available);
		sf_json_str(&json, "description", feature->what);
		if (!feature->available)
			sf_json_str(&json, "unlock", feature->unlock);
		sf_json_end(&json, '}');
	}
	sf_json_end(&json, ']');
}

static void print_features(struct sf_out *out, const struct sf_host *host, bool json)
{
	sf_cleanup(free) char *to_sample = sf_host_how_to_perf(host, 2);
	sf_cleanup(free) char *to_kernel = sf_host_how_to_perf(host, 1);
	sf_cleanup(free) char *to_cpus = sf_host_how_to_perf(host, 0);
	const char *to_bpf = host->perf ? sf_host_how_to_bpf() : to_sample;
	const char *newer = host->perf ? "boot Linux 5.12 or newer" : to_sample;
	const struct feature features[] = {
		{ "sampling", "sample your own commands", host->perf, to_sample },
		{ "kernel-samples", "sample in the kernel too", host->kernel_mode, to_kernel },
		{ "kernel-symbols", "name the kernel's functions", sf_kallsyms_shows_addresses(),
		  "use sudo or get CAP_SYSLOG, with kernel.kptr_restrict below 2" },
		{ "all-cpus", "record whole CPUs and cgroups: -a, -C, -G", host->cpu_wide,
		  to_cpus },
		{ "bpf-filter", "drop samples in the kernel, not in user space", host->bpf,
		  to_bpf },
		{ "offcpu", "record waits", host->bpf && sf_offcpu_late_hook(),
		  host->bpf ? "boot a kernel with kprobes or BPF trampolines" : to_bpf },
		{ "tracepoints", "sample tracepoints",
		  host->kernel_mode && may_use_tracefs("events", R_OK | X_OK),
		  "use sudo, or get CAP_PERFMON and read access to tracefs" },
		{ "ftrace", "add ftrace events with --trace", may_use_tracefs("instances", W_OK),
		  "use sudo" },
		{ "page-sizes", "record data_pgsz and code_pgsz", host->page_sizes, newer },
		{ "build-ids", "know a mapped binary by its build id, not its inode",
		  host->build_ids, newer },
		{ "hardware", "sample cycles and other hardware events", sf_pmu_have_cores(),
		  "run on hardware, or in a virtual machine that is given a PMU" },
		{ "ibs", "sample memory accesses with AMD IBS", sf_pmu_type("ibs_op") >= 0,
		  "run on an AMD CPU, outside a virtual machine" },
		{ "intel-pt", "trace with Intel PT", sf_pmu_type("intel_pt") >= 0,
		  "run on an Intel CPU that has Processor Trace" },
	};

	(json ? print_json : print_text)(out, features, ARRAY_SIZE(features));
}

void sf_features_list(struct sf_out *out, bool json)
{
	struct sf_host host;

	sf_host_probe(&host);
	print_features(out, &host, json);
}
