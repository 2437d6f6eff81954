/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * The backlog: raw records on their way from the thread that drains the rings to the worker. A
 * block stays in memory until a checkpoint has made it needless. One that waits too long for that
 * is also written to the spool, by a thread of its own, so that a kill takes less than a second.
 */
#ifndef SF_FILES_SPOOL_BACKLOG_H
#define SF_FILES_SPOOL_BACKLOG_H

#include "files/spool/block.h"

/* The most that one write may have: more than any record, and three of it fill a block. */
#define SF_MAX_WRITE (79 * 1024UL)

struct sf_backlog;
struct sf_stream;

/* @spool may be NULL. With @deferred, blocks go only there, for a worker that starts at the end. */
struct sf_backlog *sf_backlog_new(const struct sf_spool *spool, bool deferred);
void sf_backlog_free(struct sf_backlog *backlog);

/* These are for the draining thread. None of them waits for the worker. */

/* The backlog owns the stream. Those of SF_SOURCE_AUX go straight to the spool, at any length. */
struct sf_stream *sf_backlog_add_stream(struct sf_backlog *backlog, int source, int cpu);
/* Appends whole records. */
void sf_stream_write(struct sf_stream *stream, const void *records, size_t len);
/* The same for a stream of records, where the caller fills in the @len bytes at once. */
void *sf_stream_reserve(struct sf_stream *stream, size_t len);
/* The number of the piece that so many more bytes would go on, or 0 if they would start one. */
u64 sf_stream_piece(const struct sf_stream *stream, size_t len);
/* Appends one record: @note, whose size this sets, then @body and @tail. */
void sf_stream_note(struct sf_stream *stream, struct sf_note note, const void *body,
		    size_t body_len, const void *tail, size_t tail_len);

/* Passes on what has been written, which includes every record from before @watermark. */
void sf_backlog_advance(struct sf_backlog *backlog, u64 watermark);
/* Likewise, and nothing more will come. */
void sf_backlog_close(struct sf_backlog *backlog);
/* Has old blocks written to the spool. To be called several times a second. */
void sf_backlog_tick(struct sf_backlog *backlog);
/* Writes all blocks to the spool, and waits for that. Gives 0 or a negative errno. */
int sf_backlog_save(struct sf_backlog *backlog);

/* How many bytes have been written in all, and how many of them the worker has yet to take. */
u64 sf_backlog_total(const struct sf_backlog *backlog);
u64 sf_backlog_waiting(const struct sf_backlog *backlog);
/* The negative errno of a write that the recording cannot do without, or 0. */
int sf_backlog_error(const struct sf_backlog *backlog);

/* These are for the worker. Waits for the next block; NULL after the last. */
const struct sf_block *sf_backlog_take(struct sf_backlog *backlog);
/* Frees the blocks before that @number. */
void sf_backlog_release(struct sf_backlog *backlog, u64 number);

#endif
