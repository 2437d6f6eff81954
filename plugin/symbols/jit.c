// SPDX-License-Identifier: LGPL-2.1
#include "symbols/jit.h"

#include "base/file.h"
#include "base/location.h"
#include "symbols/open.h"
#include "symbols/ranges.h"

#define MAX_MAP_SIZE (1024 * 1024 * 1024UL)

struct sf_jit {
	char *text;
	long uid; /* of its process, if that is still running here; else -1 */
	struct sf_ranges functions;
};

/* Each line is "START SIZE name", the numbers in hexadecimal. */
static void parse(struct sf_jit *jit)
{
	char *rest = jit->text, *line;

	while ((line = strsep(&rest, "\n"))) {
		char *after_start, *after_size;
		u64 start = strtoull(line, &after_start, 16);
		u64 size = strtoull(after_start, &after_size, 16);

		if (after_size != after_start && *after_size == ' ' && after_size[1])
			sf_ranges_add(&jit->functions, start, start + size, after_size + 1);
	}
}

static bool read_map(struct sf_jit *jit, const char *root, u32 pid)
{
	sf_cleanup(free) char *path = sf_format("%s/tmp/perf-%u.map", root, pid);
	struct stat st;
	sf_cleanup(close) int fd = sf_open_regular_in_tmp(path, &st);

	if (fd < 0)
		return false;
	if (jit->uid >= 0 && st.st_uid != jit->uid && !sf_uid_is_trusted(st.st_uid)) {
		sf_warn("%s belongs to user %u, and its process does not, so its names are not used",
			path, st.st_uid);
		return true;
	}
	if ((u64)st.st_size > MAX_MAP_SIZE) {
		sf_warn("%s is over 1 GiB, so its names are not used", path);
		return true;
	}
	jit->text = sf_alloc(1, st.st_size + 1);
	if (read(fd, jit->text, st.st_size) > 0)
		parse(jit);
	return true;
}

/* The last number of the line @key in the status of @pid, or -1. */
static long last_in_status(u32 pid, const char *key)
{
	sf_cleanup(free) char *status = sf_read_line("/proc/%u/status", pid);
	char *line = status ? strstr(status, key) : NULL;

	if (!line)
		return -1;
	*strchrnul(++line, '\n') = '\0';
	line = strrchr(line, '\t');
	return line ? strtol(line, NULL, 10) : -1;
}

u32 sf_inner_pid(u32 pid)
{
	long inner = last_in_status(pid, "\nNStgid:");

	return sf_max(inner, 0);
}

/* A process in a container writes to its own /tmp, and names the file after the id that it sees. */
static bool read_contained_map(struct sf_jit *jit, const struct sf_process *process)
{
	sf_cleanup(free) char *live_root = sf_format("/proc/%u/root", process->pid);
	u32 pid = process->inner_pid ? process->inner_pid : sf_inner_pid(process->pid);

	if (!pid)
		pid = process->pid;
	return read_map(jit, process->root ? process->root->text : live_root, pid);
}

struct sf_jit *sf_jit_load(const struct sf_machine_options *options,
			   const struct sf_process *process)
{
	struct sf_jit *jit = sf_new(struct sf_jit);

	/* The last of a task's four user ids is the one that its new files get. */
	jit->uid =
		options->this_boot && !options->symfs ? last_in_status(process->pid, "\nUid:") : -1;
	if (!(options->symfs && read_map(jit, options->symfs, process->pid)) &&
	    !(options->this_boot && read_contained_map(jit, process)))
		read_map(jit, "", process->pid);
	return jit;
}

void sf_jit_free(struct sf_jit *jit)
{
	if (!jit)
		return;
	sf_ranges_release(&jit->functions);
	free(jit->text);
	free(jit);
}

struct sf_hit sf_jit_find(struct sf_jit *jit, struct sf_session *session, u64 addr)
{
	const struct sf_range *function = sf_ranges_find(&jit->functions, addr);

	if (!function)
		return (struct sf_hit){ 0 };
	return (struct sf_hit){ sf_session_str(session, function->value), function->start };
}
