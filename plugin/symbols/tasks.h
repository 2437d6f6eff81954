/* SPDX-License-Identifier: LGPL-2.1 */
/* The threads and processes of a recording. A zeroed table is empty. */
#ifndef SF_SYMBOLS_TASKS_H
#define SF_SYMBOLS_TASKS_H

#include "model/session.h"
#include "symbols/space.h"

/* A task is sampled for a moment after its exit record, so this many dead ones are kept. */
#define SF_DEAD_TASKS 4096

struct sf_comm {
	bool known; /* a task may give itself the empty name */
	char text[SF_COMM_LEN];
};

struct sf_process {
	u32 pid;
	u32 inner_pid; /* in its own PID namespace; 0 if unknown */
	u32 refs;
	struct sf_comm comm;
	/* Processes with one stamp have the same code at every address. Never 0. */
	u64 stamp;
	struct sf_space *space;
	/* Until an exec returns, the task's user registers still point into the old program. */
	struct sf_space *before_exec;
	bool in_exec;		       /* no sample has been in user mode since one began */
	bool awaits_heap;	       /* since an exec */
	const struct sf_name *program; /* the first file mapped since then, or NULL */
	const struct sf_name *root;    /* or NULL */
	const struct sf_name *cmdline; /* or NULL */
	/* These are symbols/generated.c's. */
	struct sf_generated *generated; /* or NULL */
	bool has_dump;
	u64 dumped_functions; /* how many the stamp is for */
	u64 generated_gains;  /* by when late frames were last named */
	u64 epoch_end;	      /* 0 while no name can change */
	struct sf_map late_frames;

	size_t frames; /* how many the session has gained for it */
};

struct sf_task {
	u32 tid;
	bool dead;
	struct sf_comm comm;
	struct sf_process *process;
};

struct sf_tasks {
	struct sf_map by_tid;
	struct sf_map processes;
	u64 stamps;
	u64 deaths;
	u64 buried;	    /* how many of those have been freed */
	size_t dead_frames; /* the sum of frames over the processes that have been freed */
	struct sf_task *dead[SF_DEAD_TASKS]; /* a ring, which owns them */
};

void sf_tasks_release(struct sf_tasks *tasks);

/* The process, which is added if it is unknown. It holds until the next change to the table. */
struct sf_process *sf_tasks_process(struct sf_tasks *tasks, u32 pid);

void sf_tasks_comm(struct sf_tasks *tasks, u32 pid, u32 tid, const char *comm, bool exec);
void sf_tasks_fork(struct sf_tasks *tasks, u32 pid, u32 tid, u32 ppid, u32 ptid, u64 time);
void sf_tasks_exit(struct sf_tasks *tasks, u32 tid);

/* The task that has been dead longest, if it was among the first @deaths; or NULL. */
const struct sf_task *sf_tasks_oldest_dead(const struct sf_tasks *tasks, u64 deaths);
/* Frees that task. */
void sf_tasks_bury(struct sf_tasks *tasks);

/*
 * Zero-filled data runs on from the end of its file's mapping into anonymous memory. For such a
 * @mapping this gives the one before it, and for any other @mapping itself.
 */
const struct sf_mapping *sf_process_data_owner(const struct sf_process *process,
					       const struct sf_mapping *mapping);

/* To be called when the code of @process has changed. */
static inline void sf_tasks_restamp(struct sf_tasks *tasks, struct sf_process *process)
{
	process->stamp = ++tasks->stamps;
}

static inline const struct sf_mapping *sf_process_code_at(const struct sf_process *process, u64 ip)
{
	const struct sf_mapping *mapping = sf_space_find(process->space, ip);

	if (!mapping)
		mapping = sf_space_find(process->before_exec, ip);
	return mapping && mapping->exec ? mapping : NULL;
}

#endif
