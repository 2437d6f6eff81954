/* SPDX-License-Identifier: LGPL-2.1 */
/* What /proc says of tasks. Ids are those of the user's PID namespace. */
#ifndef SF_HOST_PROCFS_H
#define SF_HOST_PROCFS_H

#include "base/util.h"

struct sf_ids {
	u32 *at;
	size_t count;
	size_t room;
};

/* Both append. A process that is gone has no threads. */
void sf_proc_processes(struct sf_ids *pids);
void sf_proc_threads(u32 pid, struct sf_ids *tids);

/* The first number on the line @key of a task's status, or -1 if the task is gone. */
long sf_proc_status(u32 tid, const char *key);

/* Whether the thread exists and has not begun to exit. */
bool sf_proc_is_alive(u32 tid);

/* Whether any thread of the process does, for it lives on after its first has exited. */
bool sf_proc_is_running(u32 pid);

/* Whether the process runs a setuid or setgid program that changed who it is. */
bool sf_proc_gained_privilege(u32 pid);

/* Whether /proc is that of our own PID namespace, so that its ids are the ones we use. */
bool sf_proc_is_ours(void);

static inline void sf_ids_release(struct sf_ids *ids)
{
	free(ids->at);
}

static inline void sf_ids_release_on_exit(struct sf_ids *ids)
{
	sf_ids_release(ids);
}

#endif
