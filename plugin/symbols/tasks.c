// SPDX-License-Identifier: LGPL-2.1
#include "symbols/tasks.h"

#include "symbols/dso.h"
#include "symbols/generated.h"

static struct sf_process *add_process(struct sf_tasks *tasks, u32 pid)
{
	struct sf_process *process = sf_new(struct sf_process);

	process->pid = pid;
	sf_tasks_restamp(tasks, process);
	sf_map_remove(&tasks->processes, pid);
	sf_map_add(&tasks->processes, pid, process);
	return process;
}

static void drop_process(struct sf_tasks *tasks, struct sf_process *process)
{
	if (--process->refs)
		return;
	if (sf_map_get(&tasks->processes, process->pid) == process)
		sf_map_remove(&tasks->processes, process->pid);
	sf_space_drop(process->space);
	sf_space_drop(process->before_exec);
	sf_generated_release(process);
	tasks->dead_frames += process->frames;
	free(process);
}

static void free_task(struct sf_tasks *tasks, struct sf_task *task)
{
	drop_process(tasks, task->process);
	free(task);
}

/* Takes the place of any earlier task with this id. */
static struct sf_task *add_task(struct sf_tasks *tasks, struct sf_process *process, u32 tid)
{
	struct sf_task *old = sf_map_remove(&tasks->by_tid, tid), *task = sf_new(struct sf_task);

	task->tid = tid;
	task->process = process;
	process->refs++;
	sf_map_add(&tasks->by_tid, tid, task);
	if (old && !old->dead)
		free_task(tasks, old);
	return task;
}

static struct sf_process *get_process(struct sf_tasks *tasks, u32 pid)
{
	struct sf_process *process = sf_map_get(&tasks->processes, pid);

	return process ? process : add_process(tasks, pid);
}

static void set_comm(struct sf_task *task, struct sf_comm comm)
{
	task->comm = comm;
	if (task->tid == task->process->pid)
		task->process->comm = comm;
}

static struct sf_task *get_task(struct sf_tasks *tasks, u32 pid, u32 tid)
{
	struct sf_task *task = sf_map_get(&tasks->by_tid, tid);

	if (task && task->process->pid == pid)
		return task;
	return add_task(tasks, get_process(tasks, pid), tid);
}

struct sf_process *sf_tasks_process(struct sf_tasks *tasks, u32 pid)
{
	struct sf_process *process = sf_map_get(&tasks->processes, pid);

	return process ? process : get_task(tasks, pid, pid)->process;
}

const struct sf_mapping *sf_process_data_owner(const struct sf_process *process,
					       const struct sf_mapping *mapping)
{
	const struct sf_mapping *below;

	if (mapping->dso->kind != SF_DSO_ANON)
		return mapping;
	below = sf_space_find_below(process->space, mapping->start);
	return below && below->end == mapping->start ? below : mapping;
}

void sf_tasks_comm(struct sf_tasks *tasks, u32 pid, u32 tid, const char *comm, bool exec)
{
	struct sf_task *task = get_task(tasks, pid, tid);
	struct sf_process *process = task->process;
	struct sf_comm name = { .known = true };

	memcpy(name.text, comm, strnlen(comm, SF_COMM_LEN - 1));
	/* A thread that execs takes over the id of its leader, which has just exited. */
	if (exec && task->dead)
		task = add_task(tasks, process, tid);
	set_comm(task, name);
	if (!exec)
		return;
	sf_space_drop(process->before_exec);
	process->before_exec = sf_take(process->space);
	process->in_exec = process->awaits_heap = true;
	process->program = process->cmdline = NULL;
	sf_generated_exec(process);
	sf_tasks_restamp(tasks, process);
}

void sf_tasks_fork(struct sf_tasks *tasks, u32 pid, u32 tid, u32 ppid, u32 ptid, u64 time)
{
	const struct sf_task *parent = sf_map_get(&tasks->by_tid, ptid);
	struct sf_process *from = sf_map_get(&tasks->processes, ppid);
	bool thread = pid != tid || pid == ppid;
	struct sf_process *process = thread ? get_process(tasks, pid) : add_process(tasks, pid);
	struct sf_comm comm = parent ? parent->comm : (struct sf_comm){ 0 };

	if (!thread && from) {
		process->space = sf_space_share(from->space);
		process->root = from->root;
		process->cmdline = from->cmdline;
		process->awaits_heap = from->awaits_heap;
		process->program = from->program;
		sf_generated_fork(process, from, time);
	}
	set_comm(add_task(tasks, process, tid), comm);
}

const struct sf_task *sf_tasks_oldest_dead(const struct sf_tasks *tasks, u64 deaths)
{
	return tasks->buried < deaths ? tasks->dead[tasks->buried % SF_DEAD_TASKS] : NULL;
}

void sf_tasks_bury(struct sf_tasks *tasks)
{
	struct sf_task *oldest = tasks->dead[tasks->buried++ % SF_DEAD_TASKS];

	if (sf_map_get(&tasks->by_tid, oldest->tid) == oldest)
		sf_map_remove(&tasks->by_tid, oldest->tid);
	free_task(tasks, oldest);
}

void sf_tasks_exit(struct sf_tasks *tasks, u32 tid)
{
	struct sf_task *task = sf_map_get(&tasks->by_tid, tid);

	if (!task || task->dead)
		return;
	if (tasks->deaths - tasks->buried == SF_DEAD_TASKS)
		sf_tasks_bury(tasks);
	task->dead = true;
	tasks->dead[tasks->deaths++ % SF_DEAD_TASKS] = task;
}

void sf_tasks_release(struct sf_tasks *tasks)
{
	sf_map_for_each(slot, &tasks->by_tid) {
		struct sf_task *task = slot->value;

		if (!task->dead)
			free_task(tasks, task);
	}
	for (u64 i = tasks->buried; i < tasks->deaths; i++)
		free_task(tasks, tasks->dead[i % SF_DEAD_TASKS]);
	sf_map_release(&tasks->by_tid, NULL);
	sf_map_release(&tasks->processes, NULL);
}
