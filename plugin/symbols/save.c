// SPDX-License-Identifier: LGPL-2.1
/* A machine's state as side-band records. */
#include "perf/build.h"
#include "symbols/state.h"

static void save_comm(struct sf_out *out, u32 pid, u32 tid, const struct sf_comm *comm)
{
	const u32 ids[] = { pid, tid };

	if (comm->known)
		sf_perf_build(out, (struct perf_event_header){ PERF_RECORD_COMM }, ids, sizeof(ids),
			      comm->text, 0);
}

static void save_mapping(struct sf_out *out, u32 pid, const struct sf_mapping *mapping)
{
	const struct sf_dso_key *key = &mapping->dso->key;
	struct perf_event_header header = { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER };
	struct sf_mmap2_body body = {
		pid,
		pid,
		mapping->start,
		mapping->end - mapping->start,
		mapping->pgoff,
		.inode = key->inode,
		.generation = key->generation,
	};

	if (!mapping->exec)
		header.misc |= PERF_RECORD_MISC_MMAP_DATA;
	if (key->build_id.size) {
		header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		body.build_id_size = key->build_id.size;
		memcpy(body.build_id, key->build_id.bytes, sizeof(body.build_id));
	}
	sf_perf_build(out, header, &body, sizeof(body), key->path->text, 0);
}

static void save_ksymbol(struct sf_out *out, const struct sf_range *range)
{
	const struct {
		u64 addr;
		u32 len;
		u16 type, flags;
	} body = { range->start, range->end - range->start };

	sf_perf_build(out, (struct perf_event_header){ PERF_RECORD_KSYMBOL }, &body, sizeof(body),
		      ((const struct sf_name *)range->value)->text, 0);
}

static void save_ksymbols(struct sf_out *out, const struct sf_ranges *ranges)
{
	size_t count = ranges->all.count;
	sf_cleanup(free) const struct sf_range **in_order = sf_alloc(count, sizeof(void *));

	sf_vec_for_each(range, &ranges->all)
		in_order[range->order] = range;
	for (size_t i = 0; i < count; i++)
		save_ksymbol(out, in_order[i]);
}

void sf_machine_save(const struct sf_machine *machine, struct sf_out *out)
{
	sf_map_for_each(slot, &machine->tasks.processes) {
		const struct sf_process *process = slot->value;

		save_comm(out, process->pid, process->pid, &process->comm);
		sf_space_for_each(mapping, process->space)
			save_mapping(out, process->pid, mapping);
	}
	sf_map_for_each(slot, &machine->tasks.by_tid) {
		const struct sf_task *task = slot->value;

		if (task->tid != task->process->pid)
			save_comm(out, task->process->pid, task->tid, &task->comm);
	}
	sf_map_for_each(slot, &machine->cgroups)
		sf_perf_build(out, (struct perf_event_header){ PERF_RECORD_CGROUP }, &slot->key,
			      sizeof(slot->key), ((const struct sf_name *)slot->value)->text, 0);
	save_ksymbols(out, &machine->kernel.generated);
}

size_t sf_machine_size(const struct sf_machine *machine)
{
	size_t size = machine->tasks.by_tid.count + machine->cgroups.count +
		      machine->kernel.generated.all.count;

	sf_map_for_each(slot, &machine->tasks.processes)
		size += sf_space_count(((const struct sf_process *)slot->value)->space);
	return size;
}
