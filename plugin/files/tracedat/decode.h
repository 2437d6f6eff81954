/* SPDX-License-Identifier: LGPL-2.1 */
/* Turns the bytes of our records back into records, for the reader and the formatter plugin. */
#ifndef SF_TRACEDAT_DECODE_H
#define SF_TRACEDAT_DECODE_H

#include "files/tracedat/schema.h"

/* What a dictionary entry has been read as, so far. */
struct sf_dat_entry {
	const struct sf_name *name;
	const struct sf_frame *frame;
	struct sf_event *event;
};

struct sf_dat_frames {
	const struct sf_frame **at;
	size_t room;
};

struct sf_dat_mem {
	u64 data_src;
	struct sf_mem mem;
};

/* The owner zeroes it and sets the first four members. */
struct sf_dat_decoder {
	struct sf_session *session;
	/* The word of a dictionary entry, or NULL if there is none. */
	const char *(*word)(struct sf_dat_decoder *decoder, u32 entry);
	bool swap;
	bool skip_stacks;

	/* These two are of the last record that had raw data. */
	enum sf_raw_kind raw_kind;
	u8 ibs_quirks;

	SF_VEC(struct sf_dat_entry) entries;
	struct sf_dat_frames stack;
	struct sf_dat_frames waker_stack;
	SF_VEC(struct sf_branch) branches;
	SF_VEC(struct sf_bucket) buckets;
	struct sf_evd evds[SF_MAX_EVDS];
	struct sf_dat_mem mems[64];
};

void sf_dat_decoder_release(struct sf_dat_decoder *decoder);

/* Adds the event that is named at @address. NULL if none is, or it has been added before. */
struct sf_event *sf_dat_decoder_add_event(struct sf_dat_decoder *decoder, u64 address,
					  enum sf_kind kind);

/*
 * Fills in @record, which then points into @bytes and the decoder. Gives SF_DAT_UNKNOWN for a
 * record of a kind or an event that the decoder does not know, and -EBADMSG for a damaged one.
 */
int sf_dat_decode(struct sf_dat_decoder *decoder, const void *bytes, size_t size, u64 stamp,
		  u32 cpu, struct sf_record *record);

#endif
