// SPDX-License-Identifier: LGPL-2.1
#include "host/procfs.h"

#include <ctype.h>
#include <dirent.h>
#include <sys/stat.h>

#include "base/file.h"

#define PF_EXITING 0x4
/* In /proc/PID/stat, how many fields lie between the name and the flags. */
#define FIELDS_BEFORE_FLAGS 6

static void list_numbers(const char *path, struct sf_ids *ids)
{
	DIR *dir = opendir(path);
	const struct dirent *entry;

	if (!dir)
		return;
	while ((entry = readdir(dir)))
		if (isdigit((u8)entry->d_name[0]))
			*sf_vec_add(ids) = strtoul(entry->d_name, NULL, 10);
	closedir(dir);
}

void sf_proc_processes(struct sf_ids *pids)
{
	list_numbers("/proc", pids);
}

void sf_proc_threads(u32 pid, struct sf_ids *tids)
{
	sf_cleanup(free) char *path = sf_format("/proc/%u/task", pid);

	list_numbers(path, tids);
}

long sf_proc_status(u32 tid, const char *key)
{
	sf_cleanup(free) char *status = sf_read_line("/proc/%u/status", tid);
	sf_cleanup(free) char *label = sf_format("\n%s:", key);
	const char *line = status ? strstr(status, label) : NULL;

	return line ? strtol(line + strlen(label), NULL, 10) : -1;
}

bool sf_proc_is_alive(u32 tid)
{
	sf_cleanup(free) char *stat = sf_read_line("/proc/%u/task/%u/stat", tid, tid);
	const char *at = stat ? strrchr(stat, ')') : NULL;

	for (int field = 0; at && field <= FIELDS_BEFORE_FLAGS; field++)
		at = strchr(at + 1, ' ');
	return at && !(strtoul(at, NULL, 10) & PF_EXITING);
}

bool sf_proc_is_running(u32 pid)
{
	return sf_proc_is_alive(pid) || sf_proc_status(pid, "Threads") > 1;
}

bool sf_proc_gained_privilege(u32 pid)
{
	sf_cleanup(free) char *path = sf_format("/proc/%u/exe", pid);
	struct stat st;

	/* Without privilege we trace only our own tasks, so EACCES means a change of user. */
	if (stat(path, &st))
		return errno == EACCES;
	return st.st_mode & (S_ISUID | S_ISGID);
}

bool sf_proc_is_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}
