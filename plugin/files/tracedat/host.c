// SPDX-License-Identifier: LGPL-2.1
#include "files/tracedat/host.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <trace-cmd.h>

#include "base/cpus.h"
#include "base/out.h"

/* The child is taken to be in an endless loop if so many records take so much of a CPU's time. */
#define WATCHED_RECORDS 4096
#define WATCHED_SECONDS 10

/* What the child sends for a record. The name of its instance, its data and its text follow. */
struct message {
	u64 time;
	s64 missed; /* negative if the kernel did not say how many */
	u32 cpu;
	u32 name_size; /* with the zero */
	u32 size;
	u32 text_size;
};

/* Offsets of records. */
struct cpu {
	u64 last;   /* the latest that was sent, or 0 */
	u64 resume; /* those before it are in the text of an earlier one */
};

struct buffer {
	const char *name;
	SF_VEC(struct cpu) cpus;
};

struct child {
	struct sf_out out;
	bool with_text;
	bool restart; /* the iterator still points at a record that a handler has freed */
	struct trace_seq text;
	u64 records;
	SF_VEC(struct tracecmd_input *) handles;
};

/* It is the child's alone, and a signal handler needs it. */
static struct child child;

static void leave(int signal_number)
{
	/* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it only calls write(). */
	sf_out_flush(&child.out);
	_exit(signal_number != 0);
}

static void restart_watchdog(void)
{
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_sec = WATCHED_SECONDS }, NULL);
}

/* Puts a CPU's cursor after its last record again, and returns the offset at which it was. */
static u64 step_back(struct tracecmd_input *handle, struct buffer *buffer, size_t cpu)
{
	struct tep_record *next = tracecmd_read_data(handle, (int)cpu);
	u64 offset = next ? next->offset : UINT64_MAX;

	tracecmd_free_record(next);
	tracecmd_free_record(tracecmd_read_at(handle, buffer->cpus.at[cpu].last, NULL));
	return offset;
}

/*
 * To print a leaf call on one line, the handler of funcgraph_entry consumes the funcgraph_exit.
 * This puts that record back. In libtracecmd 1.3 it is on another CPU if the task has moved.
 */
static void restore_exit(struct tracecmd_input *handle, struct buffer *buffer, size_t own)
{
	struct cpu *cpus = buffer->cpus.at;

	child.restart = true;
	cpus[own].resume = step_back(handle, buffer, own);
	if (step_back(handle, buffer, own) != cpus[own].resume)
		return;
	for (size_t cpu = 0; cpu < buffer->cpus.count; cpu++)
		if (cpus[cpu].last)
			cpus[cpu].resume = step_back(handle, buffer, cpu);
}

static void print(struct tracecmd_input *handle, struct tep_record *record, struct buffer *buffer)
{
	struct tep_handle *tep = tracecmd_get_tep(handle);
	const struct tep_event *event = tep_find_event_by_record(tep, record);
	struct cpu *cpu;

	while (buffer->cpus.count <= (size_t)record->cpu)
		sf_vec_add(&buffer->cpus);
	cpu = &buffer->cpus.at[record->cpu];
	cpu->last = record->offset;
	if (!event || record->offset < cpu->resume)
		return;
	tep_print_event(tep, &child.text, record, "%s", TEP_PRINT_INFO);
	if (child.text.len && child.text.buffer[child.text.len - 1] == '\n')
		child.text.len--;
	if ((!strcmp(event->name, "funcgraph_entry") ||
	     !strcmp(event->name, "fgraph_retaddr_entry")) &&
	    !memchr(child.text.buffer, '{', child.text.len))
		restore_exit(handle, buffer, record->cpu);
}

static int send_record(struct tracecmd_input *handle, struct tep_record *record, int cpu,
		       void *context)
{
	struct buffer *buffer = tracecmd_get_private(handle);
	struct message message = { record->ts, record->missed_events, record->cpu,
				   strlen(buffer->name) + 1, record->size };

	if (++child.records % WATCHED_RECORDS == 0)
		restart_watchdog();
	trace_seq_reset(&child.text);
	if (child.with_text)
		print(handle, record, buffer);
	message.text_size = child.text.len;
	sf_out_bytes(&child.out, &message, sizeof(message));
	sf_out_bytes(&child.out, buffer->name, message.name_size);
	sf_out_bytes(&child.out, record->data, message.size);
	sf_out_bytes(&child.out, child.text.buffer, message.text_size);
	return child.restart ? -1 : child.out.error;
}

static void add_buffer(struct tracecmd_input *handle, const char *name)
{
	struct buffer *buffer = sf_new(struct buffer);

	if (!handle || !name)
		_exit(1);
	buffer->name = name;
	tracecmd_set_private(handle, buffer);
	*sf_vec_add(&child.handles) = handle;
}

static void run_child(int input, int output, bool with_text)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGVTALRM };
	int nowhere = open("/dev/null", O_WRONLY);
	struct tracecmd_input *top;
	int ret;

	/* The libraries print their complaints, and a file's bytes with them. */
	dup2(nowhere, STDOUT_FILENO);
	dup2(nowhere, STDERR_FILENO);
	sf_out_init(&child.out, output);
	trace_seq_init(&child.text);
	child.with_text = with_text;
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		signal(faults[i], leave);
	restart_watchdog();
	top = tracecmd_open_fd(input, with_text ? 0 : TRACECMD_FL_LOAD_NO_PLUGINS);
	add_buffer(top, "");
	for (int i = 0; i < tracecmd_buffer_instances(top); i++)
		add_buffer(tracecmd_buffer_instance_handle(top, i),
			   tracecmd_buffer_instance_name(top, i));
	do {
		child.restart = false;
		ret = tracecmd_iterate_events_multi(child.handles.at, (int)child.handles.count,
						    send_record, NULL);
	} while (child.restart && !child.out.error);
	leave(ret);
}

/* Fills @item, whose bytes go to @bytes. False at the end of the messages. */
static bool receive(FILE *from, struct sf_out *bytes, struct sf_dat_item *item)
{
	struct message message;
	char *name;
	u64 size;

	if (!fread_unlocked(&message, sizeof(message), 1, from))
		return false;
	size = (u64)message.name_size + message.size + message.text_size;
	if (size > SF_DAT_CHUNK_MAX || !message.name_size || message.cpu >= SF_MAX_CPUS)
		return false;
	name = sf_out_reserve(bytes, size);
	if (!fread_unlocked(name, size, 1, from))
		return false;
	name[message.name_size - 1] = '\0';
	*item = (struct sf_dat_item){
		.data = (u8 *)name + message.name_size,
		.size = message.size,
		.cpu = message.cpu,
		.stamp = message.time,
		.missed = message.missed,
		.missed_count = sf_max(message.missed, 0),
		.instance = name,
		.text = name + message.name_size + message.size,
		.text_size = message.text_size,
	};
	return true;
}

static int take_messages(int fd, sf_dat_visit_fn *visit, void *context, u64 *count,
			 struct sf_error *err)
{
	sf_cleanup(fclose) FILE *from = fdopen(fd, "r");
	struct sf_out bytes = { .fd = SF_OUT_MEMORY };
	struct sf_dat_item item;
	int ret = from ? 0 : sf_fail_errno(err, "cannot read from libtracecmd");

	for (; !ret && receive(from, &bytes, &item); ++*count)
		ret = visit(context, &item, err);
	sf_out_release(&bytes);
	return ret;
}

int sf_dat_host_read(const struct sf_dat_file *file, bool with_text, sf_dat_visit_fn *visit,
		     void *context, struct sf_error *err)
{
	int ends[2], status = 0, ret;
	u64 count = 0;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return sf_fail_errno(err, "cannot make a pipe");
	pid = fork();
	if (!pid) {
		close(ends[0]);
		run_child(file->fd, ends[1], with_text);
	}
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return sf_fail_errno(err, "cannot start a process to read it");
	}
	ret = take_messages(ends[0], visit, context, &count, err);
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	if (ret || !status)
		return ret;
	if (!count)
		return sf_fail(err, -EPROTONOSUPPORT, "libtracecmd cannot read it");
	return sf_fail(err, -EBADMSG, "libtracecmd or a plugin failed on record %llu", count + 1);
}
