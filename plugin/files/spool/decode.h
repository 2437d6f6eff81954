/* SPDX-License-Identifier: LGPL-2.1 */
/* From the records of the recorder's streams to records for a sink. */
#ifndef SF_SPOOL_DECODE_H
#define SF_SPOOL_DECODE_H

#include "files/spool/copy.h"
#include "files/spool/manifest.h"
#include "model/stream.h"
#include "symbols/machine.h"

struct sf_decoder {
	struct sf_source *source;
	struct sf_manifest manifest;
	struct sf_perf_scratch *scratch;
	struct sf_map sharers; /* the events of shared rings, by ring and tracepoint id */
	const struct sf_unwound *unwound; /* for the next sample, or NULL */
	const void *piece;		  /* where that of the next record starts */
	struct sf_record record;
	u64 ips[2 * SF_BPF_FRAMES + 2];
	u64 regs[4];
	struct sf_copy_room room;
	struct sf_copy_room waker_room;
	bool foresees; /* it passes on the spans that are still open, too */
	bool is_ahead; /* it only helps to unwind, so it must leave feeds alone */
};

/* Where a record comes from, and what is remembered between the records of that stream. */
struct sf_feed {
	int source;
	int cpu;
	bool has_uid; /* the program has sent these for the sample that comes next */
	u32 uid;
	u32 gid;
	SF_VEC(u8) copy; /* likewise: the stack of that sample, or of the next wait's waker */
};

/*
 * Sets up the session and the machine of the zeroed @source. The release frees those too. With held
 * files in @options, the manifest is that of this process.
 */
int sf_decoder_open(struct sf_decoder *decoder, struct sf_source *source,
		    const struct sf_out *manifest, struct sf_machine_options options,
		    struct sf_error *err);
void sf_decoder_release(struct sf_decoder *decoder);

/* Whether @feed's source is one that the manifest knows. Only such a feed may be decoded. */
bool sf_decoder_knows(const struct sf_decoder *decoder, const struct sf_feed *feed);

/* 0 if @record has none. It is aligned and whole, here and below. */
u64 sf_decoder_time(const struct sf_decoder *decoder, const struct sf_feed *feed,
		    const struct perf_event_header *record);

/* Orders the streams whose records have one time: tasks and mappings come before samples. */
u64 sf_decoder_rank(const struct sf_decoder *decoder, const struct sf_feed *feed);

/* Whether @record is a sample with a copy of the user stack. Taking one changes no machine. */
bool sf_decoder_has_user_stack(const struct sf_decoder *decoder, const struct sf_feed *feed,
			       const struct perf_event_header *record);

/* Passes what @record holds to @sink, or to the machine. */
int sf_decoder_take(struct sf_decoder *decoder, struct sf_feed *feed,
		    const struct perf_event_header *record, struct sf_sink *sink,
		    struct sf_error *err);

#endif
