/* SPDX-License-Identifier: LGPL-2.1 */
/* Turns records into bytes, and collects the names and frames that those refer to. */
#ifndef SF_TRACEDAT_ENCODE_H
#define SF_TRACEDAT_ENCODE_H

#include "files/tracedat/schema.h"

struct sf_dat_encoder {
	bool swap;
	bool ibs_errata;
	struct sf_out bytes;	/* the last record */
	struct sf_out kallsyms; /* the dictionary */
	u32 nr_entries;
	struct sf_map functions; /* the names of those that tracepoints point to, by address */
	/* Entries, by the session's ids; 0 for those that no record has used yet. */
	SF_VEC(u32) names;
	SF_VEC(u32) frames;
	SF_VEC(u32) events;
	/* The latest stack and its entries, since the next is often the same. */
	SF_VEC(const struct sf_frame *) last_stack;
	SF_VEC(u8) last_entries;
	SF_VEC(const struct tep_event *) tracepoints; /* from SF_DAT_FIRST_TRACEPOINT on */
	struct sf_map types;			      /* by the id that a tracepoint came with */
};

void sf_dat_encoder_init(struct sf_dat_encoder *encoder);
void sf_dat_encoder_release(struct sf_dat_encoder *encoder);

/* The dictionary entry of @event, and the id that @tracepoint has in the file. */
u32 sf_dat_event_entry(struct sf_dat_encoder *encoder, const struct sf_event *event);
u32 sf_dat_tracepoint_type(struct sf_dat_encoder *encoder, const struct tep_event *tracepoint);

/* Ends encoder->kallsyms with the functions that the tracepoints' records pointed to. */
void sf_dat_add_functions(struct sf_dat_encoder *encoder);

/* Leaves in encoder->bytes, padded to 4, @record as it is stored under the time stamp @stamp. */
void sf_dat_encode(struct sf_dat_encoder *encoder, const struct sf_record *record, u64 stamp);

#endif
