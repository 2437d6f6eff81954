// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/watch.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "perf/parse.h"
#include "symbols/machine.h"

/* Each root costs two descriptors, and pins a container's mounts until the output is written. */
#define MAX_ROOTS 256

struct root {
	int directory;
	int mounts;
};

/* A hash of the root directory and mount namespace; 0 if @process is gone or may not be read. */
static u64 root_key(const char *process)
{
	sf_cleanup(free) char *root = sf_format("/proc/%s/root", process);
	sf_cleanup(free) char *mounts = sf_format("/proc/%s/ns/mnt", process);
	struct stat directory, ns;

	if (stat(root, &directory) || stat(mounts, &ns))
		return 0;
	return sf_hash_mix(sf_hash_mix(sf_hash_mix(0, ns.st_ino), directory.st_dev),
			   directory.st_ino);
}

void sf_watch_init(struct sf_watch *watch, const struct sf_plan *plan, struct sf_spool *spool)
{
	*watch = (struct sf_watch){
		.side_band = sf_plan_side_band(plan),
		.spool = spool,
		.own_root = root_key("self"),
		.usable = sf_proc_is_ours(),
	};
}

static void free_root(void *value)
{
	struct root *root = value;

	close_on_exit(&root->directory);
	close_on_exit(&root->mounts);
	free(root);
}

void sf_watch_release(struct sf_watch *watch)
{
	sf_map_release(&watch->roots, free_root);
	sf_map_release(&watch->streams, NULL);
}

static const struct root *hold_root(struct sf_watch *watch, const char *process, u64 key)
{
	sf_cleanup(free) char *directory = sf_format("/proc/%s/root", process);
	sf_cleanup(free) char *mounts = sf_format("/proc/%s/ns/mnt", process);
	struct root *root = sf_map_get(&watch->roots, key);

	if (root || watch->roots.count >= MAX_ROOTS)
		return root;
	root = sf_new(struct root);
	root->directory = open(directory, O_PATH | O_CLOEXEC);
	root->mounts = open(mounts, O_RDONLY | O_CLOEXEC);
	if (root->directory < 0) {
		free_root(root);
		return NULL;
	}
	sf_map_add(&watch->roots, key, root);
	return root;
}

void sf_watch_root(struct sf_watch *watch, int cpu, u32 pid, u64 time)
{
	struct sf_stream *stream = sf_map_get(&watch->streams, cpu);
	struct sf_note note = { { SF_NOTE_ROOT }, .pid = pid, .time = time };
	const struct root *root;
	char process[16], path[32];
	u64 key;

	snprintf(process, sizeof(process), "%u", pid);
	key = watch->usable ? root_key(process) : 0;
	root = key && key != watch->own_root ? hold_root(watch, process, key) : NULL;
	if (!root)
		return;
	if (!stream) {
		stream = sf_spool_add_stream(watch->spool, SF_SOURCE_ROOTS, cpu, 0);
		sf_map_add(&watch->streams, cpu, stream);
	}
	note.tid = sf_inner_pid(pid);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", root->directory);
	sf_stream_note(stream, note, path, strlen(path) + 1, NULL, 0);
}

void sf_watch_setuid(struct sf_watch *watch, const char *name)
{
	if (watch->warned || watch->side_band->cpu_wide)
		return;
	watch->warned = true;
	sf_warn("%s is setuid, and the kernel stops sampling a task that gains privilege, so it and its children are missing from the samples and from the counts; record with -a and a filter on process",
		name);
}

/* At a setuid exec the kernel detaches a task's events, and sends PERF_RECORD_EXIT. */
static void check_exit(struct sf_watch *watch, u32 pid)
{
	sf_cleanup(free) char *comm = NULL;

	if (watch->warned || watch->side_band->cpu_wide || !watch->usable || !sf_proc_is_alive(pid))
		return;
	comm = sf_read_line("/proc/%u/comm", pid);
	/* A thread group leader also exits when another thread execs and takes its id. */
	if (comm && sf_proc_gained_privilege(pid))
		sf_watch_setuid(watch, comm);
}

void sf_watch_record(void *context, int cpu, const struct perf_event_header *record)
{
	struct sf_perf_record view = sf_perf_view(record);
	struct sf_watch *watch = context;
	struct sf_cursor cur = view.body;
	u32 pid = sf_cursor_u32(&cur);

	if (record->type == PERF_RECORD_FORK) {
		watch->forks++;
	} else if (record->type == PERF_RECORD_COMM &&
		   (record->misc & PERF_RECORD_MISC_COMM_EXEC)) {
		sf_watch_root(watch, cpu, pid, sf_perf_time(&watch->side_band->attr, &view) + 1);
	} else if (record->type == PERF_RECORD_EXIT) {
		sf_cursor_u32(&cur); /* the parent */
		if (sf_cursor_u32(&cur) == pid)
			check_exit(watch, pid);
	}
}
