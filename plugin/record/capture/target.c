// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/target.h"

#include <ctype.h>
#include <limits.h>
#include <pwd.h>
#include <sys/stat.h>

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

static int add_processes_of(struct sf_target *target, const char *user, struct sf_error *err)
{
	sf_cleanup(sf_ids_release) struct sf_ids all = { 0 };
	const struct passwd *entry = getpwnam(user);
	char *end = NULL;
	long uid = entry ? (long)entry->pw_uid : strtol(user, &end, 10);

	if (end && (*end || !isdigit((u8)*user)))
		return sf_fail_usage(err, "there is no user '%s'; give a name or a number", user);
	sf_proc_processes(&all);
	sf_vec_for_each(pid, &all)
		if (*pid != (u32)getpid() && sf_proc_status(*pid, "Uid") == uid)
			*sf_vec_add(&target->processes) = *pid;
	if (!target->processes.count)
		return sf_fail(
			err, -ESRCH,
			"%s has no processes; to catch later ones, use -a --filter 'uid == %ld'",
			user, uid);
	return 0;
}

int sf_target_resolve(struct sf_target *target, const struct sf_record_options *options,
		      u32 command, struct sf_error *err)
{
	int ret = 0;

	target->whole_processes = !options->tids;
	target->is_command = sf_record_options_follow_command(options);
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
	if (options->user)
		ret = add_processes_of(target, options->user, err);
	else
		ret = add_listed(target, options->tids ? "-t" : "-p",
				 options->tids ?: options->pids, err);
	if (target->whole_processes)
		sf_vec_for_each(pid, &target->processes)
			sf_proc_threads(*pid, &target->threads);
	return ret;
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

bool sf_target_is_alive(const struct sf_target *target)
{
	if (!target->whole_processes)
		return any_alive(&target->threads);
	/* A process lives on after its first thread has exited. */
	sf_vec_for_each(pid, &target->processes)
		if (sf_proc_is_alive(*pid) || sf_proc_status(*pid, "Threads") > 1)
			return true;
	return !target->processes.count;
}

/* The kernel removes this sysfs directory when the CPU goes offline, and makes a new one later. */
u64 sf_cpu_generation(int cpu)
{
	char path[64];
	struct stat st;

	snprintf(path, sizeof(path), SF_CPU_DIR "/cpu%d/topology", cpu);
	return stat(path, &st) ? 0 : st.st_ino;
}
