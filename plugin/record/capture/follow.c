// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/follow.h"

#include <bpf/bpf.h>

#include "base/file.h"
#include "record/capture/objects.h"

#define MIN_CAPACITY 32768
#define GROWTH	     4

u32 sf_follow_capacity(void)
{
	sf_cleanup(free) char *load = sf_read_line("/proc/loadavg");
	const char *threads = load ? strchr(load, '/') : NULL;

	return MIN_CAPACITY + (threads ? GROWTH * strtoul(threads + 1, NULL, 10) : 0);
}

static bool is_needed(const struct sf_plan *plan)
{
	sf_vec_for_each(event, &plan->events)
		if (event->follows)
			return true;
	return plan->options->traces.count && plan->host->pid_ns;
}

static int map_fd(const struct sf_follow *follow, const char *name)
{
	return bpf_map__fd(sf_bpf_map(&follow->bpf, name));
}

static int load(struct sf_follow *follow, const struct sf_follow_config *config,
		const struct sf_ids *wanted, struct sf_error *err)
{
	struct sf_bpf *bpf = &follow->bpf;
	u32 capacity = sf_follow_capacity();
	int ret = sf_bpf_open_follow(bpf, config, err);

	if (ret)
		return ret;
	bpf_map__set_max_entries(sf_bpf_map(bpf, "members"), capacity);
	bpf_map__set_max_entries(sf_bpf_map(bpf, "wanted"), wanted->count + 1);
	bpf_map__set_max_entries(sf_bpf_map(bpf, "local_ids"), config->pid_ns ? capacity : 1);
	ret = sf_bpf_load(bpf, NULL, err);
	sf_vec_for_each(id, wanted)
		if (!ret && bpf_map_update_elem(map_fd(follow, "wanted"), id, "", BPF_ANY))
			ret = sf_fail_errno(err, "cannot tell BPF to follow task %u", *id);
	return ret;
}

int sf_follow_open(struct sf_follow *follow, const struct sf_plan *plan,
		   const struct sf_target *target, struct sf_error *err)
{
	static const char *const hooks[] = { "sf_follow_free", "sf_follow_fork", "sf_follow_exec" };
	const struct sf_follow_config config = {
		.pid_ns = plan->host->pid_ns,
		.by_process = target->whole_processes,
		.inherit = plan->inherit,
		.from_exec = target->is_command,
	};
	char *pairs = NULL;
	size_t len = 0;
	int ret;

	if (!is_needed(plan))
		return 0;
	follow->pid_ns = config.pid_ns;
	ret = load(follow, &config, config.by_process ? &target->processes : &target->threads, err);
	for (size_t i = 0; !ret && i < ARRAY_SIZE(hooks); i++)
		ret = sf_bpf_attach(&follow->bpf, hooks[i], err);
	if (!ret)
		ret = sf_bpf_iterate(&follow->bpf, "sf_follow_start", &pairs, &len, err);
	if (ret)
		return ret;
	follow->members = map_fd(follow, "members");
	follow->pairs = (struct sf_id_pair *)pairs;
	follow->nr_pairs = len / sizeof(*follow->pairs);
	return 0;
}

void sf_follow_release(struct sf_follow *follow)
{
	sf_bpf_release(&follow->bpf);
	sf_map_release(&follow->local_ids, free);
	free(follow->pairs);
}

u32 sf_follow_global_id(const struct sf_follow *follow, u32 local)
{
	for (size_t i = 0; follow->pid_ns && i < follow->nr_pairs; i++)
		if (follow->pairs[i].local == local)
			return follow->pairs[i].global;
	return follow->pid_ns ? 0 : local;
}

u32 sf_follow_local_id(struct sf_follow *follow, u32 global)
{
	u32 *local;

	if (!follow->pid_ns)
		return global;
	local = sf_map_get(&follow->local_ids, global);
	if (!local) {
		local = sf_new(u32);
		bpf_map_lookup_elem(map_fd(follow, "local_ids"), &global, local);
		sf_map_add(&follow->local_ids, global, local);
	}
	return *local;
}

void sf_follow_forget_ids(struct sf_follow *follow)
{
	sf_map_release(&follow->local_ids, free);
}

u64 sf_follow_overflow(const struct sf_follow *follow)
{
	u32 first = 0;
	u64 count = 0;

	if (follow->bpf.object)
		bpf_map_lookup_elem(map_fd(follow, "overflow"), &first, &count);
	return count;
}
