/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Writes records to a segment: a journal of compressed pages and of the lines that those refer to.
 * Any start of one is whole by itself. Segments that follow each other in time, and whose entries
 * in the dictionary differ, become a trace.dat by copying; see layout.h.
 */
#ifndef SF_FILES_TRACEDAT_SEGMENT_H
#define SF_FILES_TRACEDAT_SEGMENT_H

#include "base/outfile.h"
#include "files/tracedat/encode.h"
#include "files/tracedat/pages.h"

/* What records need looked up. */
#define SF_DAT_WANTS                                                                   \
	(SF_HAS_COMM | SF_HAS_PROCESS | SF_HAS_FRAME | SF_HAS_STACK | SF_HAS_MAPPING | \
	 SF_HAS_SRCLINE | SF_HAS_TEXT)

/* It must not move. */
struct sf_dat_writer {
	const struct sf_session *session;
	const struct sf_outfile *file; /* for messages */
	struct sf_journal journal;     /* whose descriptor the writer never closes */
	struct sf_dat_ranges used;     /* the entries in it */
	struct sf_dat_encoder encoder;
	struct sf_dat_chunks *chunks;
	struct sf_dat_pages *pages;
	struct sf_map tasks; /* by tid */
	u64 now;
};

/* @session must know its byte order by now. It and @file must outlive the writer. */
void sf_dat_writer_init(struct sf_dat_writer *writer, const struct sf_session *session,
			const struct sf_outfile *file);
/* Accepts a zeroed one. */
void sf_dat_writer_release(struct sf_dat_writer *writer);

/* Starts a segment in the empty file @fd, which uses no entry of @taken. That may be NULL. */
void sf_dat_writer_begin(struct sf_dat_writer *writer, int fd, const struct sf_dat_ranges *taken);
int sf_dat_writer_add(struct sf_dat_writer *writer, const struct sf_record *record,
		      struct sf_error *err);
/* Puts into the journal all but the pages that are begun; see sf_dat_pages_save(). */
int sf_dat_writer_sync(struct sf_dat_writer *writer, struct sf_error *err);
/* Puts everything there, and last the memory buffer @about, which it empties; or NULL. */
int sf_dat_writer_end(struct sf_dat_writer *writer, struct sf_out *about, struct sf_error *err);

/*
 * Checks a segment that an earlier process wrote. Adds its entries to @used, and fills @about if it
 * was ended. -EBADMSG leaves its size at the damage.
 */
int sf_dat_segment_check(struct sf_journal *segment, struct sf_dat_ranges *used,
			 struct sf_out *about);

#endif
