// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/offcpu.h"

#include <bpf/btf.h>
#include <sys/uio.h>

#include "host/kallsyms.h"
#include "record/capture/follow.h"
#include "record/capture/objects.h"

#define LIVE_THREAD_STACK (60 * 1024UL)
#define STACK_STEP	  4096UL
/* The tracepoint's own argument, then preempt, prev, next and prev_state. */
#define PARAMS_WITH_PREV_STATE 5

/* A late hook is a place that a task passes just after it is switched in. Cheapest first. */
struct late_hook {
	const char *program;
	const char *name;
	const char *btf_type; /* which must exist, of the kind below; NULL for a kprobe */
	u32 btf_kind;
	bool needs_task_event;
};

static const struct late_hook late_hooks[] = {
	{ "sf_late_tp", "sched_exit_tp", "btf_trace_sched_exit_tp", BTF_KIND_TYPEDEF },
	{ "sf_late_fentry", "finish_task_switch", "finish_task_switch", BTF_KIND_FUNC },
	/* The kernel calls this one only while some task has a perf event. */
	{ "sf_late_fentry", "__perf_event_task_sched_in", "__perf_event_task_sched_in",
	  BTF_KIND_FUNC, true },
	{ "sf_late_kprobe", "finish_task_switch.isra.0" },
	{ "sf_late_kprobe", "finish_task_switch" },
};

static bool may_exist(const struct late_hook *hook)
{
	if (hook->btf_type)
		return sf_host_type(hook->btf_type, hook->btf_kind);
	return !access("/sys/bus/event_source/devices/kprobe", F_OK);
}

const char *sf_offcpu_late_hook(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(late_hooks); i++)
		if (may_exist(&late_hooks[i]))
			return late_hooks[i].name;
	return NULL;
}

/* On x86 the list starts with the per-CPU variables, whose addresses are their offsets. */
static s64 per_cpu_offset_in_kallsyms(const char *name)
{
	sf_cleanup(fclose) FILE *list = fopen(SF_PROC_KALLSYMS, "re");
	char text[SF_KSYM_LINE_SIZE];
	struct sf_ksym symbol;

	while (sf_ksym_read(list, text, &symbol) && symbol.addr <= UINT32_MAX)
		if (sf_ksym_is(&symbol, name))
			return symbol.addr ? (s64)symbol.addr : -1;
	return -1;
}

/* The offset of the per-CPU variable @name, or -1. */
static s64 per_cpu_offset(const char *name)
{
	const struct btf_type *section = sf_host_type(".data..percpu", BTF_KIND_DATASEC);
	const struct btf *btf = sf_host_btf();

	/* The BTF of Debian's 5.10 has none of them. */
	if (!section)
		return per_cpu_offset_in_kallsyms(name);
	for (int i = 0; i < btf_vlen(section); i++) {
		const struct btf_var_secinfo *info = &btf_var_secinfos(section)[i];

		if (!strcmp(btf__name_by_offset(btf, btf__type_by_id(btf, info->type)->name_off),
			    name))
			return info->offset;
	}
	return -1;
}

/*
 * The distance from runqueues to __preempt_count, or 0. Some x86 kernels keep the count in
 * pcpu_hot, after current_task.
 */
static s64 preempt_count_from_run_queue(void)
{
	s64 queue = per_cpu_offset("runqueues"), count = per_cpu_offset("__preempt_count");
	s64 hot = per_cpu_offset("pcpu_hot");

	if (count < 0 && hot >= 0)
		count = hot + (s64)sizeof(u64);
	return queue < 0 || count < 0 ? 0 : count - queue;
}

/*
 * SOFTIRQ_OFFSET, HARDIRQ_MASK and NMI_MASK in preempt_count. The last two lie higher on kernels
 * that have local_interrupt_disable_state.
 */
static u32 interrupt_mask(void)
{
	return per_cpu_offset("local_interrupt_disable_state") < 0 ? 0x00ff0100 : 0x7f000100;
}

static int prepare(struct sf_sampler *sampler, const struct sf_offcpu_config *config,
		   const struct late_hook *hook, struct sf_error *err)
{
	u32 size = sizeof(struct sf_thread_state) +
		   (config->waker_stack ? sizeof(struct sf_bpf_stack) : 0);
	struct sf_bpf *bpf = &sampler->bpf;
	int ret = sf_bpf_open_offcpu(bpf, config, err);

	if (ret)
		return ret;
	bpf_map__set_max_entries(sf_bpf_map(bpf, "threads"), sf_follow_capacity());
	bpf_map__set_value_size(sf_bpf_map(bpf, "threads"), size);
	bpf_map__set_value_size(sf_bpf_map(bpf, "blank"), size);
	if (config->copies_waker)
		bpf_map__set_max_entries(sf_bpf_map(bpf, "wakers"), sampler->whole->host->nr_cpus);
	for (size_t i = 0; i < ARRAY_SIZE(late_hooks); i++)
		bpf_program__set_autoload(sf_bpf_program(bpf, late_hooks[i].program),
					  !strcmp(late_hooks[i].program, hook->program));
	if (hook->btf_kind == BTF_KIND_FUNC)
		bpf_program__set_attach_target(sf_bpf_program(bpf, hook->program), 0, hook->name);
	return 0;
}

static int attach_late(struct sf_sampler *sampler, const struct late_hook *hook,
		       struct sf_error *err)
{
	const struct perf_event_attr dummy = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
	};

	if (hook->needs_task_event) {
		sampler->task_event = sf_perf_open(&dummy, 0, -1, -1, 0);
		if (sampler->task_event < 0)
			return sf_fail(err, sampler->task_event, "cannot open a dummy event: %s",
				       strerror(-sampler->task_event));
	}
	return sf_bpf_attach_to(&sampler->bpf, hook->program, hook->name, err);
}

int sf_offcpu_open(struct sf_sampler *sampler, int members_fd, struct sf_error *err)
{
	/* Attach sf_waking first: a wait with no wakeup counts as runnable throughout. */
	static const char *const hooks[] = { "sf_waking", "sf_switch", "sf_wakeup_new" };
	const struct sf_event_plan *plan = sampler->plan;
	struct sf_offcpu_config config = {
		.reads = plan->code.reads,
		.cgroup = plan->cgroup ? plan->cgroup->id : 0,
		.preempt_count = preempt_count_from_run_queue(),
		.interrupt_mask = interrupt_mask(),
		.pid_ns = sampler->whole->host->pid_ns,
		.user = sampler->whole->user,
		.follow = plan->follows,
		.has_prev_state = sf_host_nr_params("btf_trace_sched_switch", BTF_KIND_TYPEDEF) >=
				  PARAMS_WITH_PREV_STATE,
		.waker_stack = sampler->whole->options->waker_stack,
		.copies_waker = plan->copies_waker,
		.copy = plan->config.copy,
		.code = plan->config.code,
	};
	int ret;

	if (plan->cgroup && !plan->cgroup->unified)
		return sf_fail(
			err, -EOPNOTSUPP,
			"offcpu with -G needs cgroup version 2, and perf_event is mounted as version 1; use -p");
	ret = sf_fail(
		err, -EOPNOTSUPP,
		"offcpu needs a kernel with kprobes, BPF trampolines or the tracepoint sched_exit_tp");
	for (size_t i = 0; ret && i < ARRAY_SIZE(late_hooks); i++) {
		if (!may_exist(&late_hooks[i]))
			continue;
		sf_sampler_unload(sampler);
		ret = prepare(sampler, &config, &late_hooks[i], err)	?:
			      sf_sampler_load(sampler, members_fd, err) ?:
			      attach_late(sampler, &late_hooks[i], err);
	}
	for (size_t i = 0; !ret && i < ARRAY_SIZE(hooks); i++)
		ret = sf_bpf_attach(&sampler->bpf, hooks[i], err);
	return ret;
}

int sf_offcpu_begin(struct sf_sampler *sampler, struct sf_error *err)
{
	sf_cleanup(free) char *nothing = NULL;

	/* A command that has yet to exec has no waits of its own. */
	if (sampler->target->is_command && !sampler->whole->options->delay)
		return 0;
	return sf_bpf_iterate(&sampler->bpf, "sf_waits_begin", &nothing, NULL, err);
}

/* process_vm_readv() stops at the first iovec that fails, so each covers at most one page. */
static size_t read_stack(const struct sf_live_thread *live, u8 *bytes)
{
	struct iovec to = { bytes, LIVE_THREAD_STACK }, from[LIVE_THREAD_STACK / STACK_STEP];
	u64 at = live->sp;
	ssize_t got;

	for (size_t i = 0; i < ARRAY_SIZE(from); at += from[i++].iov_len)
		from[i] = (struct iovec){ (void *)(uintptr_t)at, STACK_STEP - at % STACK_STEP };
	got = process_vm_readv((pid_t)live->wait.task.tid, &to, 1, from, ARRAY_SIZE(from), 0);
	return got > 0 ? got : 0;
}

int sf_offcpu_live_threads(struct sf_sampler *sampler, struct sf_stream *stream, u64 time,
			   struct sf_error *err)
{
	u32 index = sampler->plan->event->index;
	sf_cleanup(free) u8 *stack = sf_alloc(1, LIVE_THREAD_STACK);
	sf_cleanup(free) char *data = NULL;
	size_t len = 0;
	int ret = sf_bpf_iterate(&sampler->bpf, "sf_waits_end", &data, &len, err);

	for (size_t i = 0; i < len / sizeof(struct sf_live_thread); i++) {
		struct sf_live_thread *live = (struct sf_live_thread *)data + i;
		struct sf_note note = { { SF_NOTE_LIVE_THREAD }, index, live->cpu };
		size_t stack_len = 0;

		live->time = sf_aux_time(sampler->whole, live->time);
		note.time = time ?: live->time;
		if (!sf_cpus_has(&sampler->whole->cpus, live->cpu))
			live->wait.state = 0;
		if (live->wait.state && live->ip && (sampler->plan->fields & SF_HAS_STACK))
			stack_len = read_stack(live, stack);
		sf_stream_note(stream, note, live, sizeof(*live), stack, stack_len);
	}
	return ret;
}
