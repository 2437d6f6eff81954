/* SPDX-License-Identifier: LGPL-2.1 */
/* A filter bound to an event that has every field, and its BPF form in the running kernel. */
#ifndef SF_TEST_RIG_H
#define SF_TEST_RIG_H

#include "filter/filter.h"
#include "record/capture/bpf-object.h"
#include "unit.h"

/* The raw data of the rig's tracepoint. */
struct rig_args {
	u16 common_type;
	u8 common_flags;
	u8 common_preempt_count;
	s32 common_pid;
	s32 code;
	s32 error; /* called errno */
	char comm[16];
	u32 path;     /* __data_loc */
	u32 relative; /* __rel_loc */
	u64 size;
	u8 address[4];
	char strings[36];
};

struct rig {
	struct sf_session session;
	struct sf_event *event;
	struct sf_filter *filter;
	struct sf_bound_filter *bound;
	struct sf_bpf bpf;
	u64 reads;
	struct sf_error err;
};

/* cmocka's set-up and tear-down. */
int rig_start(void **state);
int rig_stop(void **state);

/* Replaces the rig's filter. Returns false, with rig->err filled in, if it is refused. */
bool rig_try(struct rig *rig, const char *text, enum sf_bind_mode mode);
/* Likewise, and fails the test if it is. */
void rig_bind(struct rig *rig, const char *text);

/* Skips the test without the privilege. */
void rig_load(struct rig *rig, u64 available);
/* The kernel's verdict. The kernel also decodes values->mem. */
unsigned int rig_run(struct rig *rig, struct sf_values *values);

#endif
