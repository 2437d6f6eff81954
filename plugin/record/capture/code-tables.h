/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Fills the tables of code-tables.h. A process gets one once the filter has rejected enough of its
 * samples in user space, and again when a new mapping has voided that.
 */
#ifndef SF_CAPTURE_CODE_TABLES_H
#define SF_CAPTURE_CODE_TABLES_H

#include "record/capture/code-maps.h"
#include "symbols/survey.h"

/* The first three members must be set, and the rest zeroed. */
struct sf_code_tables {
	const struct sf_code_maps *maps;
	const struct sf_code_tests *tests;
	struct sf_machine *machine;
	struct sf_map demands;	 /* by pid */
	SF_VEC(u32) due;	 /* the pids that have had rejections since the last update */
	struct sf_map published; /* by a hash of its ranges: where each table is */
	u32 used;		 /* of the ranges */
	u64 kernel_rejections;
	struct sf_code_ranges ranges;
};

/* To be told of each record that the kernel kept and the filter then rejected. */
void sf_code_tables_note(struct sf_code_tables *tables, const struct sf_record *record);
/* The machine has seen every record before @time. This reads files for a moment at most. */
void sf_code_tables_update(struct sf_code_tables *tables, u64 time);
void sf_code_tables_release(struct sf_code_tables *tables);

#endif
