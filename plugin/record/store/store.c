// SPDX-License-Identifier: LGPL-2.1
#include "record/store/store.h"

#include <fcntl.h>

void sf_store_init(struct sf_store *store, struct sf_session *session, const struct sf_plan *plan,
		   const struct sf_spool *spool, struct sf_outfile *output, sf_wrote_fn *wrote)
{
	*store = (struct sf_store){ session, spool, .start = session->origin.start };
	sf_dat_writer_init(&store->writer, session, output);
	store->publisher = (struct sf_publisher){ spool, &store->writer.encoder, output,
						  plan ? plan->options->max_files : 0, wrote };
	sf_publisher_init(&store->publisher);
	if (plan && plan->options->switches)
		store->mode = SF_STORE_SWITCHING;
	if (plan && plan->options->overwrite) {
		store->mode = SF_STORE_FLIGHT;
		sf_history_init(&store->history, plan);
	}
}

void sf_segment_release(struct sf_segment *segment)
{
	close_on_exit(&segment->journal.fd);
	free(segment->entries.at);
	free(segment->sums.at);
}

void sf_store_release(struct sf_store *store)
{
	if (!store->session)
		return;
	sf_publisher_release(&store->publisher);
	sf_dat_writer_release(&store->writer);
	close_on_exit(&store->writer.journal.fd);
	sf_tallies_release(&store->tallies);
	sf_history_release(&store->history);
	sf_vec_for_each(segment, &store->ended)
		sf_segment_release(segment);
	free(store->ended.at);
	free(store->before.at);
	free(store->saved.sums.at);
}

/* @sign is 1 or -1. */
static void add_counts(struct sf_counts *to, const struct sf_counts *counts, s64 sign)
{
	to->kept += sign * counts->kept;
	to->filtered += sign * counts->filtered;
	to->lost += sign * counts->lost;
	to->throttled += sign * counts->throttled;
	to->filtered_duration += sign * counts->filtered_duration;
	to->lost_estimated += sign * counts->lost_estimated;
	to->uncounted += sign * counts->uncounted;
	to->breaks += sign * counts->breaks;
	to->own += sign * counts->own;
	to->enabled += sign * counts->enabled;
	to->off_pmu += sign * counts->off_pmu;
	for (size_t i = 0; i < SF_TRUNCATIONS; i++)
		to->stacks[i] += sign * counts->stacks[i];
}

static void add_doubts(struct sf_doubts *to, const struct sf_doubts *doubts, s64 sign)
{
	to->lost_names += sign * doubts->lost_names;
	to->truncated += sign * doubts->truncated;
}

static void sum_session(const struct sf_session *session, struct sf_sums *sums)
{
	sums->count = 0;
	sf_vec_for_each(event, &session->events)
		*sf_vec_add(sums) = (struct sf_sum){ (*event)->total, (*event)->doubts };
}

void sf_store_sum_open(const struct sf_store *store, struct sf_sums *sums)
{
	sum_session(store->session, sums);
	for (size_t i = 0; i < store->before.count && i < sums->count; i++) {
		add_counts(&sums->at[i].counts, &store->before.at[i].counts, -1);
		add_doubts(&sums->at[i].doubts, &store->before.at[i].doubts, -1);
	}
}

void sf_sums_add_to(const struct sf_sums *sums, const struct sf_session *session)
{
	for (size_t i = 0; i < sums->count && i < session->events.count; i++) {
		add_counts(&session->events.at[i]->total, &sums->at[i].counts, 1);
		add_doubts(&session->events.at[i]->doubts, &sums->at[i].doubts, 1);
	}
}

void sf_segment_describe(u64 start, const struct sf_sums *sums, struct sf_out *out)
{
	const u64 head[] = { start, sums->count };

	sf_out_bytes(out, head, sizeof(head));
	sf_vec_for_each(sum, sums)
		sf_out_bytes(out, sum, sizeof(*sum));
}

static void forget_oldest(struct sf_store *store)
{
	sf_segment_release(store->ended.at);
	memmove(store->ended.at, store->ended.at + 1,
		--store->ended.count * sizeof(*store->ended.at));
}

static int create_file(const struct sf_store *store, int *fd, struct sf_error *err)
{
	if (store->unnamed)
		return sf_outfile_open_scratch(store->publisher.output, fd, err);
	*fd = sf_spool_create_file(store->spool, sf_spool_name(SF_SEGMENT, store->number).text);
	return *fd < 0 ? sf_spool_fail(store->spool, *fd, err) : 0;
}

int sf_store_begin(struct sf_store *store, bool unnamed, struct sf_error *err)
{
	struct sf_dat_ranges taken = { 0 };
	int fd, ret;

	store->unnamed = unnamed;
	ret = create_file(store, &fd, err);
	if (ret)
		return ret;
	/* A segment that has no file yet may come to share one with this, if both are recovered. */
	while (store->ended.count &&
	       store->ended.at[0].number < sf_read_once(store->publisher.published))
		forget_oldest(store);
	sf_vec_for_each(segment, &store->ended)
		sf_vec_for_each(range, &segment->entries)
			*sf_vec_add(&taken) = *range;
	sf_dat_writer_begin(&store->writer, fd, &taken);
	sum_session(store->session, &store->before);
	free(taken.at);
	return 0;
}

int sf_store_add(struct sf_store *store, const struct sf_record *record, u32 size,
		 struct sf_error *err)
{
	if (sf_unlikely(store->tallies.due) && record->v.time >= store->tallies.due) {
		int ret = sf_tallies_write(&store->tallies, &store->writer, record->v.time, err);

		if (ret)
			return ret;
	}
	if (sf_unlikely(record->kind == SF_KIND_TALLY) &&
	    sf_tallies_add(&store->tallies, record, store->start))
		return 0;
	if (store->history.open && !store->unnamed && sf_history_add(&store->history, record, size))
		store->full = !store->frozen || !sf_history_is_crowded(&store->history);
	return sf_dat_writer_add(&store->writer, record, err);
}

static int write_rest(struct sf_store *store, struct sf_segment *segment, u64 time,
		      struct sf_error *err)
{
	struct sf_dat_writer *writer = &store->writer;
	struct sf_out about = { .fd = SF_OUT_MEMORY };
	int ret = sf_tallies_write(&store->tallies, writer, time, err);

	sf_store_sum_open(store, &segment->sums);
	sf_segment_describe(segment->start, &segment->sums, &about);
	ret = ret ?: sf_dat_writer_end(writer, &about, err);
	sf_out_release(&about);
	if (ret)
		return ret;
	segment->journal = writer->journal;
	segment->entries = writer->used;
	writer->journal = (struct sf_journal){ .fd = -1 };
	writer->used = (struct sf_dat_ranges){ 0 };
	return 0;
}

int sf_store_end(struct sf_store *store, u64 time, struct sf_error *err)
{
	struct sf_segment *segment = sf_vec_add(&store->ended);
	int ret;

	*segment = (struct sf_segment){ store->number, store->start, { .fd = -1 } };
	ret = write_rest(store, segment, time, err);
	if (ret || store->unnamed)
		return ret;
	/* NFS reports a failed write as late as this. */
	ret = close(segment->journal.fd) ? sf_spool_fail(store->spool, -errno, err) : 0;
	segment->journal.fd = -1;
	if (store->history.open)
		sf_history_end_segment(&store->history);
	sum_session(store->session, &store->before);
	store->number++;
	store->start = time;
	store->full = false;
	return ret;
}

u64 sf_store_open_size(const struct sf_store *store)
{
	return sf_read_once(store->writer.journal.size);
}

u64 sf_store_size(const struct sf_store *store)
{
	u64 size = sf_store_open_size(store);

	sf_vec_for_each(segment, &store->ended)
		size += store->mode == SF_STORE_SWITCHING ? 0 : segment->journal.size;
	return size;
}

void sf_store_trim(struct sf_store *store)
{
	while (store->history.open && !store->frozen && sf_history_drop(&store->history)) {
		unlinkat(store->spool->dir,
			 sf_spool_name(SF_SEGMENT, store->ended.at[0].number).text, 0);
		forget_oldest(store);
	}
}

static int add_segment(const struct sf_store *store, struct sf_segment *segment,
		       struct sf_publication *publication, struct sf_error *err)
{
	struct sf_journal journal = segment->journal;

	segment->journal.fd = -1;
	if (journal.fd < 0)
		journal.fd = sf_spool_open_file(store->spool,
						sf_spool_name(SF_SEGMENT, segment->number).text);
	if (journal.fd < 0)
		return sf_fail(err, journal.fd, "cannot read a segment in %s: %s",
			       store->spool->at.path, strerror(-journal.fd));
	*sf_vec_add(&publication->segments) = journal;
	sf_sums_add_to(&segment->sums, &publication->session);
	return 0;
}

/* Each file of a recording has an id of its own, so that all can be exported to one database. */
static void set_origin(const struct sf_store *store, struct sf_origin *origin, u64 start, u64 end,
		       bool last)
{
	u64 change = sf_hash_mix(sf_hash_mix(store->number, start), end);

	origin->end = origin->cut ? 0 : end;
	if (store->mode == SF_STORE_SWITCHING)
		origin->start = sf_max(origin->start, start);
	if (store->mode == SF_STORE_FLIGHT)
		origin->window = sf_max(origin->start, start);
	for (size_t i = 0; i < SF_ID_SHARED && (!last || store->mode == SF_STORE_SWITCHING); i++)
		origin->id[i] ^= (u8)(change >> 8 * i);
}

/* What a snapshot alone holds, the waits that have not ended, is not part of the recording. */
static void forget_unnamed(struct sf_store *store)
{
	sf_segment_release(&store->ended.at[--store->ended.count]);
	for (size_t i = 0; i < store->before.count; i++) {
		store->session->events.at[i]->total = store->before.at[i].counts;
		store->session->events.at[i]->doubts = store->before.at[i].doubts;
	}
}

int sf_store_publish(struct sf_store *store, u64 time, u64 wall_time, bool last,
		     struct sf_error *err)
{
	bool switches = store->mode == SF_STORE_SWITCHING && !store->unnamed;
	size_t first = switches ? store->ended.count - 1 : 0;
	struct sf_publication *publication =
		sf_publication_new(store->session, switches ? SF_AT_SWITCH :
						   last	    ? SF_AT_END :
							      SF_AT_SNAPSHOT);
	int ret = 0;

	publication->number = store->ended.at[first].number;
	publication->wall_time = wall_time;
	publication->counted = !store->damaged;
	set_origin(store, &publication->session.origin, store->ended.at[first].start, time, last);
	for (size_t i = first; !ret && i < store->ended.count; i++)
		ret = add_segment(store, &store->ended.at[i], publication, err);
	if (store->unnamed && !last)
		forget_unnamed(store);
	if (ret)
		sf_publication_free(publication);
	else if (last)
		ret = sf_publisher_finish(&store->publisher, publication, err);
	else
		sf_publisher_add(&store->publisher, publication);
	return ret;
}
