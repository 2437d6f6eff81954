/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * A BPF program's struct sf_stack_copy, on its way into the backlog and out of it. The outer part
 * of a stack seldom changes between samples, so it is sent once, and stored once in each piece of
 * a block. A block therefore needs no other, as recovery demands.
 */
#ifndef SF_FILES_SPOOL_COPY_H
#define SF_FILES_SPOOL_COPY_H

#include "base/cursor.h"
#include "files/spool/backlog.h"
#include "model/record.h"
#include "stack-copy.h"

#define SF_COPY_BASES 16

/* What one ring's copies need of those before them. It starts as zeros. */
struct sf_copy_writer {
	u8 *last;      /* SF_COPY_BYTES, which end with the ring's latest stack */
	u32 last_size; /* 0 if that is not known */
	u32 sequence;  /* that the next copy should have */
	/* The latest stacks that are in the block in full. */
	struct sf_copy_base {
		u64 piece;
		u64 top;
		const u8 *end;
		u32 size;
	} bases[SF_COPY_BASES];
	/* The base of the latest stack, and how much the two have in common. */
	const struct sf_copy_base *last_base;
	u32 last_shared;
};

/* Writes a record whose sample, if it is one, has a callchain and then @head bytes of message. */
void sf_copy_write(struct sf_copy_writer *writer, struct sf_stream *stream,
		   const struct perf_event_header *record, size_t head);
/* Likewise for a sample of @attr with PERF_SAMPLE_STACK_USER, whose unused room is left out too. */
void sf_copy_write_dump(struct sf_copy_writer *writer, struct sf_stream *stream,
			const struct perf_event_header *record, const struct perf_event_attr *attr);
void sf_copy_writer_release(struct sf_copy_writer *writer);

/* What a raw stack points to, besides the message. */
struct sf_copy_room {
	u64 regs[SF_ARM64_REGS];
	struct sf_frame_records records;
};

/*
 * Sets the user part of @stack. @piece is where the piece that holds the copy starts. A damaged
 * copy leaves @cur overrun.
 */
void sf_copy_read(struct sf_cursor *cur, const void *piece, struct sf_copy_room *room,
		  struct sf_raw_stack *stack);
/* Completes the @stack that was parsed from such a sample. False if that is damaged. */
bool sf_copy_read_dump(const void *piece, struct sf_raw_stack *stack);

#endif
