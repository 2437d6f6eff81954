/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Where a recording's kept records go: a row of segments in the spool, of which the last is being
 * written. A plain recording has one, a switch makes a file of each, and a flight recorder keeps
 * the newest few.
 */
#ifndef SF_RECORD_STORE_STORE_H
#define SF_RECORD_STORE_STORE_H

#include "record/store/history.h"
#include "record/store/publish.h"
#include "record/store/tallies.h"

enum sf_store_mode {
	SF_STORE_PLAIN,
	SF_STORE_SWITCHING,
	SF_STORE_FLIGHT,
};

/* What one event had in a stretch of the recording. */
struct sf_sum {
	struct sf_counts counts;
	struct sf_doubts doubts;
};

struct sf_sums {
	struct sf_sum *at; /* by event */
	size_t count;
	size_t room;
};

struct sf_segment {
	u64 number;
	u64 start;
	struct sf_journal journal; /* the fd is -1 while the file can be opened by its number */
	struct sf_dat_ranges entries;
	struct sf_sums sums;
};

/* It must not move. */
struct sf_store {
	struct sf_session *session;
	const struct sf_spool *spool;
	enum sf_store_mode mode;
	struct sf_dat_writer writer;
	struct sf_tallies tallies;
	struct sf_history history;
	struct sf_publisher publisher;
	SF_VEC(struct sf_segment) ended; /* oldest first */

	/* The segment that is being written, or else the next. */
	u64 number;
	u64 start;
	bool unnamed;
	struct sf_sums before; /* the session's, when it began */
	bool full;	       /* a flight recorder should end it */

	bool frozen;  /* a flight recorder drops nothing */
	bool damaged; /* so the sums are not those of the segments */
	struct sf_segment
		saved; /* what a checkpoint has said of the segment that was being written */
};

/* @plan is NULL for a spool that is being recovered. All arguments must outlive the store. */
void sf_store_init(struct sf_store *store, struct sf_session *session, const struct sf_plan *plan,
		   const struct sf_spool *spool, struct sf_outfile *output, sf_wrote_fn *wrote);
/* Accepts a zeroed one. */
void sf_store_release(struct sf_store *store);

/* Begins the next segment. An @unnamed one is in the next file alone, and recover never sees it. */
int sf_store_begin(struct sf_store *store, bool unnamed, struct sf_error *err);
/* @size is what the record took in its ring. */
int sf_store_add(struct sf_store *store, const struct sf_record *record, u32 size,
		 struct sf_error *err);
/* Ends the segment before @time. The events' totals must be up to date. */
int sf_store_end(struct sf_store *store, u64 time, struct sf_error *err);

/* The bytes of all segments that are not yet in files of their own, and of the last alone. */
u64 sf_store_size(const struct sf_store *store);
u64 sf_store_open_size(const struct sf_store *store);

/* These two come between an end and a begin, after a checkpoint. This drops the oldest history. */
void sf_store_trim(struct sf_store *store);
/* Has a file written that ends at @time, which is @wall_time too. With @last, waits for all. */
int sf_store_publish(struct sf_store *store, u64 time, u64 wall_time, bool last,
		     struct sf_error *err);

/* For a checkpoint, which must follow sf_dat_writer_sync(). */
void sf_store_save(struct sf_store *store, bool all, struct sf_out *out);
bool sf_store_restore(struct sf_store *store, struct sf_cursor *cur);
/*
 * After the last checkpoint: takes over the spool's segments, and gives the events their totals.
 * With -EBADMSG, the store has what was whole.
 */
int sf_store_load(struct sf_store *store, struct sf_error *err);

/* For the files that implement it. */
void sf_segment_release(struct sf_segment *segment);
void sf_store_sum_open(const struct sf_store *store, struct sf_sums *sums);
void sf_sums_add_to(const struct sf_sums *sums, const struct sf_session *session);
/* Appends a segment's start and sums, as they are kept in its file and in a checkpoint. */
void sf_segment_describe(u64 start, const struct sf_sums *sums, struct sf_out *out);

#endif
