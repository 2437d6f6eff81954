// SPDX-License-Identifier: LGPL-2.1
/* The recorder's main loop: waits for data, time and signals, and decides when to stop. */
#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "base/signals.h"
#include "record/capture/save.h"

/* How often everything is drained and counted, and so the most that a kill -9 can take. */
#define TICK	      (50 * NSEC_PER_MSEC)
#define READER_NICE   (-20)
#define SIGNALS_INDEX 0

struct loop {
	struct sf_recorder *recorder;
	const struct sf_record_options *options;
	SF_VEC(struct pollfd) fds;
	SF_VEC(struct sf_channel *) channels; /* by index in fds; NULL where it is no ring */
	int signals;
	bool interrupted;
	bool from_terminal; /* so the command has had the signal too */
	bool wants_snapshot;
	struct sf_saver saver;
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
	for (size_t i = recorder->nr_samplers; i--;)
		sf_vec_for_each(channel, &recorder->samplers[i].channels)
			watch_fd(loop, channel->ring.page ? channel->owner : -1, channel);
	for (size_t i = 0; recorder->ftrace && sf_ftrace_fd(recorder->ftrace, i) >= 0; i++)
		watch_fd(loop, sf_ftrace_fd(recorder->ftrace, i), NULL);
}

static int catch_signals(struct loop *loop, struct sf_error *err)
{
	sigset_t set;

	sf_stop_signals(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGUSR2);
	sigprocmask(SIG_BLOCK, &set, NULL);
	loop->signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	return loop->signals < 0 ? sf_fail_errno(err, "cannot wait for signals") : 0;
}

static void read_signals(struct loop *loop)
{
	struct signalfd_siginfo info;

	while (read(loop->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGUSR2) {
			loop->wants_snapshot = loop->options->overwrite;
		} else if (info.ssi_signo != SIGCHLD) {
			loop->interrupted = true;
			loop->from_terminal = info.ssi_code == SI_KERNEL;
		}
	}
}

static void wait_and_drain(struct loop *loop, u64 until)
{
	u64 now = sf_now();
	int timeout = until > now ? (int)((until - now) / NSEC_PER_MSEC) + 1 : 0;
	bool ftrace = false;

	if (poll(loop->fds.at, loop->fds.count, timeout) <= 0)
		return;
	if (loop->fds.at[SIGNALS_INDEX].revents)
		read_signals(loop);
	for (size_t i = SIGNALS_INDEX + 1; i < loop->fds.count; i++) {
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
	if (loop->recorder->trigger)
		sf_recorder_run_trigger(loop->recorder);
}

static bool is_over(const struct loop *loop, bool ticked)
{
	struct sf_recorder *recorder = loop->recorder;
	const struct sf_record_options *options = loop->options;

	if (options->max_size && recorder->spool.bytes >= options->max_size) {
		sf_note("the recording has reached --max-size, and ends here");
		return true;
	}
	if (sf_trigger_fired(recorder->trigger) || loop->interrupted || recorder->spool.error)
		return true;
	if (options->command)
		return sf_command_reap(recorder->command, false);
	return ticked && !sf_target_is_alive(&recorder->target);
}

static int record_until_over(struct loop *loop, struct sf_error *err)
{
	struct sf_recorder *recorder = loop->recorder;
	u64 start = sf_now() + loop->options->delay, tick = sf_now() + TICK;
	bool ticked = false;
	int ret = 0;

	list_fds(loop);
	while (!ret && !is_over(loop, ticked)) {
		wait_and_drain(loop, recorder->started ? tick : sf_min(tick, start));
		if (!recorder->started && sf_now() >= start)
			ret = sf_recorder_start(recorder, err);
		if (sf_saver_is_idle(&loop->saver) && loop->wants_snapshot) {
			loop->wants_snapshot = false;
			sf_saver_snapshot(&loop->saver);
		}
		ticked = sf_now() >= tick;
		if (!ticked)
			continue;
		sf_recorder_account(recorder);
		if (sf_recorder_follow_cpus(recorder))
			list_fds(loop);
		tick = sf_now() + TICK;
	}
	return ret;
}

/* When the recording ended by itself, the command goes on until it is done or we are interrupted.
 */
static int wait_for_command(struct loop *loop)
{
	struct sf_command *command = loop->recorder->command;
	struct pollfd signals = { .fd = loop->signals, .events = POLLIN };

	while (!sf_command_reap(command, false)) {
		if (loop->interrupted && !loop->from_terminal)
			sf_command_terminate(command);
		/* A command that outlives Ctrl-C is ended by the next one. */
		loop->interrupted = false;
		if (sf_command_reap(command, false))
			break;
		poll(&signals, 1, -1);
		read_signals(loop);
		loop->from_terminal = false;
	}
	return command->status;
}

static int record(struct loop *loop, struct sf_error *err)
{
	struct sf_recorder *recorder = loop->recorder;
	int ret = loop->options->delay ? 0 : sf_recorder_start(recorder, err);
	int nice = getpriority(PRIO_PROCESS, 0);

	if (!ret && loop->options->command)
		ret = sf_command_exec(recorder->command, err);
	if (ret)
		return ret;
	if (!loop->options->command)
		sf_note("recording; end it with Ctrl-C");
	/* A recorder that waits for a CPU behind a busy workload loses samples. */
	setpriority(PRIO_PROCESS, 0, READER_NICE);
	ret = record_until_over(loop, err);
	if (!ret && !recorder->started)
		sf_warn("the recording ended before the delay of -D had passed");
	sf_recorder_stop(recorder);
	setpriority(PRIO_PROCESS, 0, nice);
	read_signals(loop);
	ret = ret ?: sf_saver_finish(&loop->saver, &loop->interrupted, err);
	if (!ret)
		return wait_for_command(loop);
	sf_error_report(err);
	wait_for_command(loop);
	return 1;
}

int sf_recorder_run(struct sf_recorder *recorder, sf_recorder_finish_fn *finish,
		    struct sf_error *err)
{
	struct loop loop = { .recorder = recorder,
			     .options = recorder->plan->options,
			     .saver = { recorder, finish } };
	int ret = catch_signals(&loop, err) ?: record(&loop, err);

	close_on_exit(&loop.signals);
	free(loop.fds.at);
	free(loop.channels.at);
	return ret;
}
