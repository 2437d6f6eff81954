/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * The pieces of text that script and the formatter plugin share. All are safe on a terminal, and
 * those that print NAME=VALUE put a space before each.
 */
#ifndef SF_PRINT_PRINT_H
#define SF_PRINT_PRINT_H

#include "base/out.h"
#include "model/session.h"
#include "print/frame.h"

/* "[unknown]" for NULL. */
void sf_print_name(struct sf_out *out, const struct sf_name *name);
void sf_print_comm(struct sf_out *out, const char comm[SF_COMM_LEN]);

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
		  u8 quirks);
/* In the form of perf script's "brstack". */
void sf_print_branches(struct sf_out *out, const struct sf_record *record);

/* What only a record of its kind has, such as a wait's times; then any arguments and span. */
void sf_print_details(struct sf_out *out, const struct sf_record *record);

/* A probe's arguments as a list, with null for one that could not be read. */
void sf_print_args_json(struct sf_json *json, const char *key, const struct sf_values *v);

/* The bits of struct sf_branch's flags. */
#define SF_BRANCH_MISPREDICTED	1
#define SF_BRANCH_PREDICTED	2
#define SF_BRANCH_IN_TX		4
#define SF_BRANCH_ABORT		8
#define SF_BRANCH_CYCLES(flags) ((flags) >> 4 & 0xffff)

#endif
