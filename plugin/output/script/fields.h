/* SPDX-License-Identifier: LGPL-2.1 */
/* Which columns script prints, as -F chooses them. */
#ifndef SF_SCRIPT_FIELDS_H
#define SF_SCRIPT_FIELDS_H

#include "base/error.h"
#include "model/session.h"

enum sf_script_field {
	SF_F_COMM = 1 << 0,
	SF_F_PID = 1 << 1,
	SF_F_TID = 1 << 2,
	SF_F_CPU = 1 << 3,
	SF_F_MISC = 1 << 4,
	SF_F_TIME = 1 << 5,
	SF_F_PERIOD = 1 << 6,
	SF_F_EVENT = 1 << 7,
	SF_F_FLAGS = 1 << 8,
	SF_F_TRACE = 1 << 9,
	SF_F_SYNTH = 1 << 10,
	SF_F_ADDR = 1 << 11,
	SF_F_DATA_SRC = 1 << 12,
	SF_F_WEIGHT = 1 << 13,
	SF_F_INS_LAT = 1 << 14,
	SF_F_RETIRE_LAT = 1 << 15,
	SF_F_CGROUP = 1 << 16,
	SF_F_MAPPING = 1 << 17,
	SF_F_IBS = 1 << 18,
	SF_F_IP = 1 << 19,
	SF_F_SYM = 1 << 20,
	SF_F_SYMOFF = 1 << 21,
	SF_F_DSO = 1 << 22,
	SF_F_SRCLINE = 1 << 23,
	SF_F_BRSTACK = 1 << 24,
	SF_F_LAST = 1 << 25, /* the first of sf_script_last; the others have the bits above */
};

/* The fields that describe a place in code. */
#define SF_F_PLACE (SF_F_IP | SF_F_SYM | SF_F_DSO | SF_F_SRCLINE)

/* "-F TYPE:FIELDS" chooses for one class of events. */
enum sf_script_class {
	SF_SCRIPT_SAMPLE,
	SF_SCRIPT_TRACE,
	SF_SCRIPT_SYNTH,
	SF_SCRIPT_CLASSES,
};

/* A zeroed one means the defaults. */
struct sf_script_fields {
	bool replaced; /* a plain list took the place of the defaults */
	u32 added;
	u32 removed;
};

int sf_script_fields_parse(struct sf_script_fields fields[SF_SCRIPT_CLASSES], const char *list,
			   struct sf_error *err);

enum sf_script_class sf_script_class_of(const struct sf_event *event);

/* The fields to print for @event. */
u32 sf_script_fields_of(const struct sf_script_fields fields[SF_SCRIPT_CLASSES],
			const struct sf_event *event);

/* Warns of each field that was asked for by name and that no event of @session has. */
void sf_script_fields_check(const struct sf_script_fields fields[SF_SCRIPT_CLASSES],
			    const struct sf_session *session);

#endif
