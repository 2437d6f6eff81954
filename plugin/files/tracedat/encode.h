/* SPDX-License-Identifier: LGPL-2.1 */
/* Turns records into bytes, and collects the names and frames that those refer to. */
#ifndef SF_TRACEDAT_ENCODE_H
#define SF_TRACEDAT_ENCODE_H

#include "files/tracedat/chunks.h"
#include "files/tracedat/schema.h"

/* Entries of the dictionary, from @first up to but without @end. */
struct sf_dat_range {
	u32 first;
	u32 end;
};

struct sf_dat_ranges {
	struct sf_dat_range *at;
	size_t count;
	size_t room;
};

/* Entries that follow each other, and where their lines start among the pending words. */
struct sf_dat_run {
	struct sf_dat_range range;
	size_t offset;
};

struct sf_dat_encoder {
	bool swap;
	u8 ibs_quirks;
	struct sf_out bytes; /* the last record */
	/* By enum sf_dat_chunk: the lines that records need, until the caller takes them. */
	struct sf_out lines[SF_DAT_CHUNKS];
	SF_VEC(struct sf_dat_run) runs; /* likewise */
	u32 next_entry;
	struct sf_dat_ranges taken; /* by others, and above next_entry; the lowest last */
	struct sf_map functions;    /* the addresses of those that tracepoints point to */
	u64 lowest_function;	    /* among the words of stock trace-cmd's records, or 0 */
	/* Entries, by the session's ids; 0 for those that no record has used yet. */
	SF_VEC(u32) names;
	SF_VEC(u32) frames;
	/* The latest stack and its entries, since the next is often the same. */
	SF_VEC(const struct sf_frame *) last_stack;
	SF_VEC(u8) last_entries;

	/* These are the same in every segment, and change only when the session gains events. */
	struct sf_out preamble; /* the dictionary's first lines */
	u32 nr_preamble;
	SF_VEC(u32) events;			      /* entries, by index */
	SF_VEC(const struct tep_event *) tracepoints; /* from SF_DAT_FIRST_TRACEPOINT on */
	u32 nr_types;
	struct sf_map types; /* by the id that a tracepoint came with */
};

/* The preamble gets the events that @session has now. */
void sf_dat_encoder_init(struct sf_dat_encoder *encoder, const struct sf_session *session);
void sf_dat_encoder_release(struct sf_dat_encoder *encoder);

/* Catches up with the events of @session, which must be done before their records. */
void sf_dat_encoder_add_events(struct sf_dat_encoder *encoder, const struct sf_session *session);
/* From now on, records refer to no earlier line but the preamble, and to no entry of @taken. */
void sf_dat_encoder_restart(struct sf_dat_encoder *encoder, const struct sf_dat_ranges *taken);
void sf_dat_encoder_forget_frames(struct sf_dat_encoder *encoder);

/* The id that the tracepoint of a known event has in the file. */
u32 sf_dat_tracepoint_type(const struct sf_dat_encoder *encoder,
			   const struct tep_event *tracepoint);

/* Appends the start of a dictionary line. @letter is 't' for a name and 'd' for a frame. */
void sf_dat_begin_line(struct sf_out *out, u32 entry, char letter);
/* Notes the names for earlier frames with the ip and the unnamed_in of @frame. */
void sf_dat_encode_names(struct sf_dat_encoder *encoder, const struct sf_frame *frame);

/* Leaves in encoder->bytes, padded to 4, @record as it is stored under the time stamp @stamp. */
void sf_dat_encode(struct sf_dat_encoder *encoder, const struct sf_record *record, u64 stamp);

#endif
