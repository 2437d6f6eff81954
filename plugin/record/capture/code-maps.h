/* SPDX-License-Identifier: LGPL-2.1 */
/* The BPF maps of code-tables.h, and the hooks that void a table when its process changes. */
#ifndef SF_CAPTURE_CODE_MAPS_H
#define SF_CAPTURE_CODE_MAPS_H

#include "record/capture/bpf-object.h"
#include "record/plan/plan.h"

/* Zeroed if the plan needs none. Both maps are mapped, since a bpf() call makes the kernel skip. */
struct sf_code_maps {
	struct sf_code_slot *slots;
	struct sf_code_range *ranges;
	int slots_fd;
	int ranges_fd;
	struct sf_bpf hooks;
	bool sees_mappings; /* else no process may have a table */
	u64 since;	    /* when the hooks were in place */
};

int sf_code_maps_open(struct sf_code_maps *maps, const struct sf_plan *plan, struct sf_error *err);
void sf_code_maps_release(struct sf_code_maps *maps);

/* Has @bpf, which is yet to be loaded, use the maps. */
void sf_code_maps_share(const struct sf_code_maps *maps, const struct sf_bpf *bpf);

#endif
