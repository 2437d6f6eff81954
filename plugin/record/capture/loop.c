// SPDX-License-Identifier: LGPL-2.1
/* The recorder's main loop: waits for data, time and signals, and decides when to stop. */
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "base/screen.h"
#include "base/signals.h"
#include "record/capture/recorder.h"

/* How often everything is drained and counted. */
#define TICK (50 * NSEC_PER_MSEC)
/* The kernel can rule out new code only after two ticks, so for a while they then come sooner. */
#define SHORT_TICK  (5 * NSEC_PER_MSEC)
#define SHORT_TICKS 10
#define READER_NICE (-20)
#define WORKER_NICE (-10)
/* A recording that ends within both of these is left alone until it has. */
#define SHORT_TIME	(250 * NSEC_PER_MSEC)
#define SHORT_BYTES	(4 * 1024 * 1024ULL)
#define STATUS_DELAY	NSEC_PER_SEC
#define STATUS_INTERVAL (250 * NSEC_PER_MSEC)
/* One Ctrl-C can arrive twice: from the terminal, and from a parent that passes it on. */
#define ECHO_TIME (100 * NSEC_PER_MSEC)
/* So long a pipe has to find a reader, once a signal has asked us to end. */
#define READER_PATIENCE (2 * NSEC_PER_SEC)

/* The descriptors that come before those of the rings. */
enum {
	SIGNALS_INDEX,
	WORKER_INDEX,
	RINGS_INDEX
};

struct loop {
	struct sf_recorder *recorder;
	struct sf_consumer *consumer;
	const struct sf_record_options *options;
	SF_VEC(struct pollfd) fds;
	SF_VEC(struct sf_channel *) channels; /* by index in fds; NULL where it is no ring */
	int signals;
	int nice; /* as we were started */
	u64 began;
	u64 mapped;	    /* the watch's, at the last tick */
	u64 short_ticks;    /* how many are left */
	u64 next_status;    /* UINT64_MAX for none */
	u64 interrupted;    /* when a signal first asked us to end, or 0 */
	bool insisted;	    /* and another has since */
	bool from_terminal; /* so the command has had the signal too */
	bool wants_file;
};

static void watch_fd(struct loop *loop, int fd, struct sf_channel *channel)
{
	*sf_vec_add(&loop->fds) = (struct pollfd){ .fd = fd, .events = POLLIN };
	*sf_vec_add(&loop->channels) = channel;
}

static void list_fds(struct loop *loop)
{
	struct sf_recorder *recorder = loop->recorder;

	loop->fds.count = loop->channels.count = 0;
	watch_fd(loop, loop->signals, NULL);
	watch_fd(loop, loop->consumer->wake, NULL);
	for (size_t i = recorder->nr_samplers; i--;)
		sf_vec_for_each(channel, &recorder->samplers[i].channels)
			watch_fd(loop, channel->ring.page ? channel->owner : -1, channel);
	for (size_t i = 0; recorder->ftrace && sf_ftrace_fd(recorder->ftrace, i) >= 0; i++)
		watch_fd(loop, sf_ftrace_fd(recorder->ftrace, i), NULL);
}

static int open_fds(struct loop *loop, struct sf_error *err)
{
	sigset_t set;

	sf_stop_signals(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGUSR2);
	sigprocmask(SIG_BLOCK, &set, NULL);
	loop->signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	loop->consumer->wake = eventfd(0, EFD_CLOEXEC);
	return loop->signals < 0 || loop->consumer->wake < 0 ?
		       sf_fail_errno(err, "cannot wait for signals") :
		       0;
}

static void read_signals(struct loop *loop)
{
	struct signalfd_siginfo info;

	while (read(loop->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGUSR2) {
			loop->wants_file = true;
		} else if (info.ssi_signo != SIGCHLD && loop->interrupted) {
			loop->insisted |= sf_now() > loop->interrupted + ECHO_TIME;
		} else if (info.ssi_signo != SIGCHLD) {
			loop->interrupted = sf_now();
			loop->from_terminal = info.ssi_code == SI_KERNEL;
		}
	}
}

static void wait_and_drain(struct loop *loop, u64 until)
{
	u64 now = sf_now();
	int timeout = until > now ? (int)((until - now) / NSEC_PER_MSEC) + 1 : 0;
	size_t count = sf_recorder_check_backlog(loop->recorder) ? RINGS_INDEX : loop->fds.count;
	bool ftrace = false;

	if (poll(loop->fds.at, count, timeout) <= 0)
		return;
	if (loop->fds.at[SIGNALS_INDEX].revents)
		read_signals(loop);
	for (size_t i = RINGS_INDEX; i < count; i++) {
		struct sf_channel *channel = loop->channels.at[i];
		struct pollfd *fd = &loop->fds.at[i];

		if (channel && fd->revents)
			sf_channel_drain(channel);
		ftrace |= !channel && fd->revents;
		if (fd->revents & (POLLHUP | POLLERR))
			fd->fd = -1;
	}
	if (ftrace)
		sf_ftrace_drain(loop->recorder->ftrace);
}

static bool has_failed(const struct loop *loop)
{
	return sf_read_once(loop->consumer->done) || sf_backlog_error(loop->recorder->backlog);
}

static bool is_over(const struct loop *loop, bool ticked)
{
	struct sf_recorder *recorder = loop->recorder;
	const struct sf_record_options *options = loop->options;

	if (options->max_size && sf_backlog_total(recorder->backlog) >= options->max_size) {
		sf_note("the recording has reached --max-size, and ends here");
		return true;
	}
	if (sf_read_once(loop->consumer->has_enough) || loop->interrupted || has_failed(loop))
		return true;
	if (options->command)
		return sf_command_reap(recorder->command, false);
	return ticked && !sf_target_is_alive(&recorder->target);
}

static void show_status(struct loop *loop, const char *stage)
{
	sf_cleanup(free) char *status = NULL;
	sf_cleanup(free) char *line = NULL;
	u64 now = sf_now();

	if (now < loop->next_status)
		return;
	loop->next_status = now + STATUS_INTERVAL;
	status = sf_status_text(&loop->consumer->status, now - loop->began);
	/* Intel PT has no counts until its end. */
	if (!loop->consumer->started)
		line = sf_format("%s %.*s  %.1f MB of trace", stage, (int)strcspn(status, " "),
				 status, (double)sf_backlog_total(loop->recorder->backlog) / 1e6);
	else
		line = sf_format("%s %s", stage, status);
	sf_screen_status(line, loop->recorder->command->pid);
}

static void ask_for_file(struct loop *loop)
{
	struct sf_recorder *recorder = loop->recorder;

	loop->wants_file = false;
	if (loop->options->switches)
		sf_recorder_switch(recorder);
	else if (loop->options->overwrite && sf_outfile_mixes_with(recorder->output, STDOUT_FILENO))
		sf_warn("standard output takes one file, at the end; for snapshots, name a file with -o");
	else if (loop->options->overwrite)
		sf_recorder_snapshot(recorder);
}

static int start_worker_if_due(struct loop *loop, struct sf_error *err)
{
	struct sf_consumer *consumer = loop->consumer;

	if (consumer->started || loop->recorder->plan->aux.spec ||
	    (!consumer->eager && sf_now() < loop->began + SHORT_TIME &&
	     sf_backlog_total(loop->recorder->backlog) < SHORT_BYTES))
		return 0;
	return sf_consumer_start(consumer, false, sf_min(loop->nice, WORKER_NICE), err);
}

static u64 next_tick(struct loop *loop)
{
	const struct sf_recorder *recorder = loop->recorder;

	if (loop->mapped != recorder->watch.mapped)
		loop->short_ticks = SHORT_TICKS;
	loop->mapped = recorder->watch.mapped;
	if (!recorder->code_maps.slots || !loop->short_ticks)
		return sf_now() + TICK;
	loop->short_ticks--;
	return sf_now() + SHORT_TICK;
}

static int record_until_over(struct loop *loop, struct sf_error *err)
{
	struct sf_recorder *recorder = loop->recorder;
	u64 start = sf_now() + loop->options->delay, tick = next_tick(loop);
	bool ticked = false;
	int ret = 0;

	while (!ret && !is_over(loop, ticked)) {
		ret = start_worker_if_due(loop, err);
		wait_and_drain(loop, recorder->started ? tick : sf_min(tick, start));
		if (!ret && !recorder->started && sf_now() >= start)
			ret = sf_recorder_start(recorder, err);
		if (loop->wants_file && !recorder->paused)
			ask_for_file(loop);
		ticked = sf_now() >= tick;
		if (!ticked)
			continue;
		sf_recorder_tick(recorder);
		if (sf_recorder_follow_cpus(recorder))
			list_fds(loop);
		show_status(loop, "recording");
		tick = next_tick(loop);
	}
	return ret;
}

/* Adds to @err what is left of the recording, and keeps that. */
static void keep_spool(struct loop *loop, struct sf_error *err)
{
	struct sf_recorder *recorder = loop->recorder;
	bool whole;

	if (!recorder->output)
		return;
	whole = !sf_backlog_save(recorder->backlog);
	recorder->spool.keep =
		whole || recorder->plan->aux.spec || sf_read_once(loop->consumer->has_saved);
	if (recorder->spool.keep)
		sf_error_set(
			err, false,
			"%s\n%s is kept; to write it, run: trace-cmd sample-filter recover -o FILE %s",
			err->text,
			whole ? "what was recorded" : "all but the end of what was recorded",
			recorder->spool.at.path);
	else
		sf_error_set(err, false, "%s\nthere was no room to keep any of the recording",
			     err->text);
}

static void end_status(const struct loop *loop)
{
	if (loop->next_status != UINT64_MAX)
		sf_screen_status("", false);
	sf_screen_close();
}

/* The worker may be anywhere, even in a write that will never end, so it is not waited for. */
static __attribute__((noreturn)) void abandon(struct loop *loop, bool for_reader)
{
	struct sf_error err;

	if (for_reader)
		sf_outfile_fail(loop->recorder->output, -EPIPE, &err);
	else
		sf_error_set(&err, false, "stopped before the recording was %s",
			     loop->recorder->output ? "written" : "shown to its end");
	keep_spool(loop, &err);
	if (!loop->from_terminal)
		sf_command_terminate(loop->recorder->command);
	end_status(loop);
	_exit(sf_error_report(&err));
}

/* Writing a file ends by itself. Writing a pipe may not, so there one signal is enough. */
static void wait_for_worker(struct loop *loop)
{
	const struct sf_outfile *output = loop->recorder->output;
	bool in_place = output && output->in_place;
	u64 began = sf_now();

	while (!sf_read_once(loop->consumer->done)) {
		bool awaits_reader = in_place && sf_read_once(output->awaits_reader);

		if (loop->insisted || (in_place && loop->interrupted > began) ||
		    (awaits_reader && loop->interrupted && sf_now() > began + READER_PATIENCE))
			abandon(loop, awaits_reader);
		sf_backlog_tick(loop->recorder->backlog);
		show_status(loop,
			    loop->interrupted ? "finishing (Ctrl-C stops that)" : "finishing");
		poll(loop->fds.at, RINGS_INDEX, TICK / NSEC_PER_MSEC);
		read_signals(loop);
	}
}

/* @failed is the error that has ended the recording, or 0. */
static int finish(struct loop *loop, int failed, struct sf_error *err)
{
	struct sf_recorder *recorder = loop->recorder;
	struct sf_consumer *consumer = loop->consumer;
	struct sf_error later;
	int ret = recorder->plan->aux.spec ? sf_backlog_save(recorder->backlog) : 0;

	ret = sf_backlog_error(recorder->backlog) ?: ret;
	if (ret && !failed)
		failed = sf_spool_fail(&recorder->spool, ret, err);
	if (!failed && !consumer->started)
		failed = sf_consumer_start(consumer, true, loop->nice, err);
	if (consumer->started) {
		wait_for_worker(loop);
		ret = sf_consumer_join(consumer, failed ? &later : err);
	}
	if (recorder->has_paused)
		sf_warn("the recorder fell %llu MiB behind and let its rings fill; what they had no room for is counted as lost. Sample less often, or filter more in the kernel",
			recorder->plan->rings.backlog >> 20);
	if (ret || (failed && !consumer->started))
		keep_spool(loop, err);
	return failed ?: ret;
}

/*
 * When the recording ended by itself, the command goes on until it is done or we are interrupted.
 */
static int wait_for_command(struct loop *loop)
{
	struct sf_command *command = loop->recorder->command;
	struct pollfd signals = { .fd = loop->signals, .events = POLLIN };

	while (!sf_command_reap(command, false)) {
		if (loop->interrupted && !loop->from_terminal)
			sf_command_terminate(command);
		/* A command that outlives Ctrl-C is ended by the next one. */
		loop->interrupted = 0;
		if (sf_command_reap(command, false))
			break;
		poll(&signals, 1, -1);
		read_signals(loop);
		loop->from_terminal = false;
	}
	return command->status;
}

static bool wants_status(const struct sf_record_options *options)
{
	return !options->quiet && sf_screen_is_capable(STDERR_FILENO) &&
	       !(options->view && isatty(STDOUT_FILENO));
}

static int record(struct loop *loop, struct sf_error *err)
{
	struct sf_recorder *recorder = loop->recorder;
	int ret = loop->options->delay ? 0 : sf_recorder_start(recorder, err);

	if (!ret && loop->options->command)
		ret = sf_command_exec(recorder->command, err);
	if (ret)
		return ret;
	if (!loop->options->command)
		sf_note("recording; end it with Ctrl-C");
	loop->began = sf_now();
	loop->next_status = wants_status(loop->options) ? loop->began + STATUS_DELAY : UINT64_MAX;
	loop->nice = getpriority(PRIO_PROCESS, 0);
	/* A recorder that waits for a CPU behind a busy workload loses samples. */
	setpriority(PRIO_PROCESS, 0, READER_NICE);
	list_fds(loop);
	ret = record_until_over(loop, err);
	if (!ret && !recorder->started)
		sf_warn("the recording ended before the delay of -D had passed");
	sf_recorder_stop(recorder, !ret && !has_failed(loop));
	setpriority(PRIO_PROCESS, 0, loop->nice);
	read_signals(loop);
	ret = finish(loop, ret, err);
	end_status(loop);
	if (!ret)
		return wait_for_command(loop);
	sf_error_report(err);
	wait_for_command(loop);
	return 1;
}

int sf_recorder_run(struct sf_recorder *recorder, struct sf_consumer *consumer,
		    struct sf_error *err)
{
	struct loop loop = { recorder, consumer, recorder->plan->options,
			     .short_ticks = SHORT_TICKS };
	int ret = open_fds(&loop, err) ?: record(&loop, err);

	close_on_exit(&loop.signals);
	close_on_exit(&consumer->wake);
	free(loop.fds.at);
	free(loop.channels.at);
	return ret;
}
