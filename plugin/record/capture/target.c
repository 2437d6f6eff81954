// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/target.h"

#include <ctype.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/map.h"

static void add_once(struct sf_ids *ids, u32 id)
{
	sf_vec_for_each(old, ids)
		if (*old == id)
			return;
	*sf_vec_add(ids) = id;
}

static int add_listed(struct sf_target *target, const char *option, const char *list,
		      struct sf_error *err)
{
	for (const char *at = list;; at++) {
		char *end;
		unsigned long id = strtoul(at, &end, 10);
		long pid;

		if (!isdigit((u8)*at) || (*end && *end != ',') || id > INT_MAX)
			return sf_fail_usage(err, "%s takes ids with commas between, not '%s'",
					     option, list);
		pid = sf_proc_status(id, "Tgid");
		if (pid <= 0)
			return sf_fail(err, -ESRCH, "there is no task %lu; see ps -eL", id);
		add_once(&target->processes, pid);
		if (!target->whole_processes)
			add_once(&target->threads, id);
		at = end;
		if (!*at)
			return 0;
	}
}

static void add_processes_of(struct sf_ids *pids, u32 uid)
{
	sf_cleanup(sf_ids_release) struct sf_ids all = { 0 };

	sf_proc_processes(&all);
	sf_vec_for_each(pid, &all)
		if (*pid != (u32)getpid() && sf_proc_status(*pid, "Uid") == (long)uid &&
		    sf_proc_is_running(*pid))
			*sf_vec_add(pids) = *pid;
}

static void free_ids(void *ids)
{
	sf_ids_release(ids);
	free(ids);
}

/* The recorder and its command may be among them, and are left out. */
static void add_descendants(struct sf_ids *pids)
{
	sf_cleanup(sf_ids_release) struct sf_ids all = { 0 };
	struct sf_map named = { 0 }, children = { 0 };

	sf_vec_for_each(pid, pids)
		sf_map_add(&named, *pid, pids);
	sf_proc_processes(&all);
	sf_vec_for_each(pid, &all) {
		long parent = sf_proc_status(*pid, "PPid");

		if (parent <= 0 || *pid == (u32)getpid() || sf_map_get(&named, *pid))
			continue;
		if (!sf_map_get(&children, parent))
			sf_map_add(&children, parent, sf_new(struct sf_ids));
		*sf_vec_add((struct sf_ids *)sf_map_get(&children, parent)) = *pid;
	}
	for (size_t i = 0; i < pids->count; i++) {
		const struct sf_ids *own = sf_map_get(&children, pids->at[i]);

		for (size_t j = 0; own && j < own->count; j++)
			if (sf_proc_is_running(own->at[j]))
				*sf_vec_add(pids) = own->at[j];
	}
	sf_map_release(&children, free_ids);
	sf_map_release(&named, NULL);
}

static int find_tasks(struct sf_target *target, const struct sf_record_options *options,
		      struct sf_error *err)
{
	int ret = 0;

	target->whole_processes = !options->tids;
	if (options->user)
		add_processes_of(&target->processes, options->uid);
	else
		ret = add_listed(target, options->tids ? "-t" : "-p",
				 options->tids ?: options->pids, err);
	if (!ret && options->descendants)
		add_descendants(&target->processes);
	if (target->whole_processes)
		sf_vec_for_each(pid, &target->processes)
			sf_proc_threads(*pid, &target->threads);
	return ret;
}

size_t sf_target_count_threads(const struct sf_record_options *options)
{
	struct sf_target target = { 0 };
	struct sf_error ignored;
	size_t count;

	if (options->pids || options->user)
		find_tasks(&target, options, &ignored);
	count = target.threads.count;
	sf_target_release(&target);
	return count;
}

void sf_target_processes(const struct sf_record_options *options, struct sf_ids *pids)
{
	struct sf_target target = { 0 };
	struct sf_error ignored;

	if (sf_record_options_name_tasks(options))
		find_tasks(&target, options, &ignored);
	*pids = target.processes;
	sf_ids_release(&target.threads);
}

static void warn_of_children(const struct sf_target *target)
{
	sf_cleanup(sf_ids_release) struct sf_ids family = { 0 };
	size_t left_out;

	sf_vec_for_each(pid, &target->processes)
		*sf_vec_add(&family) = *pid;
	add_descendants(&family);
	left_out = family.count - target->processes.count;
	if (left_out == 1)
		sf_warn("-p leaves out 1 child process that exists already; add --descendants to record it too");
	else if (left_out)
		sf_warn("-p leaves out %zu child processes that exist already; add --descendants to record them too",
			left_out);
}

/* The name of the first event that has to be opened for each task, or NULL. */
static const char *first_for_tasks(const struct sf_plan *plan)
{
	sf_vec_for_each(event, &plan->events)
		if (!event->cpu_wide)
			return event->spec->name;
	return plan->options->traces.count ? "--trace" : NULL;
}

static int check_user(const struct sf_target *target, const struct sf_plan *plan,
		      struct sf_error *err)
{
	const struct sf_record_options *options = plan->options;
	const char *limited = first_for_tasks(plan);

	if (!target->processes.count && !plan->inherit)
		return sf_fail(err, -ESRCH,
			       "%s has no processes; to follow later ones, leave out -i",
			       options->user);
	if (!target->processes.count && limited)
		return sf_fail(err, -ESRCH,
			       "%s has no processes, and %s cannot follow later ones; %s",
			       options->user, limited,
			       plan->host->bpf ? "start them first, or use -a" : "use sudo");
	if (limited && plan->inherit)
		sf_warn("%s follows only the processes that %s has now, and their children",
			limited, options->user);
	return 0;
}

int sf_target_resolve(struct sf_target *target, const struct sf_plan *plan, u32 command,
		      struct sf_error *err)
{
	const struct sf_record_options *options = plan->options;
	int ret = 0;

	target->whole_processes = !options->tids;
	target->is_command = sf_record_options_follow_command(options);
	target->user = plan->user.recorder ? &plan->user : NULL;
	if (!target->is_command && !sf_proc_is_ours())
		ret = sf_fail(
			err, -ENOENT,
			"/proc shows another PID namespace; mount this one's, as unshare --mount-proc does");
	if (ret || sf_record_options_cpu_wide(options))
		return ret;
	if (target->is_command) {
		*sf_vec_add(&target->processes) = command;
		*sf_vec_add(&target->threads) = command;
		return 0;
	}
	ret = find_tasks(target, options, err);
	if (!ret && options->pids && !options->descendants)
		warn_of_children(target);
	return ret || !options->user ? ret : check_user(target, plan, err);
}

void sf_target_release(struct sf_target *target)
{
	sf_ids_release(&target->processes);
	sf_ids_release(&target->threads);
}

static bool any_alive(const struct sf_ids *tids)
{
	sf_vec_for_each(tid, tids)
		if (sf_proc_is_alive(*tid))
			return true;
	return false;
}

bool sf_target_is_alive(struct sf_target *target)
{
	if (!target->whole_processes)
		return any_alive(&target->threads);
	sf_vec_for_each(pid, &target->processes)
		if (sf_proc_is_running(*pid))
			return true;
	if (!target->processes.count || !target->user)
		return !target->processes.count;
	target->processes.count = 0;
	add_processes_of(&target->processes, target->user->uid);
	return target->processes.count;
}

/* The kernel removes this sysfs directory when the CPU goes offline, and makes a new one later. */
u64 sf_cpu_generation(int cpu)
{
	char path[64];
	struct stat st;

	snprintf(path, sizeof(path), SF_CPU_DIR "/cpu%d/topology", cpu);
	return stat(path, &st) ? 0 : st.st_ino;
}
