/* SPDX-License-Identifier: LGPL-2.1 */
/* What a spool says of itself, so that it can be finished without its recorder. */
#ifndef SF_SPOOL_MANIFEST_H
#define SF_SPOOL_MANIFEST_H

#include "files/spool/records.h"
#include "files/spool/spool.h"

/* How to read the streams of one event. */
struct sf_layout {
	struct perf_event_attr attr;
	u32 path;  /* enum sf_path */
	u32 words; /* as in struct sf_sample_config */
	u32 fixed_uid;
	u32 uid;
	u32 gid;
	u32 is_side_band;
	u32 ring; /* the event whose streams hold its samples */
	u32 shares_ring;
	u32 copies_stack; /* a struct sf_stack_copy ends each message */
	u32 waker_stack;
	u64 fields;   /* SF_HAS_*: what is recorded */
	char *filter; /* still to be applied, or NULL */
};

struct sf_manifest {
	SF_VEC(struct sf_layout) layouts; /* by event index */
	const struct sf_layout
		*decoded; /* whose filter applies to the events after those, or NULL */
	bool live; /* read by the recorder that wrote it, whose descriptors a note may name */
	bool this_boot;
	u64 wall_offset; /* from the time of a record to CLOCK_REALTIME */
};

/* @manifest needs its wall_offset, and a layout for each event of @session. */
void sf_manifest_encode(const struct sf_manifest *manifest, const struct sf_session *session,
			struct sf_out *out);
/* Needs live set. Fills in the origin and the events of the empty @session too. */
int sf_manifest_decode(struct sf_manifest *manifest, const struct sf_out *bytes,
		       struct sf_session *session, struct sf_error *err);

int sf_manifest_write(const struct sf_spool *spool, const struct sf_out *bytes,
		      struct sf_error *err);
/* Fills the memory buffer @bytes. Refuses the spool of another release. */
int sf_manifest_read(const struct sf_spool *spool, struct sf_out *bytes, struct sf_error *err);
void sf_manifest_release(struct sf_manifest *manifest);

#endif
