// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/code-maps.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "record/capture/objects.h"

#define SLOTS_SIZE  (SF_SLOTS * sizeof(struct sf_code_slot))
#define RANGES_SIZE (SF_TABLES_RANGES * sizeof(struct sf_code_range))

/* The programs that see new mappings on one kind of kernel. The first set that attaches is used. */
struct hook_set {
	const char *programs[2];
	/* Their arguments are where they expect them if this function or typedef has so many. */
	const char *btf_name;
	u32 btf_kind;
	u32 nr_params;
};

static const struct hook_set hook_sets[] = {
	{ { "sf_mapped" }, "perf_event_mmap", BTF_KIND_FUNC, 1 },
	{ { "sf_mapped_old", "sf_protected_old" }, "mprotect_fixup", BTF_KIND_FUNC, 5 },
	/*
	 * Where it has a fourth, it prints a cgroup's path each time, which would slow the machine.
	 */
	{ { "sf_unlocked" }, "btf_trace_mmap_lock_released", BTF_KIND_TYPEDEF, 3 },
};

static void *create_map(int *fd, const char *name, u32 entries, u32 size)
{
	LIBBPF_OPTS(bpf_map_create_opts, opts, .map_flags = BPF_F_MMAPABLE);
	void *mapped;

	*fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, name, sizeof(u32), size, entries, &opts);
	if (*fd < 0)
		return NULL;
	mapped = mmap(NULL, (size_t)entries * size, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);
	if (mapped != MAP_FAILED)
		return mapped;
	close(*fd);
	return NULL;
}

/* With a NULL @set, only modules are watched. */
static int open_hooks(struct sf_code_maps *maps, const struct sf_plan *plan,
		      const struct hook_set *set, struct sf_error *err)
{
	const struct sf_mappings_config config = {
		.pid_ns = plan->host->pid_ns,
		.data = sf_plan_side_band(plan)->attr.mmap_data,
#ifdef __aarch64__
		.arm64 = true,
#endif
#if defined(__x86_64__) || defined(__aarch64__)
		.with_protection = { SYS_mmap, SYS_mprotect, SYS_pkey_mprotect },
		.brk = SYS_brk,
		.unrecorded = { SYS_munmap, SYS_mremap, SYS_madvise, SYS_clone, SYS_clone3 },
#endif
	};
	struct sf_bpf *bpf = &maps->hooks;
	int ret;

	sf_bpf_release(bpf);
	ret = sf_bpf_open_mappings(bpf, &config, err);
	if (ret)
		return ret;
	bpf_map__reuse_fd(sf_bpf_map(bpf, "code_slots"), maps->slots_fd);
	for (const struct hook_set *other = hook_sets; other < hook_sets + ARRAY_SIZE(hook_sets);
	     other++)
		for (size_t i = 0; i < ARRAY_SIZE(other->programs) && other->programs[i]; i++)
			bpf_program__set_autoload(sf_bpf_program(bpf, other->programs[i]),
						  other == set);
	ret = sf_bpf_load(bpf, NULL, err);
	for (size_t i = 0; !ret && set && i < ARRAY_SIZE(set->programs) && set->programs[i]; i++)
		ret = sf_bpf_attach(bpf, set->programs[i], err);
	if (!ret && set)
		ret = sf_bpf_attach(bpf, "sf_forked", err);
	if (!ret && !access("/proc/modules", F_OK))
		ret = sf_bpf_attach_to(bpf, "sf_module", "module_load", err) ?:
			      sf_bpf_attach_to(bpf, "sf_module", "module_free", err);
	return ret;
}

int sf_code_maps_open(struct sf_code_maps *maps, const struct sf_plan *plan, struct sf_error *err)
{
	int ret = 0;

	if (!sf_plan_has_code_tables(plan))
		return 0;
	maps->slots = create_map(&maps->slots_fd, "code_slots", SF_SLOTS, sizeof(*maps->slots));
	if (maps->slots)
		maps->ranges = create_map(&maps->ranges_fd, "code_ranges", 1, RANGES_SIZE);
	if (!maps->ranges)
		return sf_fail(
			err, -errno,
			"cannot make the BPF maps for a filter on code: %s; before Linux 5.11, raise ulimit -l",
			strerror(errno));
	for (size_t i = 0; !maps->sees_mappings && i < ARRAY_SIZE(hook_sets); i++)
		if (sf_host_nr_params(hook_sets[i].btf_name, hook_sets[i].btf_kind) ==
		    hook_sets[i].nr_params)
			maps->sees_mappings = !open_hooks(maps, plan, &hook_sets[i], err);
	if (!maps->sees_mappings) {
		sf_note("this kernel cannot tell BPF of new mappings, so samples in user code are filtered by sym, dso, stack and mapping in user space");
		ret = open_hooks(maps, plan, NULL, err);
	}
	maps->since = sf_now();
	return ret;
}

void sf_code_maps_release(struct sf_code_maps *maps)
{
	sf_bpf_release(&maps->hooks);
	if (maps->slots) {
		munmap(maps->slots, SLOTS_SIZE);
		close(maps->slots_fd);
	}
	if (maps->ranges) {
		munmap(maps->ranges, RANGES_SIZE);
		close(maps->ranges_fd);
	}
}

void sf_code_maps_share(const struct sf_code_maps *maps, const struct sf_bpf *bpf)
{
	bpf_map__reuse_fd(sf_bpf_map(bpf, "code_slots"), maps->slots_fd);
	bpf_map__reuse_fd(sf_bpf_map(bpf, "code_ranges"), maps->ranges_fd);
}
