/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * The pieces of text that script and the formatter plugin share. All are safe on a terminal, and
 * those that print NAME=VALUE put a space before each.
 */
#ifndef SF_PRINT_PRINT_H
#define SF_PRINT_PRINT_H

#include "base/out.h"
#include "model/session.h"

/* One call of a frame: the inlined ones count from 0, and the function itself is the last. */
static inline struct sf_inline sf_frame_call(const struct sf_frame *frame, u32 index)
{
	if (index < frame->nr_inlines)
		return frame->inlines[index];
	return (struct sf_inline){ frame->sym, frame->file, frame->line };
}

/* "[unknown]" for NULL. */
void sf_print_name(struct sf_out *out, const struct sf_name *name);
void sf_print_comm(struct sf_out *out, const char comm[SF_COMM_LEN]);
/* The name of one call of @frame, and with @offset how far into a function that is not inlined. */
void sf_print_call(struct sf_out *out, const struct sf_frame *frame, u32 index, bool offset);
/* "file.c:12", without the directory. */
void sf_print_line(struct sf_out *out, const struct sf_inline *call);

enum sf_frame_part {
	SF_FRAME_SYM = 1 << 0,
	SF_FRAME_OFFSET = 1 << 1,
	SF_FRAME_LINE = 1 << 2, /* where it is known */
	SF_FRAME_FILE = 1 << 3, /* the dso without its directory, where it is known */
	SF_FRAME_PATH = 1 << 4, /* the dso in full, or [unknown] */
};

/* " main+0x1c file.c:12 (ls)", or such of it as @parts asks for. An inlined call says so. */
void sf_print_frame(struct sf_out *out, const struct sf_frame *frame, u32 index,
		    unsigned int parts);

/* Those of @list that @record has. */
void sf_print_fields(struct sf_out *out, const struct sf_field_list *list,
		     const struct sf_record *record);
void sf_print_number(struct sf_out *out, const char *name, u64 value);
void sf_print_hex(struct sf_out *out, const char *name, u64 value);

/* Most events fill in a data_src that says nothing. */
static inline bool sf_mem_is_known(const struct sf_mem *mem)
{
	return memcmp(mem, &(struct sf_mem){ 0 }, sizeof(*mem)) != 0;
}

/* Each part that is known, as the filter spells it. */
void sf_print_mem(struct sf_out *out, const struct sf_mem *mem);
/* Prints nothing unless @kind is one of IBS's. */
void sf_print_ibs(struct sf_out *out, const struct sf_record *record, enum sf_raw_kind kind,
		  bool errata);
/* In the form of perf script's "brstack". */
void sf_print_branches(struct sf_out *out, const struct sf_record *record);

/* What only a record of its kind has: a wait's times, an event's type and vector, and so on. */
void sf_print_details(struct sf_out *out, const struct sf_record *record);

/* The bits of struct sf_branch's flags. */
#define SF_BRANCH_MISPREDICTED	1
#define SF_BRANCH_PREDICTED	2
#define SF_BRANCH_IN_TX		4
#define SF_BRANCH_ABORT		8
#define SF_BRANCH_CYCLES(flags) ((flags) >> 4 & 0xffff)

#endif
