// SPDX-License-Identifier: LGPL-2.1
/* Opening and closing a sampler. */
#include "record/capture/sampler.h"

#include <bpf/bpf.h>
#include <event-parse.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/search.h"

/* The reader wakes when this part of a ring is full, or this many bytes of it. */
#define WAKEUP_PART  4
#define WAKEUP_BYTES (512 * 1024UL)

void sf_sampler_init(struct sf_sampler *sampler, const struct sf_plan *whole,
		     const struct sf_event_plan *plan, const struct sf_target *target,
		     struct sf_backlog *backlog)
{
	*sampler = (struct sf_sampler){
		.whole = whole,
		.plan = plan,
		.target = target,
		.attr = plan->attr,
		.ring_bytes = plan->ring_bytes,
		.cgroup = -1,
		.task_event = -1,
	};
	sf_cpus_for_each(cpu, &whole->host->present) {
		if (!sf_plan_covers(whole, plan, cpu))
			continue;
		*sf_vec_add(&sampler->channels) = (struct sf_channel){
			.sampler = sampler,
			.cpu = cpu,
			.owner = -1,
			.stream = sf_plan_owns_ring(plan) ?
					  sf_backlog_add_stream(backlog, (int)plan->ring, cpu) :
					  NULL,
			.aux.stream = plan->spec == whole->aux.spec ?
					      sf_backlog_add_stream(backlog, SF_SOURCE_AUX, cpu) :
					      NULL,
		};
	}
	sf_vec_for_each(channel, &sampler->channels)
		channel->carrier = channel;
}

void sf_sampler_share_rings(struct sf_sampler *sampler, struct sf_sampler *owner)
{
	for (size_t i = 0; i < sampler->channels.count; i++) {
		struct sf_channel *channel = &sampler->channels.at[i];

		channel->carrier = &owner->channels.at[i];
		sf_map_add(&channel->carrier->members, sampler->plan->event->tracepoint->id,
			   channel);
	}
}

struct sf_channel *sf_sampler_channel(const struct sf_sampler *sampler, int cpu)
{
	size_t count = sampler ? sampler->channels.count : 0;
	size_t at = sf_search_first(i, count, sampler->channels.at[i].cpu >= cpu);

	return at < count && sampler->channels.at[at].cpu == cpu ? &sampler->channels.at[at] : NULL;
}

static size_t counters_size(const struct sf_sampler *sampler)
{
	return sampler->whole->host->nr_cpus * sizeof(*sampler->counters);
}

int sf_sampler_load(struct sf_sampler *sampler, int members_fd, struct sf_error *err)
{
	const struct sf_event_plan *plan = sampler->plan;
	struct bpf_map *counters = sf_bpf_map(&sampler->bpf, "cpu_counters");
	void *mapped;
	int ret;

	bpf_map__set_max_entries(counters, sampler->whole->host->nr_cpus);
	if (plan->follows)
		bpf_map__reuse_fd(sf_bpf_map(&sampler->bpf, "members"), members_fd);
	if (plan->copies_stack || plan->copies_waker || plan->config.code.by_stack)
		bpf_map__set_max_entries(
			sf_bpf_map(&sampler->bpf, "scratches"),
			sampler->whole->host->nr_cpus *
					(1 + (plan->copies_waker || plan->config.copy.shares)) +
				(plan->path == SF_PATH_PROBE ? SF_SPARE_SCRATCHES : 0));
	if (plan->fields & SF_HAS_SPAN || plan->path == SF_PATH_SPAN)
		bpf_map__reuse_fd(sf_bpf_map(&sampler->bpf, "span_slots"), sampler->span_slots);
	if (plan->code.code_bits)
		sf_code_maps_share(sampler->code_maps, &sampler->bpf);
	ret = sf_bpf_load(&sampler->bpf, plan->code.count ? &plan->code : NULL, err);
	if (ret)
		return ret;
	mapped = mmap(NULL, counters_size(sampler), PROT_READ | PROT_WRITE, MAP_SHARED,
		      bpf_map__fd(counters), 0);
	if (mapped == MAP_FAILED)
		return sf_fail_errno(err, "cannot map the counts of %s", plan->spec->name);
	sampler->counters = mapped;
	sf_cpus_for_each(cpu, &sampler->whole->cpus)
		sampler->counters[cpu].listed = 1;
	return 0;
}

void sf_sampler_unload(struct sf_sampler *sampler)
{
	if (sampler->counters)
		munmap(sf_take(sampler->counters), counters_size(sampler));
	sf_bpf_release(&sampler->bpf);
	while (sampler->more_bpf.count)
		sf_bpf_release(&sampler->more_bpf.at[--sampler->more_bpf.count]);
	close_on_exit(&sampler->task_event);
	sampler->task_event = -1;
}

static int explain(const struct sf_sampler *sampler, int code, int tid, struct sf_error *err)
{
	const struct sf_event_spec *spec = sampler->plan->spec;
	sf_cleanup(free) char *how = NULL;
	struct rlimit limit = { 0 };

	if (code == -EMFILE) {
		getrlimit(RLIMIT_NOFILE, &limit);
		return sf_fail(
			err, code,
			"out of file descriptors: each event needs one for each thread on each CPU, and the limit is %llu; raise it with ulimit -n, or use -a with --filter 'pid == PID'",
			(u64)limit.rlim_cur);
	}
	/* In version 2, cgroups have no perf_event state until some controller has been enabled. */
	if (code == -ENOENT && sampler->plan->cgroup && spec->attr.type == PERF_TYPE_SOFTWARE)
		return sf_fail(
			err, code,
			"the kernel does not sample by cgroup until a controller is enabled; write +pids to cgroup.subtree_control at the top of the hierarchy");
	if (code != -EACCES && code != -EPERM)
		return sf_event_open_error(spec, code, err);
	if (tid > 0 && !sampler->target->is_command && sf_proc_status(tid, "Uid") != (long)getuid())
		return sf_fail(err, code, "task %d belongs to another user; use sudo", tid);
	how = sf_host_how_to_perf(sampler->whole->host, -1);
	return sf_fail(err, code, "opening %s is not allowed: %s", spec->name, how);
}

/* Opens the event that owns the ring: a dummy, or the program's PERF_COUNT_SW_BPF_OUTPUT. */
static int open_owner(const struct sf_channel *channel)
{
	const struct sf_sampler *sampler = channel->sampler;
	const struct sf_event_plan *plan = sampler->plan;
	bool sends = sf_path_uses_bpf(plan->path);
	struct perf_event_attr attr = { .sample_type = SF_MESSAGE_TYPE };

	if (sends && plan->path != SF_PATH_PASS)
		attr = plan->layout;
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = sends ? PERF_COUNT_SW_BPF_OUTPUT : PERF_COUNT_SW_DUMMY;
	attr.freq = 0;
	attr.sample_period = 1;
	attr.disabled = !sends;
	attr.exclude_kernel = !sends;
	attr.use_clockid = sampler->attr.use_clockid;
	attr.clockid = sampler->attr.clockid;
	attr.watermark = 1;
	attr.wakeup_watermark = sf_min(sampler->ring_bytes / WAKEUP_PART, WAKEUP_BYTES);
	/* With pid 0 it outlives every thread of the target, and a CPU that goes offline. */
	return sf_perf_open(&attr, sends || plan->cpu_wide ? -1 : 0, channel->cpu, -1, 0);
}

/*
 * The kernel maps an AUX ring only through the descriptor that has mapped the data ring, and only
 * for an event that traces. The owner then joins that ring, and is still what the reader polls.
 */
static int mapper_of(const struct sf_channel *channel)
{
	sf_vec_for_each(fd, &channel->fds)
		if (channel->aux.stream && *fd >= 0)
			return *fd;
	return channel->owner;
}

static int open_ring(struct sf_channel *channel, struct sf_error *err)
{
	struct sf_sampler *sampler = channel->sampler;
	int ret, mapper;

	channel->owner = open_owner(channel);
	if (channel->owner < 0)
		return explain(sampler, channel->owner, 0, err);
	mapper = mapper_of(channel);
	ret = sf_ring_map(&channel->ring, mapper, sampler->ring_bytes);
	/* kernel.perf_event_mlock_kb is shared with this user's other recorders. */
	if (ret && !sampler->whole->options->ring_bytes &&
	    sampler->ring_bytes > sf_ring_least(sampler->plan)) {
		close(channel->owner);
		sampler->ring_bytes /= 2;
		return -EAGAIN;
	}
	if (ret)
		return sf_fail(
			err, ret,
			"cannot lock %zu KiB a CPU for %s: %s; use a smaller -m, or raise ulimit -l or kernel.perf_event_mlock_kb",
			sampler->ring_bytes / 1024, sampler->plan->spec->name, strerror(-ret));
	if (sampler->counters &&
	    bpf_map_update_elem(bpf_map__fd(sf_bpf_map(&sampler->bpf, "rings")), &channel->cpu,
				&channel->owner, BPF_ANY))
		return sf_fail_errno(err, "cannot give a ring to the program of %s",
				     sampler->plan->spec->name);
	if (mapper == channel->owner)
		return 0;
	if (ioctl(channel->owner, PERF_EVENT_IOC_SET_OUTPUT, mapper))
		return sf_fail_errno(err, "cannot watch the ring of %s", sampler->plan->spec->name);
	return sf_aux_ring_map(&channel->aux, sampler->whole, channel->ring.page, mapper, err);
}

static int connect_to_ring(const struct sf_channel *writer, const struct sf_channel *channel,
			   struct sf_error *err)
{
	int mapper = mapper_of(channel->carrier);

	sf_vec_for_each(fd, &writer->fds)
		if (*fd >= 0 && *fd != mapper && ioctl(*fd, PERF_EVENT_IOC_SET_OUTPUT, mapper))
			return sf_fail_errno(err, "cannot connect %s to its ring",
					     writer->sampler->plan->spec->name);
	return 0;
}

static int open_event(const struct sf_channel *channel, const struct perf_event_attr *attr, int tid,
		      int group)
{
	int cgroup = channel->sampler->cgroup;

	if (cgroup >= 0)
		return sf_perf_open(attr, cgroup, channel->cpu, group, PERF_FLAG_PID_CGROUP);
	return sf_perf_open(attr, tid, channel->cpu, group, 0);
}

/*
 * Some PMUs cannot count inside guests, and neither can any while a guest has been given the
 * hardware's own.
 */
static int open_for_host(const struct sf_channel *channel, int tid, int group)
{
	struct perf_event_attr *attr = &channel->sampler->attr;
	int fd = open_event(channel, attr, tid, group);

	if (fd != -EOPNOTSUPP || channel->sampler->plan->spec->class != SF_CLASS_HARDWARE ||
	    attr->exclude_guest || attr->exclude_host)
		return fd;
	attr->exclude_guest = 1;
	fd = open_event(channel, attr, tid, group);
	attr->exclude_guest = fd >= 0;
	return fd;
}

static int open_sampling_event(const struct sf_channel *channel, int tid, int group)
{
	const struct sf_event_spec *spec = channel->sampler->plan->spec;
	struct perf_event_attr *attr = &channel->sampler->attr;
	int fd = open_for_host(channel, tid, group);

	while ((fd == -EOPNOTSUPP || fd == -EINVAL) && spec->precise_max &&
	       attr->precise_ip > sf_event_least_precise(spec)) {
		attr->precise_ip--;
		fd = open_for_host(channel, tid, group);
	}
	return fd;
}

/*
 * A twin counts the same event without the filter. It joins the sampling event's group, so that
 * both start and stop at the same instant.
 */
static int open_twin(struct sf_channel *channel, int tid, int group, struct sf_error *err)
{
	struct perf_event_attr attr = channel->sampler->attr;
	int fd;

	attr.sample_period = attr.sample_type = 0;
	attr.disabled = attr.enable_on_exec = attr.pinned = attr.exclusive = 0;
	fd = open_event(channel, &attr, tid, group);
	if (fd >= 0)
		*sf_vec_add(&channel->twins) = fd;
	return fd >= 0 || fd == -ESRCH ? 0 : explain(channel->sampler, fd, tid, err);
}

static int attach_filter(const struct sf_sampler *sampler, int fd, struct sf_error *err)
{
	const struct sf_event_plan *plan = sampler->plan;
	const char *ranges = sampler->whole->options->address_filter.text;

	if (plan->path == SF_PATH_FTRACE &&
	    ioctl(fd, PERF_EVENT_IOC_SET_FILTER, plan->ftrace_filter))
		return sf_fail_errno(err, "the kernel refuses the filter '%s' on %s",
				     plan->ftrace_filter, plan->spec->name);
	if (plan->spec == sampler->whole->aux.spec && ranges &&
	    ioctl(fd, PERF_EVENT_IOC_SET_FILTER, ranges))
		return sf_fail_errno(err, "the kernel refuses the address filter '%s'", ranges);
	if (sampler->counters && ioctl(fd, PERF_EVENT_IOC_SET_BPF,
				       bpf_program__fd(sf_bpf_program(&sampler->bpf, "sf_sample"))))
		return sf_fail_errno(err, "cannot attach the filter to %s", plan->spec->name);
	return 0;
}

/*
 * The leader's descriptor for the same CPU and thread; -1 for no group, -ESRCH for a dead thread.
 */
static int group_of(const struct sf_channel *channel, size_t index)
{
	const struct sf_channel *leader =
		sf_sampler_channel(channel->sampler->leader, channel->cpu);

	if (!leader || index >= leader->fds.count)
		return -1;
	return leader->fds.at[index] < 0 ? -ESRCH : leader->fds.at[index];
}

static int open_for(struct sf_channel *channel, int tid, struct sf_error *err)
{
	const struct sf_sampler *sampler = channel->sampler;
	int group = group_of(channel, channel->fds.count);
	int fd = group == -ESRCH ? group : open_sampling_event(channel, tid, group), ret;

	*sf_vec_add(&channel->fds) = sf_max(fd, -1);
	if (fd < 0)
		return fd == -ESRCH ? 0 : explain(sampler, fd, tid, err);
	ret = attach_filter(sampler, fd, err);
	if (!ret && sampler->plan->path == SF_PATH_FTRACE)
		ret = open_twin(channel, tid, group >= 0 ? group : fd, err);
	return ret;
}

static int open_events(struct sf_channel *channel, struct sf_error *err)
{
	struct sf_sampler *sampler = channel->sampler;
	const struct sf_ids *threads = &sampler->target->threads;
	int ret = 0;

	if (sampler->plan->cgroup && sampler->cgroup < 0) {
		sampler->cgroup = open(sampler->plan->cgroup->directory, O_RDONLY | O_CLOEXEC);
		if (sampler->cgroup < 0)
			return sf_fail_errno(err, "cannot open %s",
					     sampler->plan->cgroup->directory);
	}
	if (sampler->plan->cpu_wide)
		return open_for(channel, -1, err);
	for (size_t i = 0; !ret && i < threads->count; i++)
		ret = open_for(channel, (int)threads->at[i], err);
	return ret;
}

static bool ring_dies_with_cpu(const struct sf_sampler *sampler)
{
	return sampler->plan->cpu_wide || sf_path_uses_bpf(sampler->plan->path);
}

int sf_channel_open(struct sf_channel *channel, struct sf_error *err)
{
	const struct sf_sampler *sampler = channel->sampler;
	const struct sf_event_plan *plan = sampler->plan;
	const struct sf_channel *leader = sf_sampler_channel(sampler->leader, channel->cpu);
	bool online = sf_cpu_generation(channel->cpu), fresh = !channel->fds.count;
	bool owns_ring = sf_plan_owns_ring(plan);
	int ret = 0;

	/* A task's event can be opened for an offline CPU, and then waits for it. */
	if (fresh && !sf_path_is_hooked(plan->path) && (online || !plan->cpu_wide))
		ret = open_events(channel, err);
	if (ret || plan->spec->counts_only || (!online && ring_dies_with_cpu(sampler)) ||
	    (owns_ring ? channel->ring.page != NULL : !fresh))
		return ret;
	do
		ret = owns_ring ? open_ring(channel, err) : 0;
	while (ret == -EAGAIN);
	ret = ret ?: connect_to_ring(channel, channel, err);
	/* A leader that takes no samples still has to tell when its group is throttled. */
	if (!ret && leader && leader->sampler->plan->spec->counts_only && !sampler->first)
		ret = connect_to_ring(leader, channel, err);
	sf_vec_for_each(fd, &channel->fds)
		if (!ret && *fd >= 0 && fresh && sampler->enabled)
			ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0);
	return ret;
}

static void close_events(struct sf_channel *channel)
{
	sf_vec_for_each(fd, &channel->twins)
		close(*fd);
	sf_vec_for_each(fd, &channel->fds)
		close_on_exit(fd);
	channel->twins.count = channel->fds.count = 0;
}

static void close_ring(struct sf_channel *channel)
{
	sf_aux_ring_unmap(&channel->aux);
	sf_ring_unmap(&channel->ring);
	close_on_exit(&channel->owner);
	channel->owner = -1;
}

void sf_channel_retire(struct sf_channel *channel)
{
	sf_channel_drain(channel);
	if (channel->sampler->plan->cpu_wide) {
		sf_channel_read_counts(channel);
		channel->retired = channel->readings;
		channel->retired.instances++;
		close_events(channel);
	}
	if (ring_dies_with_cpu(channel->sampler))
		close_ring(channel);
}

static void control(struct sf_sampler *sampler, unsigned long request)
{
	/* The members of a group follow their leader. */
	if (sampler->leader)
		return;
	sf_vec_for_each(channel, &sampler->channels)
		sf_vec_for_each(fd, &channel->fds)
			if (*fd >= 0)
				ioctl(*fd, request, 0);
}

void sf_sampler_set_start(struct sf_sampler *sampler, u64 start)
{
	for (u32 cpu = 0; sampler->counters && cpu < sampler->whole->host->nr_cpus; cpu++)
		sampler->counters[cpu].start = start;
}

void sf_sampler_enable(struct sf_sampler *sampler)
{
	sampler->enabled = true;
	if ((sampler->leader ?: sampler)->attr.enable_on_exec)
		return;
	control(sampler, PERF_EVENT_IOC_ENABLE);
	sf_vec_for_each(channel, &sampler->channels)
		channel->ran_before = sf_channel_tasks_time(channel);
}

void sf_sampler_disable(struct sf_sampler *sampler)
{
	sf_vec_for_each(channel, &sampler->channels)
		sf_channel_read_tasks_time(channel);
	sampler->enabled = false;
	control(sampler, PERF_EVENT_IOC_DISABLE);
}

void sf_sampler_release(struct sf_sampler *sampler)
{
	sf_vec_for_each(channel, &sampler->channels) {
		close_events(channel);
		close_ring(channel);
		sf_map_release(&channel->members, NULL);
		free(channel->fds.at);
		free(channel->twins.at);
		sf_copy_writer_release(&channel->copies);
	}
	free(sampler->channels.at);
	sf_sampler_unload(sampler);
	free(sampler->more_bpf.at);
	close_on_exit(&sampler->cgroup);
}
