// SPDX-License-Identifier: LGPL-2.1
/* A store's part of a checkpoint, and the way back from that to a store. */
#include <fcntl.h>

#include "record/store/store.h"

void sf_store_save(struct sf_store *store, bool all, struct sf_out *out)
{
	const u64 head[] = { store->mode, store->number, store->writer.journal.size };
	struct sf_sums sums = { 0 };

	sf_store_sum_open(store, &sums);
	sf_out_bytes(out, head, sizeof(head));
	sf_segment_describe(store->start, &sums, out);
	sf_tallies_save(&store->tallies, out);
	sf_dat_pages_save(store->writer.pages, all, out);
	free(sums.at);
}

static bool read_description(struct sf_segment *segment, struct sf_cursor *cur)
{
	segment->start = sf_cursor_u64(cur);
	segment->sums.count = 0;
	for (u64 left = sf_cursor_u64(cur); left && !cur->overrun; left--)
		sf_cursor_copy(cur, sf_vec_add(&segment->sums), sizeof(struct sf_sum));
	return !cur->overrun;
}

bool sf_store_restore(struct sf_store *store, struct sf_cursor *cur)
{
	store->mode = sf_cursor_u64(cur);
	store->saved.number = sf_cursor_u64(cur);
	store->saved.journal.size = sf_cursor_u64(cur);
	return read_description(&store->saved, cur) &&
	       sf_tallies_restore(&store->tallies, store->session, cur) &&
	       sf_dat_pages_restore(store->writer.pages, cur);
}

static int open_segment(const struct sf_store *store, struct sf_segment *segment, bool has_draft,
			struct sf_error *err)
{
	const struct sf_spool *spool = store->spool;
	int ret = sf_spool_open_journal(spool, sf_spool_name(SF_SEGMENT, segment->number).text,
					&segment->journal, err);

	if (ret == -ENOENT && has_draft)
		ret = sf_spool_open_journal(spool, sf_spool_name(SF_WRITING, segment->number).text,
					    &segment->journal, err);
	return ret;
}

/* Of the segment that was being written, only what the checkpoint vouches for counts. */
static bool check_segment(const struct sf_store *store, struct sf_segment *segment)
{
	const struct sf_segment *saved = &store->saved;
	struct sf_out about = { .fd = SF_OUT_MEMORY };
	bool open = segment->number == saved->number, whole;
	struct sf_cursor cur;

	if (open)
		segment->journal.size = sf_min(segment->journal.size, saved->journal.size);
	whole = !sf_dat_segment_check(&segment->journal, &segment->entries, &about);
	if (open) {
		whole &= segment->journal.size == saved->journal.size;
		about.len = 0;
		sf_segment_describe(saved->start, &saved->sums, &about);
	}
	cur = sf_cursor_over(about.data, about.len, 0, false);
	whole &= read_description(segment, &cur);
	sf_out_release(&about);
	return whole;
}

static int load_segment(struct sf_store *store, u64 number, bool has_draft, struct sf_error *err)
{
	struct sf_segment segment = { number };
	int ret = open_segment(store, &segment, has_draft, err);

	/* The next segment gets its file after the checkpoint that ended the last. */
	if (ret == -ENOENT && number == store->saved.number && !store->saved.journal.size)
		return 0;
	if (ret == -ENOENT)
		return sf_fail(err, -EBADMSG, "%s/" SF_SEGMENT ".%llu is missing",
			       store->spool->at.path, number);
	if (ret)
		return ret;
	if (!check_segment(store, &segment))
		ret = sf_fail(err, -EBADMSG, "%s/" SF_SEGMENT ".%llu is damaged at offset %llu",
			      store->spool->at.path, number, segment.journal.size);
	sf_sums_add_to(&segment.sums, store->session);
	*sf_vec_add(&store->ended) = segment;
	return ret;
}

/* Its begun pages may refer to lines that are gone. */
static void forget_begun_pages(struct sf_store *store)
{
	sf_dat_writer_release(&store->writer);
	sf_dat_writer_init(&store->writer, store->session, store->publisher.output);
}

int sf_store_load(struct sf_store *store, struct sf_error *err)
{
	const struct sf_spool *spool = store->spool;
	bool has_draft = !faccessat(spool->dir, SF_DRAFT, F_OK, AT_SYMLINK_NOFOLLOW);
	u64 last = store->saved.number, number = last;
	struct sf_spool_numbers numbers = { 0 };
	int ret = 0;

	sf_spool_list(spool, SF_SEGMENT, &numbers);
	if (has_draft)
		sf_spool_list(spool, SF_WRITING, &numbers);
	if (numbers.count)
		number = sf_min(numbers.at[0], last);
	free(numbers.at);
	do
		ret = load_segment(store, number, has_draft, err);
	while (!ret && number++ < last);
	store->number = last;
	store->start = store->saved.start;
	store->damaged = ret == -EBADMSG;
	if (store->damaged)
		forget_begun_pages(store);
	return ret;
}
