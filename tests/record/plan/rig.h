/* SPDX-License-Identifier: LGPL-2.1 */
/* Plans for a machine that is made up, so that they need no privilege and no tracefs. */
#ifndef SF_TESTS_PLANS_H
#define SF_TESTS_PLANS_H

#include "cmd/record-options.h"
#include "record/plan/plan.h"

#define KIB 1024ULL
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

struct rig {
	struct sf_host host;
	struct sf_record_options options;
	struct sf_plan plan;
	struct sf_error err;
	char *words;
	char *argv[32];
};

static inline bool rig_prepares_samples(void)
{
	return true;
}

/* @options are those of record, with one space between. */
static inline struct rig *rig_new(u32 cpus, u64 memory, const char *options)
{
	sf_cleanup(free) char *list = sf_format("0-%u", cpus - 1);
	struct rig *rig = sf_new(struct rig);
	int argc = 0;

	rig->host = (struct sf_host){
		.perf = true,
		.kernel_mode = true,
		.cpu_wide = true,
		.bpf = true,
		.counts_lost = true,
		.prepares_samples = rig_prepares_samples,
		.long_size = 8,
		.max_stack = 127,
		.max_rate = 100000,
		.lockable = UINT64_MAX,
		.memory = memory,
		.nr_cpus = cpus,
	};
	rig->words = sf_format("record %s", options);
	for (char *rest = rig->words; rest;)
		rig->argv[argc++] = strsep(&rest, " ");
	if (sf_cpus_parse(&rig->host.present, list) ||
	    sf_record_options_parse(&rig->options, argc, rig->argv, &rig->err))
		abort();
	return rig;
}

static inline void rig_add_tracepoint(struct sf_event_specs *specs, const char *name, int id)
{
	*sf_vec_add(specs) = (struct sf_event_spec){
		.name = sf_format("demo:%s", name),
		.class = SF_CLASS_TRACEPOINT,
		.attr = { .type = PERF_TYPE_TRACEPOINT, .config = id },
		.fields = SF_HAS_TIME | SF_HAS_TID | SF_HAS_IP | SF_HAS_STACK | SF_HAS_RAW,
		.unit = "events",
		.raw = SF_RAW_TRACEPOINT,
		.system = sf_strdup("demo"),
		.format = sf_format(
			"name: %s\nID: %d\nformat:\n"
			"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
			"\tfield:int value;\toffset:8;\tsize:4;\tsigned:1;\n\n"
			"print fmt: \"%%d\", REC->value\n",
			name, id),
	};
}

static inline int rig_plan(struct rig *rig)
{
	return sf_plan_make(&rig->plan, &rig->options, &rig->host, &rig->err);
}

static inline void rig_free(struct rig *rig)
{
	sf_plan_release(&rig->plan);
	sf_record_options_release(&rig->options);
	free(rig->words);
	free(rig);
}

SF_DEFINE_CLEANUP(struct rig *, rig_free)

#endif
