// SPDX-License-Identifier: LGPL-2.1
#include "record/store/publish.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <time.h>

#include "files/tracedat/layout.h"

#define MAX_QUEUE      16
#define NSEC_PER_STAMP (10 * NSEC_PER_MSEC)
#define STAMPS_PER_SEC 100

struct sf_publication *sf_publication_new(const struct sf_session *session,
					  enum sf_occasion occasion)
{
	struct sf_publication *publication = sf_new(struct sf_publication);
	struct sf_session *view = &publication->session;

	publication->occasion = occasion;
	publication->counted = true;
	*view = (struct sf_session){ session->origin, .tep = session->tep,
				     .formats = session->formats, .strings = session->strings };
	sf_vec_for_each(event, &session->events) {
		struct sf_event *copy = *sf_vec_add(&view->events) = sf_new(struct sf_event);

		*copy = **event;
		copy->total = (struct sf_counts){ 0 };
		copy->doubts = (struct sf_doubts){ 0 };
		copy->cpus.count = 0;
	}
	return publication;
}

void sf_publication_free(struct sf_publication *publication)
{
	sf_vec_for_each(event, &publication->session.events)
		free(*event);
	sf_vec_for_each(segment, &publication->segments)
		close(segment->fd);
	free(publication->session.events.at);
	free(publication->segments.at);
	free(publication);
}

static int lay_out(const struct sf_publisher *publisher, const struct sf_publication *publication,
		   struct sf_outfile *file, struct sf_error *err)
{
	return sf_dat_lay_out(&publication->session, publisher->encoder, publication->segments.at,
			      publication->segments.count, file, err) ?:
		       sf_outfile_commit(file, err);
}

static void announce(const struct sf_publisher *publisher, const struct sf_publication *publication,
		     const struct sf_outfile *file)
{
	if (publisher->wrote)
		publisher->wrote(publication->counted ? &publication->session :
							&(struct sf_session){ 0 },
				 file->label);
}

static bool is_taken(const struct sf_outfile *output, const char *suffix)
{
	sf_cleanup(free) char *name = sf_format("%s%s", output->at.name, suffix);

	return !faccessat(output->at.dir, name, F_OK, AT_SYMLINK_NOFOLLOW);
}

/* The output is always the newest snapshot. The one before it gets the next free number. */
static int write_output(struct sf_publisher *publisher, const struct sf_publication *publication,
			struct sf_error *err)
{
	struct sf_outfile *output = publisher->output;
	bool numbered = publisher->has_snapshot && !output->in_place;
	int ret;

	while (numbered) {
		snprintf(publisher->suffix, sizeof(publisher->suffix), ".%u", ++publisher->number);
		output->keep_as = publisher->suffix;
		if (!is_taken(output, publisher->suffix))
			break;
	}
	ret = sf_outfile_open(output, err) ?: lay_out(publisher, publication, output, err);
	sf_outfile_discard(output);
	if (ret)
		return ret;
	publisher->has_snapshot = true;
	announce(publisher, publication, output);
	if (numbered && output->kept)
		sf_note("the previous snapshot is now %s%s", output->at.path, output->keep_as);
	return 0;
}

/* As in perf: the local time, to a hundredth of a second. The caller frees it. */
static char *next_stamp(struct sf_publisher *publisher, u64 wall_time)
{
	for (u64 stamp = sf_max(wall_time / NSEC_PER_STAMP, publisher->last_stamp + 1);; stamp++) {
		time_t seconds = (time_t)(stamp / STAMPS_PER_SEC);
		sf_cleanup(free) char *suffix = NULL;
		char date[32] = "";
		struct tm parts;

		if (localtime_r(&seconds, &parts))
			strftime(date, sizeof(date), "%Y%m%d%H%M%S", &parts);
		suffix = sf_format(".%s%02llu", date, stamp % STAMPS_PER_SEC);
		publisher->last_stamp = stamp;
		if (!is_taken(publisher->output, suffix))
			return sf_take(suffix);
	}
}

static void remove_oldest(struct sf_publisher *publisher, const char *newest)
{
	char **names;

	*sf_vec_add(&publisher->switched) = sf_strdup(newest);
	if (publisher->switched.count <= publisher->max_files)
		return;
	names = publisher->switched.at;
	if (unlinkat(publisher->output->at.dir, names[0], 0) && errno != ENOENT)
		sf_warn("cannot remove %s: %s", names[0], strerror(errno));
	free(names[0]);
	memmove(names, names + 1, --publisher->switched.count * sizeof(*names));
}

/*
 * One rename both makes the file and takes the segment from recover, since an SF_WRITING segment
 * counts only while the draft is in the spool. So no kill leaves a record in both, or in neither.
 */
static int write_switched(struct sf_publisher *publisher, const struct sf_publication *publication,
			  struct sf_error *err)
{
	struct sf_spool_name segment = sf_spool_name(SF_SEGMENT, publication->number);
	struct sf_spool_name writing = sf_spool_name(SF_WRITING, publication->number);
	sf_cleanup(free) char *suffix = next_stamp(publisher, publication->wall_time);
	sf_cleanup(sf_outfile_release) struct sf_outfile file = { 0 };
	int dir = publisher->spool->dir;
	int ret = sf_outfile_prepare_beside(&file, publisher->output, suffix, err) ?:
			  sf_outfile_open(&file, err);

	if (!ret && renameat(dir, segment.text, dir, writing.text))
		ret = sf_spool_fail(publisher->spool, -errno, err);
	ret = ret ?: lay_out(publisher, publication, &file, err);
	if (ret) {
		renameat(dir, writing.text, dir, segment.text);
		return ret;
	}
	unlinkat(dir, writing.text, 0);
	sf_write_once(publisher->published, publication->number + 1);
	if (publisher->max_files)
		remove_oldest(publisher, file.at.name);
	announce(publisher, publication, &file);
	return 0;
}

static void publish(struct sf_publisher *publisher, struct sf_publication *publication)
{
	struct sf_error err;
	int ret = 0;

	if (!publisher->error)
		ret = publication->occasion == SF_AT_SWITCH ?
			      write_switched(publisher, publication, &err) :
			      write_output(publisher, publication, &err);
	if (ret && publication->occasion == SF_AT_SNAPSHOT) {
		sf_warn("the snapshot was not written, and the recording goes on: %s", err.text);
	} else if (ret) {
		publisher->err = err;
		sf_write_once(publisher->error, ret);
	}
	sf_publication_free(publication);
}

static struct sf_publication *take_next(struct sf_publisher *publisher)
{
	sf_guard(&publisher->lock);
	struct sf_publication *next;

	while (!publisher->queue.count && !publisher->closing)
		pthread_cond_wait(&publisher->changed, &publisher->lock);
	if (!publisher->queue.count)
		return NULL;
	next = publisher->queue.at[0];
	memmove(publisher->queue.at, publisher->queue.at + 1,
		--publisher->queue.count * sizeof(void *));
	pthread_cond_signal(&publisher->changed);
	return next;
}

static void *work(void *context)
{
	struct sf_publication *publication;

	/* Nothing is lost while this thread waits for a CPU. */
	if (getpriority(PRIO_PROCESS, 0) < 0)
		setpriority(PRIO_PROCESS, 0, 0);
	while ((publication = take_next(context)))
		publish(context, publication);
	return NULL;
}

void sf_publisher_init(struct sf_publisher *publisher)
{
	pthread_mutex_init(&publisher->lock, NULL);
	pthread_cond_init(&publisher->changed, NULL);
}

static void stop_thread(struct sf_publisher *publisher)
{
	if (!publisher->has_thread)
		return;
	pthread_mutex_lock(&publisher->lock);
	publisher->closing = true;
	pthread_cond_signal(&publisher->changed);
	pthread_mutex_unlock(&publisher->lock);
	pthread_join(publisher->thread, NULL);
	publisher->has_thread = false;
}

void sf_publisher_release(struct sf_publisher *publisher)
{
	stop_thread(publisher);
	sf_vec_for_each(name, &publisher->switched)
		free(*name);
	free(publisher->switched.at);
	free(publisher->queue.at);
	pthread_mutex_destroy(&publisher->lock);
	pthread_cond_destroy(&publisher->changed);
}

static void enqueue(struct sf_publisher *publisher, struct sf_publication *publication)
{
	sf_guard(&publisher->lock);

	while (publisher->queue.count >= MAX_QUEUE)
		pthread_cond_wait(&publisher->changed, &publisher->lock);
	*sf_vec_add(&publisher->queue) = publication;
	pthread_cond_signal(&publisher->changed);
}

void sf_publisher_add(struct sf_publisher *publisher, struct sf_publication *publication)
{
	if (!publisher->has_thread)
		publisher->has_thread = !sf_thread_start(&publisher->thread, work, publisher);
	if (publisher->has_thread)
		enqueue(publisher, publication);
	else
		publish(publisher, publication);
}

int sf_publisher_finish(struct sf_publisher *publisher, struct sf_publication *publication,
			struct sf_error *err)
{
	stop_thread(publisher);
	publish(publisher, publication);
	return sf_publisher_check(publisher, err);
}

int sf_publisher_check(struct sf_publisher *publisher, struct sf_error *err)
{
	int ret = sf_read_once(publisher->error);

	if (ret)
		*err = publisher->err;
	return ret;
}
