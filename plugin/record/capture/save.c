// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/save.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/signals.h"
#include "record/capture/describe.h"

/* How many seconds a pipe has to find a reader, once a signal has asked us to end. */
#define READER_PATIENCE 2

/* With --overwrite the records are in memory, but the output is made from a spool's files. */
static int copy_history(struct sf_recorder *recorder, struct sf_spool *copy, struct sf_error *err)
{
	struct sf_origin *origin = &recorder->plan->session.origin;
	int ret;

	sf_spool_flush(&recorder->spool);
	origin->window = sf_max(recorder->spool.window, origin->start);
	/* Each snapshot gets its own recording id, so that both can be exported to one database. */
	for (size_t i = 0; recorder->started && i < sizeof(u64); i++)
		origin->id[i] ^= sf_now() >> 8 * i;
	/* The manifest comes first, so that a copy that fills the disk can be recovered. */
	ret = sf_spool_create(copy, recorder->output, err) ?:
		      sf_spool_describe(copy, recorder->plan, err);
	if (ret)
		return ret;
	sf_spool_copy(&recorder->spool, copy);
	if (recorder->started)
		sf_recorder_add_live_threads(recorder, copy);
	return 0;
}

/* Sets origin.end in the manifest. A spool without it counts as cut off. */
static int seal(struct sf_recorder *recorder, struct sf_spool *spool, struct sf_error *err)
{
	int ret = sf_spool_close_streams(spool) ?: recorder->spool.error;

	if (ret)
		return sf_spool_fail(spool, ret, err);
	recorder->plan->session.origin.end =
		sf_trigger_fired(recorder->trigger) ?: sf_aux_time(recorder->plan, sf_now());
	return sf_spool_describe(spool, recorder->plan, err);
}

static int open_in_place(struct sf_outfile *output, bool interrupted, struct sf_error *err)
{
	int ret;

	if (interrupted)
		alarm(READER_PATIENCE);
	ret = sf_outfile_open(output, err);
	/* After a signal the alarm must stay, for sf_write_all(). */
	alarm(0);
	if (sf_interrupted())
		alarm(1);
	return ret;
}

static int save(const struct sf_saver *saver, bool interrupted, struct sf_error *err)
{
	struct sf_recorder *recorder = saver->recorder;
	const struct sf_record_options *options = recorder->plan->options;
	sf_cleanup(sf_spool_release) struct sf_spool copy = { 0 };
	struct sf_spool *spool = options->overwrite ? &copy : &recorder->spool;
	struct sf_outfile *output = recorder->output;
	int ret = options->overwrite ? copy_history(recorder, &copy, err) : 0;

	if (ret)
		return ret;
	ret = seal(recorder, spool, err);
	if (!ret && output->in_place)
		ret = open_in_place(output, interrupted, err);
	ret = ret ?: saver->finish(recorder, spool, err);
	if (output->kept && strcmp(output->keep_as, SF_OLD_SUFFIX) != 0)
		sf_note("the previous snapshot is now %s%s", output->at.path, output->keep_as);
	if (!ret)
		return 0;
	spool->keep = true;
	return sf_fail(
		err, ret,
		"%s\nwhat was recorded is kept; to write it, run: trace-cmd sample-filter recover -o FILE %s",
		err->text, spool->at.path);
}

/* The output is always the newest snapshot. The one before it gets the next free number. */
static void number_snapshot(struct sf_saver *saver)
{
	struct sf_outfile *output = saver->recorder->output;

	while (saver->has_snapshot && !output->in_place) {
		sf_cleanup(free) char *name = NULL;

		snprintf(saver->suffix, sizeof(saver->suffix), ".%u", ++saver->number);
		output->keep_as = saver->suffix;
		name = sf_format("%s%s", output->at.name, saver->suffix);
		if (faccessat(output->at.dir, name, F_OK, AT_SYMLINK_NOFOLLOW))
			return;
	}
}

static void reap(struct sf_saver *saver, int flags)
{
	int status;
	pid_t pid = waitpid(saver->writer, &status, flags);

	if (pid > 0 || (pid < 0 && errno != EINTR))
		saver->writer = 0;
	saver->has_snapshot |= pid > 0 && !status;
}

bool sf_saver_is_idle(struct sf_saver *saver)
{
	if (saver->writer)
		reap(saver, WNOHANG);
	return !saver->writer;
}

static __attribute__((noreturn)) void write_snapshot(const struct sf_saver *saver)
{
	struct sf_recorder *recorder = saver->recorder;
	struct sf_error err;
	int ret;

	setpriority(PRIO_PROCESS, 0, 0);
	if (recorder->output->in_place)
		sf_interrupts_allow();
	ret = save(saver, false, &err);
	sf_outfile_release(recorder->output);
	_exit(ret ? sf_error_report(&err) : 0);
}

void sf_saver_snapshot(struct sf_saver *saver)
{
	pid_t pid;

	if (sf_outfile_mixes_with(saver->recorder->output, STDOUT_FILENO)) {
		sf_warn("standard output takes one file, at the end; for snapshots, name a file with -o");
		return;
	}
	sf_recorder_account(saver->recorder);
	number_snapshot(saver);
	pid = fork();
	if (!pid)
		write_snapshot(saver);
	if (pid < 0)
		sf_warn("cannot write a snapshot: %s", strerror(errno));
	saver->writer = sf_max(pid, 0);
}

/* A writer whose pipe nobody reads would never end. Its spool stays. */
static void wait_for_writer(struct sf_saver *saver, bool interrupted)
{
	while (saver->writer) {
		bool give_up =
			saver->recorder->output->in_place && (interrupted || sf_interrupted());

		if (give_up) {
			kill(saver->writer, SIGTERM);
			usleep(10000);
		}
		reap(saver, give_up ? WNOHANG : 0);
	}
}

int sf_saver_finish(struct sf_saver *saver, bool *interrupted, struct sf_error *err)
{
	int ret;

	/* Writing a file ends by itself. Writing a pipe may not, so there signals must work. */
	if (saver->recorder->output->in_place)
		sf_interrupts_allow();
	wait_for_writer(saver, *interrupted);
	number_snapshot(saver);
	ret = save(saver, *interrupted, err);
	sf_interrupts_block();
	*interrupted |= sf_interrupted();
	return ret;
}
