// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/ftrace.h"

#include <fcntl.h>
#include <kbuffer.h>

#include "base/cursor.h"
#include "base/file.h"
#include "record/capture/drops.h"
#include "record/capture/instance.h"

#define WAKEUP_PERCENT "25"
/* Every ftrace record starts with a 16-bit type, two bytes of flags, and the thread's id. */
#define COMMON_PID 4

struct cpu {
	int number;
	int fd;
	struct sf_stream *stream;
	u64 lost;
};

struct sf_ftrace {
	const struct sf_plan *plan;
	const struct sf_target *target;
	struct sf_follow *follow;
	struct sf_instance instance;
	SF_VEC(struct cpu) cpus;
	struct sf_map events;		   /* by tracepoint id */
	const struct sf_event *loss_event; /* lost records are counted for this one */
	struct kbuffer *parser;
	u8 *page;
	size_t page_size;
};

static int set_up_event(struct sf_ftrace *ftrace, struct sf_event *event, struct sf_error *err)
{
	struct tracefs_instance *handle = ftrace->instance.handle;
	struct tep_event *tracepoint = event->tracepoint;
	sf_cleanup(free) char *directory =
		sf_format("events/%s/%s", tracepoint->system, tracepoint->name);
	sf_cleanup(free) char *enable = sf_format("%s/enable", directory);

	if (sf_map_get(&ftrace->events, tracepoint->id))
		return sf_fail_usage(err, "--trace names %s twice; name it once", event->name);
	sf_map_add(&ftrace->events, tracepoint->id, event);
	if (event->filter && *event->filter &&
	    tracefs_event_filter_apply(handle, tracepoint, event->filter) < 0) {
		sf_cleanup(free) char *reason = tracefs_event_file_read(
			handle, tracepoint->system, tracepoint->name, "filter", NULL);

		return sf_fail_usage(
			err,
			"ftrace refuses the --trace-filter of %s; its fields are in %s/%s/format\n%s",
			event->name, tracefs_tracing_dir(), directory, reason ?: "");
	}
	/* The events of the system "ftrace" describe tracers' records, and cannot be enabled. */
	if (!strcmp(tracepoint->system, "ftrace"))
		return 0;
	/* tracefs_event_enable() takes regular expressions, and lists every system on each call. */
	return sf_instance_write(&ftrace->instance, enable, "1", err);
}

static void add_cgroup_threads(void *context, const char *directory, u64 id)
{
	sf_cleanup(free) char *list =
		sf_read_line("%s/cgroup.threads", directory) ?: sf_read_line("%s/tasks", directory);
	struct sf_ids *threads = context;

	for (char *at = list; at && *at; at += strspn(at, "\n"))
		*sf_vec_add(threads) = strtoul(at, &at, 10);
}

static void list_ids(const struct sf_ftrace *ftrace, const struct sf_ids *threads,
		     struct sf_out *list)
{
	sf_vec_for_each(tid, threads) {
		u32 global = sf_follow_global_id(ftrace->follow, *tid);

		if (global)
			sf_out_printf(list, "%u ", global);
	}
}

static int choose_tasks(struct sf_ftrace *ftrace, struct sf_error *err)
{
	sf_cleanup(sf_ids_release) struct sf_ids in_cgroups = { 0 };
	const struct sf_plan *plan = ftrace->plan;
	sf_cleanup(free) char *ids = NULL;
	struct sf_out list;

	if (sf_record_options_cpu_wide(plan->options) && !plan->options->cgroups)
		return 0;
	sf_vec_for_each(event, &plan->events)
		if (event->cgroup)
			sf_cgroup_walk(event->cgroup->directory, add_cgroup_threads, &in_cgroups);
	sf_out_init(&list, SF_OUT_MEMORY);
	list_ids(ftrace, &ftrace->target->threads, &list);
	list_ids(ftrace, &in_cgroups, &list);
	ids = sf_out_take(&list);
	/* To ftrace, an empty list means every task. */
	if (!*ids)
		return sf_fail(
			err, -ESRCH,
			"--trace follows the tasks that the target has at the start, and it has none; start them first, or use -a");
	return sf_instance_set_option(&ftrace->instance, TRACEFS_OPTION_EVENT_FORK, plan->inherit, err) ?:
		       sf_instance_write(&ftrace->instance, "set_event_pid", ids, err);
}

static int set_up_buffers(struct sf_ftrace *ftrace, struct sf_error *err)
{
	const struct sf_record_options *options = ftrace->plan->options;
	const struct sf_instance *instance = &ftrace->instance;
	sf_cleanup(free) char *cpus = sf_cpus_format(&ftrace->plan->cpus);
	u64 kilobytes = ftrace->plan->rings.ftrace / 1024;
	int ret;

	if (options->cpus && tracefs_instance_set_affinity(instance->handle, cpus))
		return sf_fail_errno(err, "cannot limit ftrace to the CPUs %s", cpus);
	ret = sf_instance_write(instance, "trace_clock", ftrace->plan->session.origin.clock, err);
	if (ret)
		return ret;
	if (tracefs_instance_set_buffer_size(instance->handle, kilobytes, -1))
		return sf_fail_errno(err, "cannot write '%llu' to ftrace's buffer_size_kb",
				     kilobytes);
	return sf_instance_write(instance, "buffer_percent", WAKEUP_PERCENT, err) ?:
		       sf_instance_set_option(instance, TRACEFS_OPTION_OVERWRITE, false, err);
}

static int open_cpus(struct sf_ftrace *ftrace, struct sf_backlog *backlog, struct sf_error *err)
{
	long long kilobytes;

	/* tracefs_cpu_open() hides the descriptor, which the main loop has to poll(). */
	sf_cpus_for_each(number, &ftrace->plan->cpus) {
		sf_cleanup(free) char *file = sf_format("per_cpu/cpu%d/trace_pipe_raw", number);
		int fd = tracefs_instance_file_open(ftrace->instance.handle, file,
						    O_RDONLY | O_NONBLOCK | O_CLOEXEC);

		if (fd < 0)
			return sf_fail_errno(err, "cannot open ftrace's %s", file);
		*sf_vec_add(&ftrace->cpus) = (struct cpu){
			number,
			fd,
			sf_backlog_add_stream(backlog, SF_SOURCE_FTRACE, number),
		};
	}
	if (tracefs_instance_file_read_number(ftrace->instance.handle, "buffer_subbuf_size_kb",
					      &kilobytes))
		kilobytes = sysconf(_SC_PAGESIZE) / 1024;
	ftrace->page_size = kilobytes * 1024;
	ftrace->page = sf_alloc(1, ftrace->page_size);
	ftrace->parser = kbuffer_alloc(
		ftrace->plan->session.origin.long_size == 4 ? KBUFFER_LSIZE_4 : KBUFFER_LSIZE_8,
		KBUFFER_ENDIAN_SAME_AS_HOST);
	return ftrace->parser ? 0 : sf_fail(err, -ENOMEM, "out of memory");
}

int sf_ftrace_open(struct sf_ftrace **result, const struct sf_plan *plan,
		   const struct sf_target *target, struct sf_follow *follow,
		   struct sf_backlog *backlog, struct sf_error *err)
{
	struct sf_ftrace *ftrace = *result = sf_new(struct sf_ftrace);
	int ret;

	*ftrace = (struct sf_ftrace){ .plan = plan, .target = target, .follow = follow };
	ret = sf_instance_create(&ftrace->instance, err) ?:
		      set_up_buffers(ftrace, err)	 ?:
							   choose_tasks(ftrace, err);
	/* ftrace's loss names no event. It goes to the last: the only one, or one for them all. */
	sf_vec_for_each(event, &plan->session.events) {
		if (!ret && (*event)->kind == SF_KIND_TRACE)
			ret = set_up_event(ftrace, *event, err);
		ftrace->loss_event = *event;
	}
	return ret ?: open_cpus(ftrace, backlog, err);
}

void sf_ftrace_free(struct sf_ftrace *ftrace)
{
	if (!ftrace)
		return;
	sf_vec_for_each(cpu, &ftrace->cpus)
		close(cpu->fd);
	sf_instance_release(&ftrace->instance);
	sf_map_release(&ftrace->events, NULL);
	if (ftrace->parser)
		kbuffer_free(ftrace->parser);
	free(ftrace->cpus.at);
	free(ftrace->page);
	free(ftrace);
}

int sf_ftrace_enable(struct sf_ftrace *ftrace, struct sf_error *err)
{
	if (tracefs_trace_on(ftrace->instance.handle))
		return sf_fail_errno(err, "cannot write '1' to ftrace's tracing_on");
	return 0;
}

void sf_ftrace_disable(struct sf_ftrace *ftrace)
{
	tracefs_trace_off(ftrace->instance.handle);
}

int sf_ftrace_fd(const struct sf_ftrace *ftrace, size_t index)
{
	return index < ftrace->cpus.count ? ftrace->cpus.at[index].fd : -1;
}

static u32 translate_id(struct sf_ftrace *ftrace, u8 *record, size_t size, size_t offset)
{
	s32 id = 0;

	if (offset + sizeof(id) > size)
		return 0;
	memcpy(&id, record + offset, sizeof(id));
	if (id > 0)
		id = (s32)sf_follow_local_id(ftrace->follow, id);
	memcpy(record + offset, &id, sizeof(id));
	return id;
}

static void take_record(struct sf_ftrace *ftrace, struct cpu *cpu, u8 *record, u64 size, u64 time)
{
	struct sf_cursor cur = sf_cursor_over(record, size, 0, false);
	const struct sf_event *event = sf_map_get(&ftrace->events, sf_cursor_u16(&cur));
	struct sf_note note = { { SF_NOTE_FTRACE }, .cpu = cpu->number, .time = time };

	if (!event)
		return;
	note.event = event->index;
	note.tid = translate_id(ftrace, record, size, COMMON_PID);
	for (const struct tep_format_field *field = event->tracepoint->format.fields;
	     field && ftrace->follow->pid_ns; field = field->next)
		if (!strcmp(field->type, "pid_t"))
			translate_id(ftrace, record, size, field->offset);
	sf_stream_note(cpu->stream, note, &size, sizeof(size), record,
		       sf_min(size, SF_MAX_RECORD - sizeof(note) - sizeof(size)));
}

static void drain_cpu(struct sf_ftrace *ftrace, struct cpu *cpu)
{
	/* The loop is bounded, because read() itself may be traced and refill the buffer. */
	for (u64 pages = ftrace->plan->rings.ftrace / ftrace->page_size + 8; pages; pages--) {
		unsigned long long time;

		if (read(cpu->fd, ftrace->page, ftrace->page_size) <= 0)
			return;
		kbuffer_load_subbuffer(ftrace->parser, ftrace->page);
		for (void *record = kbuffer_read_event(ftrace->parser, &time); record;
		     record = kbuffer_next_event(ftrace->parser, &time))
			take_record(ftrace, cpu, record, kbuffer_event_size(ftrace->parser), time);
	}
}

void sf_ftrace_drain(struct sf_ftrace *ftrace)
{
	sf_follow_forget_ids(ftrace->follow);
	sf_vec_for_each(cpu, &ftrace->cpus)
		drain_cpu(ftrace, cpu);
}

static u64 read_lost(const struct sf_ftrace *ftrace, int number)
{
	static const char *const labels[] = { "\noverrun:", "\ncommit overrun:",
					      "\ndropped events:" };
	sf_cleanup(free) char *file = sf_format("per_cpu/cpu%d/stats", number);
	sf_cleanup(free) char *stats =
		tracefs_instance_file_read(ftrace->instance.handle, file, NULL);
	u64 lost = 0;

	for (size_t i = 0; stats && i < ARRAY_SIZE(labels); i++) {
		const char *line = strstr(stats, labels[i]);

		lost += line ? strtoull(line + strlen(labels[i]), NULL, 10) : 0;
	}
	return lost;
}

void sf_ftrace_account(struct sf_ftrace *ftrace, struct sf_stream *counts, u64 time)
{
	sf_vec_for_each(cpu, &ftrace->cpus) {
		struct sf_note note = {
			{ SF_NOTE_COUNTS }, ftrace->loss_event->index, cpu->number, .time = time
		};
		u64 lost = read_lost(ftrace, cpu->number);
		struct sf_drops change = { .lost = lost - cpu->lost };

		if (lost <= cpu->lost)
			continue;
		cpu->lost = lost;
		sf_stream_note(counts, note, &change, sizeof(change), NULL, 0);
	}
}
