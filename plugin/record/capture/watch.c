// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/watch.h"

#include <fcntl.h>

#include "base/file.h"
#include "symbols/side-band.h"

#define MAX_CMDLINE 2048

void sf_watch_init(struct sf_watch *watch, const struct sf_plan *plan, struct sf_backlog *backlog,
		   struct sf_held *held)
{
	*watch = (struct sf_watch){ sf_plan_side_band(plan), backlog, held,
				    .usable = sf_proc_is_ours() };
}

void sf_watch_release(struct sf_watch *watch)
{
	sf_map_release(&watch->streams, NULL);
}

static void add_note(struct sf_watch *watch, int cpu, struct sf_note note, const char *text)
{
	struct sf_stream *stream = sf_map_get(&watch->streams, cpu);

	if (!stream) {
		stream = sf_backlog_add_stream(watch->backlog, SF_SOURCE_PROCESSES, cpu);
		sf_map_add(&watch->streams, cpu, stream);
	}
	sf_stream_note(stream, note, text, strlen(text) + 1, NULL, 0);
}

/* False if the process is gone, or is no longer called @comm and so may run another program. */
static bool read_cmdline(u32 pid, const char *comm, char text[MAX_CMDLINE])
{
	sf_cleanup(free) char *path = sf_format("/proc/%u/cmdline", pid);
	sf_cleanup(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t len = fd < 0 ? 0 : read(fd, text, MAX_CMDLINE - 1);
	sf_cleanup(free) char *now = len > 0 && comm ? sf_read_line("/proc/%u/comm", pid) : NULL;

	while (len > 0 && !text[len - 1])
		len--;
	if (len <= 0 || (comm && (!now || strcmp(now, comm) != 0)))
		return false;
	for (text[len] = '\0'; len--;)
		text[len] = (char)(text[len] ?: ' ');
	return true;
}

void sf_watch_process(struct sf_watch *watch, int cpu, u32 pid, const char *comm, u64 time)
{
	struct sf_note note = { { SF_NOTE_CMDLINE }, .pid = pid, .time = time };
	char cmdline[MAX_CMDLINE];
	struct sf_held_path root;

	if (!watch->usable)
		return;
	root = sf_held_add_root(watch->held, pid);
	if (read_cmdline(pid, comm, cmdline))
		add_note(watch, cpu, note, cmdline);
	if (!*root.text)
		return;
	note.header.type = SF_NOTE_ROOT;
	note.tid = sf_inner_pid(pid);
	add_note(watch, cpu, note, root.text);
}

static void hold_file(struct sf_watch *watch, struct sf_perf_record *view)
{
	struct sf_mmap map;

	if (watch->usable && sf_perf_parse_mmap(view, &map))
		sf_held_add_file(watch->held, &map);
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
	} else if (record->type == PERF_RECORD_MMAP2 &&
		   !(record->misc & PERF_RECORD_MISC_MMAP_DATA)) {
		watch->mapped++;
		hold_file(watch, &view);
	} else if (record->type == PERF_RECORD_COMM &&
		   (record->misc & PERF_RECORD_MISC_COMM_EXEC)) {
		sf_cursor_u32(&cur); /* the thread */
		sf_watch_process(watch, cpu, pid, sf_cursor_string(&cur),
				 sf_perf_time(&watch->side_band->attr, &view) + 1);
	} else if (record->type == PERF_RECORD_EXIT) {
		sf_cursor_u32(&cur); /* the parent */
		if (sf_cursor_u32(&cur) == pid)
			check_exit(watch, pid);
	}
}
