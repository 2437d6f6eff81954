/* SPDX-License-Identifier: LGPL-2.1 */
/* An open perf.data. open.c reads it up to the first sample, and read.c from there on. */
#ifndef SF_PERFDATA_SOURCE_H
#define SF_PERFDATA_SOURCE_H

#include "files/perfdata/deliver.h"
#include "files/perfdata/origin.h"
#include "files/perfdata/perfdata.h"

struct sf_perfdata {
	struct sf_source source;
	char *name;	 /* for messages */
	char *directory; /* of the directory form, or NULL */
	int fd;
	int pipe_copy; /* holds what came through a pipe, if that must be read twice; or -1 */
	struct sf_perf_header header;
	struct sf_perf_reader reader;
	struct sf_perf_order *order;
	struct sf_perf_delivery delivery;
	struct sf_perf_anchor anchor;

	/* The body of AUXTRACE_INFO, and where the record after it is. */
	u8 *aux_info;
	size_t aux_info_size;
	u64 aux_start;

	bool hashing; /* a pipe's id is a hash of its records up to the first data */
	bool ended;
	u64 last_time;	 /* of the latest record in the file */
	u64 latest_time; /* the highest so far */
	u64 round_time;	 /* latest_time as the previous round ended */
	u64 round_bytes; /* queued since then */
};

/* Takes in the next record, which stays in @item. At the end or at damage, sets ended instead. */
int sf_perfdata_step(struct sf_perfdata *data, struct sf_perf_queued *item, struct sf_error *err);
int sf_perfdata_read(struct sf_source *source, struct sf_sink *sink, struct sf_error *err);

/*
 * Notes @cause as damage if @code says so, and returns 0; any other failure gets the file's name.
 */
int sf_perfdata_note_damage(struct sf_perfdata *data, int code, u64 offset, struct sf_error *cause);
/* Returns 0, or -EBADMSG for the damage that was noted. */
int sf_perfdata_verdict(const struct sf_perfdata *data, struct sf_error *err);

/* aux.c */

/* Keeps AUXTRACE_INFO if it is Intel PT's, and steps over the data of an AUXTRACE. */
int sf_perfdata_take_aux(struct sf_perfdata *data, struct sf_perf_record *record,
			 struct sf_error *err);
/* The event that the Intel PT data belongs to, or NULL. */
const struct sf_perf_event *sf_perfdata_pt_event(const struct sf_perfdata *data);
/* Makes the decoder, and gives it all buffers. */
int sf_perfdata_start_pt(struct sf_perfdata *data, const char *itrace, struct sf_error *err);

#endif
