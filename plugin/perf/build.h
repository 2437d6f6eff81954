/* SPDX-License-Identifier: LGPL-2.1 */
/* Makes side-band records as the kernel would have written them. */
#ifndef SF_PERF_BUILD_H
#define SF_PERF_BUILD_H

#include <linux/perf_event.h>

#include "base/out.h"

/* What follows the header of a PERF_RECORD_MMAP2, up to the path. */
struct sf_mmap2_body {
	u32 pid, tid;
	u64 start, len, pgoff;
	union {
		struct {
			u32 major, minor;
			u64 inode, generation;
		};
		struct { /* with PERF_RECORD_MISC_MMAP_BUILD_ID */
			u8 build_id_size, reserved[3];
			u8 build_id[20];
		};
	};
	u32 prot, flags;
};

/* Appends a record of @body, @name and @trailer bytes of zeros, and sets its size. */
void sf_perf_build(struct sf_out *out, struct perf_event_header header, const void *body,
		   size_t body_len, const char *name, size_t trailer);

#endif
