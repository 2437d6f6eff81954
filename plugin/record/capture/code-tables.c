// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/code-tables.h"

#include "base/thread.h"

/* Reading a process's files costs more than sending so many samples does. */
#define LEAST_REJECTIONS 16
#define LEAST_IN_KERNEL	 128
#define MAX_DEMANDS	 16384
#define UPDATE_TIME	 (20 * NSEC_PER_MSEC)

struct demand {
	u64 rejections;
	bool is_due;
	bool is_complete; /* its latest table of code left no file for later */
};

void sf_code_tables_note(struct sf_code_tables *tables, const struct sf_record *record)
{
	struct demand *demand = sf_map_get(&tables->demands, record->v.pid);

	tables->kernel_rejections +=
		record->kind == SF_KIND_OFFCPU || record->v.mode == SF_MODE_KERNEL;
	if (!demand) {
		demand = sf_new(struct demand);
		sf_map_add(&tables->demands, record->v.pid, demand);
	}
	if (++demand->rejections < LEAST_REJECTIONS || demand->is_due || !record->v.pid)
		return;
	demand->is_due = true;
	*sf_vec_add(&tables->due) = record->v.pid;
}

/* Covers the ranges in which a comparison of stack could match, and leaves out their widest gap. */
static void find_hulls(const struct sf_code_ranges *ranges, u64 of_stack,
		       struct sf_code_hull hulls[SF_HULLS])
{
	u64 first = 0, end = 0, gap_start = 0, gap_end = 0;

	for (size_t i = 0; i < ranges->count; i++) {
		u64 start = ranges->at[i].start;

		if ((ranges->at[i].ruled_out & of_stack) == of_stack)
			continue;
		if (!end) {
			first = start;
		} else if (start - end > gap_end - gap_start) {
			gap_start = end;
			gap_end = start;
		}
		end = i + 1 < ranges->count ? ranges->at[i + 1].start : UINT64_MAX;
	}
	hulls[0] = (struct sf_code_hull){ first, (gap_end ? gap_start : end) - first };
	hulls[1] = (struct sf_code_hull){ gap_end, gap_end ? end - gap_end : 0 };
}

static void start_afresh(struct sf_code_tables *tables)
{
	for (size_t i = 0; i < SF_SLOTS; i++)
		__atomic_store_n(&tables->maps->slots[i].table, 0, __ATOMIC_SEQ_CST);
	sf_map_release(&tables->published, NULL);
	tables->used = 0;
}

/* Returns where the first hull of tables->ranges is. Forked processes come to share one table. */
static u32 store_ranges(struct sf_code_tables *tables)
{
	const struct sf_code_ranges *ranges = &tables->ranges;
	size_t size = ranges->count * sizeof(*ranges->at);
	u64 hash = sf_hash_bytes(ranges->at, size);
	struct sf_code_range *all = tables->maps->ranges,
			     *to = sf_map_get(&tables->published, hash);
	struct sf_code_hull hulls[SF_HULLS];

	if (to && to + SF_HULLS + ranges->count <= all + tables->used &&
	    !memcmp(to + SF_HULLS, ranges->at, size))
		return to - all;
	if (tables->used + SF_HULLS + ranges->count > SF_TABLES_RANGES)
		start_afresh(tables);
	to = all + tables->used;
	tables->used += SF_HULLS + ranges->count;
	find_hulls(ranges, sf_code_tests_bits(tables->tests, SF_TYPE_STACK), hulls);
	memcpy(mempcpy(to, hulls, sizeof(hulls)), ranges->at, size);
	sf_map_add(&tables->published, hash, to);
	return to - all;
}

static void publish(struct sf_code_tables *tables, u32 index, u32 pid, u64 time)
{
	struct sf_code_slot *slot = &tables->maps->slots[index];
	u32 first;

	__atomic_store_n(&slot->table, 0, __ATOMIC_SEQ_CST);
	sf_code_ranges_coarsen(&tables->ranges, SF_TABLE_RANGES);
	first = store_ranges(tables);
	__atomic_store_n(&slot->through, time, __ATOMIC_SEQ_CST);
	__atomic_store_n(&slot->table, SF_TABLE(pid, first, (u32)tables->ranges.count),
			 __ATOMIC_SEQ_CST);
}

/* A table of what was known at @time would be void at once if the process has changed since. */
static bool needs_table(const struct sf_code_tables *tables, u32 index, u32 pid, u64 time,
			bool is_complete)
{
	const struct sf_code_slot *slot = &tables->maps->slots[index];
	u64 changed = sf_read_once(slot->changed);

	return changed <= time &&
	       (!is_complete || SF_TABLE_PID(slot->table) != pid || changed > slot->through);
}

static bool has_code_tests(const struct sf_code_tests *tests)
{
	return sf_code_tests_bits(tests, SF_TYPE_SYM) || sf_code_tests_bits(tests, SF_TYPE_DSO) ||
	       sf_code_tests_bits(tests, SF_TYPE_STACK);
}

static void update_process(struct sf_code_tables *tables, u32 pid, u64 time)
{
	struct demand *demand = sf_map_get(&tables->demands, pid);

	demand->is_due = false;
	if (has_code_tests(tables->tests) &&
	    needs_table(tables, SF_CODE_SLOT(pid), pid, time, demand->is_complete)) {
		demand->is_complete =
			sf_survey_code(tables->machine, pid, tables->tests, &tables->ranges);
		publish(tables, SF_CODE_SLOT(pid), pid, time);
	}
	if (sf_code_tests_bits(tables->tests, SF_TYPE_MAPPING) &&
	    needs_table(tables, SF_DATA_SLOT(pid), pid, time, true)) {
		sf_survey_data(tables->machine, pid, tables->tests, &tables->ranges);
		publish(tables, SF_DATA_SLOT(pid), pid, time);
	}
}

void sf_code_tables_update(struct sf_code_tables *tables, u64 time)
{
	u64 deadline = sf_now() + UPDATE_TIME;

	if (time <= tables->maps->since)
		return;
	while (tables->due.count && sf_now() < deadline) {
		u32 pid = tables->due.at[--tables->due.count];

		if (tables->maps->sees_mappings)
			update_process(tables, pid, time);
	}
	if (tables->kernel_rejections >= LEAST_IN_KERNEL && has_code_tests(tables->tests) &&
	    needs_table(tables, SF_KERNEL_SLOT, SF_KERNEL_TABLE, time, true)) {
		tables->kernel_rejections = 0;
		sf_survey_kernel(tables->machine, tables->tests, &tables->ranges);
		publish(tables, SF_KERNEL_SLOT, SF_KERNEL_TABLE, time);
	}
	if (tables->demands.count > MAX_DEMANDS) {
		sf_map_release(&tables->demands, free);
		tables->due.count = 0;
	}
}

void sf_code_tables_release(struct sf_code_tables *tables)
{
	sf_map_release(&tables->demands, free);
	sf_map_release(&tables->published, NULL);
	free(tables->due.at);
	free(tables->ranges.at);
}
