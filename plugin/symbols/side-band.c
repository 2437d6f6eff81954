// SPDX-License-Identifier: LGPL-2.1
#include "symbols/side-band.h"

static void read_file_identity(struct sf_perf_record *raw, struct sf_mmap *map)
{
	struct sf_cursor *cur = &raw->body;

	if (raw->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		u8 size = sf_cursor_u8(cur);

		sf_cursor_bytes(cur, 3);
		sf_cursor_copy(cur, map->build_id.bytes, SF_BUILD_ID_MAX);
		map->build_id.size = sf_min(size, SF_BUILD_ID_MAX);
	} else {
		map->major = sf_cursor_u32(cur);
		map->minor = sf_cursor_u32(cur);
		map->inode = sf_cursor_u64(cur);
		map->generation = sf_cursor_u64(cur);
	}
	sf_cursor_bytes(cur, 2 * sizeof(u32)); /* protection and flags */
}

bool sf_perf_parse_mmap(struct sf_perf_record *raw, struct sf_mmap *map)
{
	u16 mode = raw->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct sf_cursor *cur = &raw->body;

	if (raw->type != PERF_RECORD_MMAP && raw->type != PERF_RECORD_MMAP2)
		return false;
	*map = (struct sf_mmap){ .exec = !(raw->misc & PERF_RECORD_MISC_MMAP_DATA) };
	map->pid = sf_cursor_u32(cur);
	sf_cursor_u32(cur); /* the thread */
	map->start = sf_cursor_u64(cur);
	map->len = sf_cursor_u64(cur);
	map->pgoff = sf_cursor_u64(cur);
	if (raw->type == PERF_RECORD_MMAP2)
		read_file_identity(raw, map);
	map->path = sf_cursor_string(cur);
	if (mode == PERF_RECORD_MISC_KERNEL)
		map->pid = SF_KERNEL_PID;
	/* A guest's addresses mean nothing on the host. */
	return !cur->overrun && mode <= PERF_RECORD_MISC_USER;
}

static void take_mmap(struct sf_perf_record *raw, struct sf_machine *machine)
{
	struct sf_mmap map;

	if (sf_perf_parse_mmap(raw, &map))
		sf_machine_mmap(machine, &map);
}

static void take_comm(struct sf_perf_record *raw, struct sf_machine *machine)
{
	struct sf_cursor *cur = &raw->body;
	u32 pid = sf_cursor_u32(cur);
	u32 tid = sf_cursor_u32(cur);
	const char *comm = sf_cursor_string(cur);

	if (!cur->overrun)
		sf_machine_comm(machine, pid, tid, comm, raw->misc & PERF_RECORD_MISC_COMM_EXEC);
}

static void take_task(struct sf_perf_record *raw, struct sf_machine *machine)
{
	struct sf_cursor *cur = &raw->body;
	u32 pid = sf_cursor_u32(cur);
	u32 ppid = sf_cursor_u32(cur);
	u32 tid = sf_cursor_u32(cur);
	u32 ptid = sf_cursor_u32(cur);

	if (cur->overrun)
		return;
	if (sf_cursor_left(cur) >= sizeof(u64))
		sf_machine_time(machine, sf_cursor_u64(cur));
	if (raw->type == PERF_RECORD_EXIT)
		sf_machine_exit(machine, pid, tid);
	/* perf synthesizes such a FORK for a running task, which keeps its own mappings. */
	else if (!(raw->misc & PERF_RECORD_MISC_FORK_EXEC))
		sf_machine_fork(machine, pid, tid, ppid, ptid);
}

static void take_cgroup(struct sf_perf_record *raw, struct sf_machine *machine)
{
	u64 id = sf_cursor_u64(&raw->body);
	const char *path = sf_cursor_string(&raw->body);

	if (!raw->body.overrun)
		sf_machine_cgroup(machine, id, path);
}

static void take_ksymbol(struct sf_perf_record *raw, struct sf_machine *machine)
{
	struct sf_cursor *cur = &raw->body;
	u64 addr = sf_cursor_u64(cur);
	u32 len = sf_cursor_u32(cur);
	const char *name;
	u16 flags;

	sf_cursor_u16(cur); /* its type */
	flags = sf_cursor_u16(cur);
	name = sf_cursor_string(cur);
	if (!cur->overrun && !(flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
		sf_machine_ksymbol(machine, addr, len, name);
}

int sf_perf_side_band(struct sf_perf_record *raw, struct sf_machine *machine, struct sf_error *err)
{
	struct sf_perf_record copy = *raw;

	switch (raw->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		take_mmap(&copy, machine);
		break;
	case PERF_RECORD_COMM:
		take_comm(&copy, machine);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		take_task(&copy, machine);
		break;
	case PERF_RECORD_CGROUP:
		take_cgroup(&copy, machine);
		break;
	case PERF_RECORD_KSYMBOL:
		take_ksymbol(&copy, machine);
		break;
	default:
		break;
	}
	return sf_cursor_check(&copy.body, "a record of a task or a mapping", err);
}
