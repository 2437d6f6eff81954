// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/synthesize.h"

#include "base/file.h"
#include "host/cgroup.h"
#include "host/procfs.h"
#include "perf/build.h"

/* Adds a record of @body and @name. Its trailer is zeros, so it comes before everything in time. */
static void add(struct sf_out *out, const struct perf_event_attr *attr,
		struct perf_event_header header, const void *body, size_t body_len,
		const char *name)
{
	sf_perf_build(out, header, body, body_len, name,
		      __builtin_popcountll(attr->sample_type) * sizeof(u64));
}

/* A line reads "START-END PERMS OFFSET MAJOR:MINOR INODE PATH". */
static void add_mapping(struct sf_out *out, const struct perf_event_attr *attr, u32 pid, char *line)
{
	struct perf_event_header header = { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER };
	struct sf_mmap2_body body = { pid, pid };
	char *at;

	body.start = strtoull(line, &at, 16);
	body.len = strtoull(at + 1, &at, 16) - body.start;
	if (strlen(at) < strlen(" rwxp 0 0:0 0"))
		return;
	if (at[strlen(" rw")] != 'x') {
		if (!attr->mmap_data)
			return;
		header.misc |= PERF_RECORD_MISC_MMAP_DATA;
	}
	body.pgoff = strtoull(at + strlen(" rwxp"), &at, 16);
	body.major = strtoul(at, &at, 16);
	body.minor = strtoul(at + 1, &at, 16);
	body.inode = strtoull(at, &at, 10);
	at += strspn(at, " ");
	at[strcspn(at, "\n")] = '\0';
	add(out, attr, header, &body, sizeof(body), *at ? at : "//anon");
}

static bool add_mappings(struct sf_out *out, const struct perf_event_attr *attr, u32 pid, u32 tid)
{
	sf_cleanup(free) char *path = sf_format("/proc/%u/task/%u/maps", pid, tid);
	sf_cleanup(fclose) FILE *maps = fopen(path, "re");
	sf_cleanup(free) char *line = NULL;
	size_t room = 0;
	bool any = false;

	for (; maps && getline(&line, &room, maps) > 0; any = true)
		add_mapping(out, attr, pid, line);
	return any;
}

void sf_synthesize_process(struct sf_out *out, const struct perf_event_attr *attr, u32 pid)
{
	sf_cleanup(sf_ids_release) struct sf_ids threads = { 0 };

	sf_proc_threads(pid, &threads);
	sf_vec_for_each(tid, &threads) {
		sf_cleanup(free) char *comm = sf_read_line("/proc/%u/task/%u/comm", pid, *tid);
		const u32 ids[] = { pid, *tid };

		if (comm)
			add(out, attr, (struct perf_event_header){ PERF_RECORD_COMM }, ids,
			    sizeof(ids), comm);
	}
	/* The maps file of a thread group leader that has exited is empty, so try each thread. */
	sf_vec_for_each(tid, &threads)
		if (add_mappings(out, attr, pid, *tid))
			break;
}

struct cgroup_walk {
	struct sf_out *out;
	const struct perf_event_attr *attr;
	size_t root_len;
};

static void add_cgroup(void *context, const char *directory, u64 id)
{
	const struct cgroup_walk *walk = context;
	const char *path = directory + walk->root_len;

	add(walk->out, walk->attr, (struct perf_event_header){ PERF_RECORD_CGROUP }, &id,
	    sizeof(id), *path ? path : "/");
}

void sf_synthesize_cgroups(struct sf_out *out, const struct perf_event_attr *attr)
{
	bool unified;
	sf_cleanup(free) char *root = sf_cgroup_root(&unified);

	if (root)
		sf_cgroup_walk(root, add_cgroup, &(struct cgroup_walk){ out, attr, strlen(root) });
}
