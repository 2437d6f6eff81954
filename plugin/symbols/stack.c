// SPDX-License-Identifier: LGPL-2.1
/* From a stack as the kernel gave it to frames. */
#include <linux/perf_event.h>

#include "symbols/state.h"

/* Turns perf's chain of addresses and context markers into frames. */
static void add_chain(struct sf_machine *machine, struct sf_process *process,
		      const struct sf_raw_stack *raw, unsigned int lines, struct sf_frames *frames)
{
	const struct sf_frame **out = frames->at + frames->count;
	unsigned int how = lines, next = lines | SF_LOOKUP_RETURN;

	if (raw->nr_ips && sf_kernel_owns(&machine->kernel, raw->ips[0]))
		how = next = SF_LOOKUP_KERNEL;
	for (const u64 *ip = raw->ips; ip < raw->ips + raw->nr_ips; ip++) {
		if (sf_unlikely(*ip >= (u64)PERF_CONTEXT_MAX)) {
			bool kernel = *ip == (u64)PERF_CONTEXT_KERNEL;

			/* A guest's addresses mean nothing in the host's mappings. */
			if (!kernel && *ip != (u64)PERF_CONTEXT_USER)
				process = &machine->nobody;
			how = kernel ? SF_LOOKUP_KERNEL : lines;
			next = kernel ? how : how | SF_LOOKUP_RETURN;
			continue;
		}
		*out++ = sf_site_of(machine, process, *ip, how)->frame;
		how = next;
	}
	frames->count = out - frames->at;
}

struct sf_stack sf_stack_resolve(struct sf_machine *machine, struct sf_process *process,
				 const struct sf_raw_stack *raw, unsigned int how,
				 struct sf_frames *frames)
{
	struct sf_stack stack = { 0 };

	/* The first place is left for the record's own frame, in case the stack lacks it. */
	if (sf_unlikely(frames->room <= raw->nr_ips))
		frames->at = sf_vec_grow(frames->at, &frames->room, (size_t)raw->nr_ips + 1,
					 sizeof(const struct sf_frame *));
	frames->count = 1;
	add_chain(machine, process, raw, how, frames);
	stack.truncated = raw->max_ips && frames->count - 1 >= raw->max_ips;
	stack.frames = frames->at + 1;
	stack.depth = frames->count - 1;
	return stack;
}
