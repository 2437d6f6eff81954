// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/probes.h"

#include "event/pmu.h"
#include "record/capture/follow.h"
#include "record/capture/objects.h"

/* An entry takes 1.3 KB of the kernel's memory. */
#define THREADS_PART 4

/* The programs of a span that are not on its probes. The first object alone has them. */
static const char *const hooks[] = { "sf_open_spans", "sf_exited", "sf_execed", "sf_signalled" };

struct loader {
	struct sf_sampler *sampler;
	int members;
	SF_VEC(struct sf_probe) loaded; /* one for each object */
};

static const char *program_of(const struct sf_probe *probe)
{
	return probe->type == SF_PROBE_TRACEPOINT ? "sf_hit_tracepoint" : "sf_hit";
}

static int load_first(struct loader *loader, const struct sf_probe *probe, struct sf_error *err)
{
	struct sf_sampler *sampler = loader->sampler;
	struct sf_bpf *bpf = &sampler->bpf;
	size_t count = ARRAY_SIZE(hooks) - !probe->config.may_unwind;
	int ret;

	if (sampler->plan->path == SF_PATH_PROBE)
		return sf_sampler_load(sampler, loader->members, err);
	bpf_map__set_max_entries(sf_bpf_map(bpf, "threads"), sf_follow_capacity() / THREADS_PART);
	bpf_map__set_max_entries(sf_bpf_map(bpf, "histograms"), sampler->whole->host->nr_cpus);
	for (size_t i = 0; i < count; i++)
		bpf_program__set_autoload(sf_bpf_program(bpf, hooks[i]), true);
	ret = sf_sampler_load(sampler, loader->members, err);
	for (size_t i = 1; !ret && i < count; i++)
		ret = sf_bpf_attach(bpf, hooks[i], err);
	return ret;
}

static int load_another(struct sf_sampler *sampler, struct sf_bpf *bpf, struct sf_error *err)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, bpf->object) if (!bpf_map__is_internal(map))
		bpf_map__reuse_fd(map, bpf_map__fd(sf_bpf_map(&sampler->bpf, bpf_map__name(map))));
	return sf_bpf_load(bpf, sampler->plan->code.count ? &sampler->plan->code : NULL, err);
}

/*
 * Before Linux 5.15 a program cannot tell which probe has called it. So each different probe gets
 * an object of its own, from which the verifier also removes all that it does not need.
 */
static int find_object(struct loader *loader, const struct sf_probe *probe, struct sf_bpf **bpf,
		       struct sf_error *err)
{
	struct sf_sampler *sampler = loader->sampler;
	struct sf_sample_config config = sampler->plan->config;
	struct bpf_program *program;
	size_t index = 0;
	int ret;

	while (index < loader->loaded.count && (loader->loaded.at[index].type != probe->type ||
						memcmp(&loader->loaded.at[index].config,
						       &probe->config, sizeof(probe->config)) != 0))
		index++;
	if (index > sampler->more_bpf.count)
		sf_vec_add(&sampler->more_bpf);
	*bpf = index ? &sampler->more_bpf.at[index - 1] : &sampler->bpf;
	if (index < loader->loaded.count)
		return 0;
	*sf_vec_add(&loader->loaded) = *probe;
	config.probe = probe->config;
	ret = sf_bpf_open_probe(*bpf, &config, err);
	if (ret)
		return ret;
	bpf_object__for_each_program(program, (*bpf)->object)
		bpf_program__set_autoload(program,
					  !strcmp(bpf_program__name(program), program_of(probe)));
	return index ? load_another(sampler, *bpf, err) : load_first(loader, probe, err);
}

static struct bpf_link *link_tracepoint(const struct bpf_program *program, u64 id)
{
	const struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .config = id };
	int fd = sf_perf_open(&attr, -1, 0, -1, 0);
	struct bpf_link *link = fd < 0 ? NULL : bpf_program__attach_perf_event(program, fd);

	if (fd < 0)
		errno = -fd;
	else if (!link)
		close(fd);
	return link;
}

static struct bpf_link *link_probe(const struct bpf_program *program, const struct sf_probe *probe,
				   int pid)
{
	LIBBPF_OPTS(bpf_uprobe_opts, opts, .ref_ctr_offset = probe->semaphore,
		    .retprobe = probe->config.on_return);
	char path[32];

	if (probe->type == SF_PROBE_TRACEPOINT)
		return link_tracepoint(program, probe->offset);
	if (probe->type == SF_PROBE_KERNEL)
		return bpf_program__attach_kprobe(program, false, probe->name);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", probe->fd);
	return bpf_program__attach_uprobe_opts(program, pid, path, probe->offset, &opts);
}

static int attach_for(struct sf_bpf *bpf, const struct sf_probe *probe, int pid,
		      struct sf_error *err)
{
	struct bpf_link *link = link_probe(sf_bpf_program(bpf, program_of(probe)), probe, pid);
	int error = errno;

	if (link)
		*sf_vec_add(&bpf->links) = link;
	if (link || error == ESRCH)
		return 0;
	return sf_fail(
		err, -error, "the kernel refuses a probe on %s: %s; %s", probe->name,
		strerror(error),
		error == EACCES || error == EPERM ? "use sudo" :
		error == EADDRNOTAVAIL ? "several functions have that name, so choose another" :
					 "choose another place, such as a caller");
}

static int attach(struct loader *loader, const struct sf_probe *probe, struct sf_error *err)
{
	const struct sf_sampler *sampler = loader->sampler;
	const char *pmu = probe->type == SF_PROBE_USER ? "uprobe" : "kprobe";
	struct sf_bpf *bpf;
	int ret;

	/* Without the PMU, libbpf would leave entries in tracefs that outlive a kill. */
	if (probe->type != SF_PROBE_TRACEPOINT && sf_pmu_type(pmu) < 0)
		return sf_fail(
			err, -EOPNOTSUPP,
			"%s needs a kernel that has %ss, and this one has none; use a tracepoint",
			sampler->plan->spec->name, pmu);
	ret = find_object(loader, probe, &bpf, err);
	if (ret || probe->type != SF_PROBE_USER ||
	    sf_plan_probes_everywhere(sampler->whole, sampler->plan))
		return ret ?: attach_for(bpf, probe, -1, err);
	sf_vec_for_each(pid, &sampler->target->processes)
		ret = ret ?: attach_for(bpf, probe, (int)*pid, err);
	return ret;
}

static int attach_edges(struct loader *loader, bool starts, struct sf_error *err)
{
	const struct sf_event_plan *plan = loader->sampler->plan;
	int ret = 0;

	sf_vec_for_each(probe, &plan->probes->all)
		if (!ret && probe->config.starts == starts)
			ret = attach(loader, probe, err);
	return ret;
}

static int attach_around_call(struct loader *loader, struct sf_error *err)
{
	struct sf_probe start = { 0 }, end;
	struct sf_fetch retval = { 0 };

	sf_vec_for_each(probe, &loader->sampler->plan->probes->all) {
		start = probe->config.starts ? *probe : start;
		retval = probe->config.ends ? probe->config.retval : retval;
	}
	start.config.ends = false;
	end = start;
	end.config = (struct sf_probe_config){
		.retval = retval, .ends = true, .in_user = true, .of_call = true, .on_return = true
	};
	return attach(loader, &start, err) ?: attach(loader, &end, err);
}

int sf_probes_attach(struct sf_sampler *sampler, int members_fd, struct sf_error *err)
{
	const struct sf_event_plan *plan = sampler->plan;
	struct loader loader = { sampler, members_fd };
	int ret;

	if (plan->cgroup && !plan->cgroup->unified)
		return sf_fail(
			err, -EOPNOTSUPP,
			"%s with -G needs cgroup version 2, and perf_event is mounted as version 1; use -p",
			plan->spec->name);
	if (plan->by_return)
		ret = attach_around_call(&loader, err);
	else
		ret = attach_edges(&loader, true, err) ?: attach_edges(&loader, false, err);
	free(loader.loaded.at);
	return ret;
}
