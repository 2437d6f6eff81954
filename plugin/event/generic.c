// SPDX-License-Identifier: LGPL-2.1
/* The events that the kernel names alike on every machine. */
#include "event/internal.h"

#define SW(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config
#define HW(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config

/* clang-format off */
static const struct generic {
	const char *name;
	const char *other_name;
	u32 type;
	u32 config;
	const char *description;
} generics[] = {
	{ "cpu-clock", NULL, SW(CPU_CLOCK), "time on a CPU, by a timer" },
	{ "task-clock", NULL, SW(TASK_CLOCK), "a task's running time, by a timer" },
	{ "page-faults", "faults", SW(PAGE_FAULTS), "page faults, as they begin" },
	{ "minor-faults", NULL, SW(PAGE_FAULTS_MIN), "page faults that were served from memory" },
	{ "major-faults", NULL, SW(PAGE_FAULTS_MAJ), "page faults that waited for I/O" },
	{ "context-switches", "cs", SW(CONTEXT_SWITCHES), "a task leaves its CPU" },
	{ "cpu-migrations", "migrations", SW(CPU_MIGRATIONS), "a task runs on another CPU" },
	{ "cgroup-switches", NULL, SW(CGROUP_SWITCHES), "a CPU turns to a task of another cgroup" },
	{ "alignment-faults", NULL, SW(ALIGNMENT_FAULTS), "unaligned accesses that the kernel fixes" },
	{ "emulation-faults", NULL, SW(EMULATION_FAULTS), "instructions that the kernel emulates" },
	{ "dummy", NULL, SW(DUMMY), "never occurs" },
	{ "cycles", "cpu-cycles", HW(CPU_CYCLES), "cycles of the core's clock" },
	{ "ref-cycles", NULL, HW(REF_CPU_CYCLES), "cycles at a rate that does not scale" },
	{ "bus-cycles", NULL, HW(BUS_CYCLES), "cycles of the bus clock" },
	{ "instructions", NULL, HW(INSTRUCTIONS), "instructions retired" },
	{ "branches", "branch-instructions", HW(BRANCH_INSTRUCTIONS), "branches retired" },
	{ "branch-misses", NULL, HW(BRANCH_MISSES), "mispredicted branches" },
	{ "cache-references", NULL, HW(CACHE_REFERENCES), "accesses, usually to the last cache level" },
	{ "cache-misses", NULL, HW(CACHE_MISSES), "misses, usually of the last cache level" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HW(STALLED_CYCLES_FRONTEND),
	  "cycles in which nothing was issued" },
	{ "stalled-cycles-backend", "idle-cycles-backend", HW(STALLED_CYCLES_BACKEND),
	  "cycles in which nothing retired" },
};
/* clang-format on */

#define SPELLINGS 5

/* Each is indexed by the kernel's number. */
static const char *const caches[][SPELLINGS] = {
	{ "L1-dcache", "L1-data", "l1-d", "l1d" },
	{ "L1-icache", "L1-instruction", "l1-i", "l1i" },
	{ "LLC", "L2" },
	{ "dTLB", "d-tlb", "Data-TLB" },
	{ "iTLB", "i-tlb", "Instruction-TLB" },
	{ "branch", "branches", "bpu", "btb", "bpc" },
	{ "node" },
};

static const char *const operations[][SPELLINGS] = {
	{ "loads", "load", "read" },
	{ "stores", "store", "write" },
	{ "prefetches", "prefetch", "speculative-read", "speculative-load" },
};

static const char *const results[][SPELLINGS] = {
	{ "refs", "Reference", "ops", "access" },
	{ "misses", "miss" },
};

static bool cache_has(int cache, int operation)
{
	if (cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU)
		return operation == PERF_COUNT_HW_CACHE_OP_READ;
	return cache != PERF_COUNT_HW_CACHE_L1I || operation != PERF_COUNT_HW_CACHE_OP_WRITE;
}

/* Returns the row of @table that matches the next part of *@name and skips that part; or -1. */
static int take_piece(const char **name, const char *const table[][SPELLINGS], size_t rows)
{
	for (size_t row = 0; row < rows; row++) {
		for (size_t i = 0; i < SPELLINGS && table[row][i]; i++) {
			size_t len = strlen(table[row][i]);

			if (strncasecmp(*name, table[row][i], len) != 0)
				continue;
			if (!(*name)[len] || ((*name)[len] == '-' && (*name)[len + 1])) {
				*name += len + ((*name)[len] == '-');
				return (int)row;
			}
		}
	}
	return -1;
}

/* CACHE[-OPERATION][-RESULT], with the last two in either order. */
static bool find_cache(const char *name, struct perf_event_attr *attr)
{
	int cache = take_piece(&name, caches, ARRAY_SIZE(caches));
	int result = take_piece(&name, results, ARRAY_SIZE(results));
	int operation = take_piece(&name, operations, ARRAY_SIZE(operations));

	if (result < 0)
		result = take_piece(&name, results, ARRAY_SIZE(results));
	operation = sf_max(operation, 0);
	if (cache < 0 || *name || !cache_has(cache, operation))
		return false;
	attr->type = PERF_TYPE_HW_CACHE;
	attr->config = cache | operation << 8 | sf_max(result, 0) << 16;
	return true;
}

const char *sf_event_generic_name(const struct perf_event_attr *attr)
{
	for (size_t i = 0; i < ARRAY_SIZE(generics); i++)
		if (generics[i].type == attr->type && generics[i].config == (u32)attr->config)
			return generics[i].name;
	return NULL;
}

bool sf_generic_find(const char *name, struct perf_event_attr *attr)
{
	for (const struct generic *event = generics; event < generics + ARRAY_SIZE(generics);
	     event++) {
		if (!strcasecmp(name, event->name) ||
		    (event->other_name && !strcasecmp(name, event->other_name))) {
			attr->type = event->type;
			attr->config = event->config;
			return true;
		}
	}
	return find_cache(name, attr);
}

static void list_caches(struct sf_catalog *catalog)
{
	for (int cache = 0; cache < (int)ARRAY_SIZE(caches); cache++) {
		for (int op = 0; op < (int)ARRAY_SIZE(operations); op++) {
			const char *name = caches[cache][0];

			if (!cache_has(cache, op))
				continue;
			sf_catalog_add(catalog, sf_format("%s-%s", name, operations[op][0]),
				       "cache", NULL);
			sf_catalog_add(catalog, sf_format("%s-%s-misses", name, operations[op][1]),
				       "cache", NULL);
		}
	}
}

void sf_generic_list(struct sf_catalog *catalog, bool hardware)
{
	for (const struct generic *event = generics; event < generics + ARRAY_SIZE(generics);
	     event++)
		if (hardware == (event->type == PERF_TYPE_HARDWARE))
			sf_catalog_add(catalog, sf_strdup(event->name),
				       hardware ? "hardware" : "software", event->description);
	if (hardware)
		list_caches(catalog);
}
