// SPDX-License-Identifier: LGPL-2.1
#include "files/tracedat/foreign-stacks.h"

#include "base/cursor.h"
#include "host/kallsyms.h"
#include "print/tracepoint.h"
#include "symbols/kernel.h"

/* FTRACE_STACK_ENTRIES. A kernel_stack grows beyond it, and a user_stack does not. */
#define USER_STACK_ROOM 8

void sf_dat_stacks_load(struct sf_dat_stacks *stacks, const char *kallsyms)
{
	for (const char *line = kallsyms; line && strchr(line, '\n');) {
		struct sf_ksym symbol = sf_ksym_parse(line);

		if (symbol.module && !sf_map_get(&stacks->modules, symbol.addr))
			sf_map_add(&stacks->modules, symbol.addr,
				   (void *)sf_session_name(stacks->session, symbol.module,
							   symbol.end - symbol.module));
		line = symbol.end + 1;
	}
}

static const struct sf_frame *frame_at(struct sf_dat_stacks *stacks, u64 ip, bool kernel)
{
	struct sf_session *session = stacks->session;
	const struct sf_frame *known = sf_map_get(&stacks->known, ip);
	const char *name = kernel && !known ? tep_find_function(session->tep, ip) : NULL;
	struct sf_frame frame = { .ip = ip, .kernel = kernel };

	if (known)
		return known;
	if (name) {
		frame.sym = sf_session_str(session, name);
		frame.offset = ip - tep_find_function_address(session->tep, ip);
		frame.dso = sf_map_get(&stacks->modules, ip - frame.offset) ?:
				    sf_session_str(session, SF_KERNEL_NAME);
	}
	known = sf_session_frame(session, &frame);
	sf_map_add(&stacks->known, ip, (void *)known);
	return known;
}

void sf_dat_stacks_add(struct sf_dat_stacks *stacks, struct sf_record *record, bool swap)
{
	struct sf_cursor cur = sf_cursor_over(record->raw, record->raw_size, 0, swap);
	bool kernel = !strcmp(record->event->tracepoint->name, "kernel_stack");
	size_t step = stacks->session->origin.long_size;

	stacks->frames.count = 0;
	sf_cursor_bytes(&cur, (u32)sf_tracepoint_callers(record->event->tracepoint)->offset);
	while (sf_cursor_left(&cur) >= step) {
		u64 ip = step == 8 ? sf_cursor_u64(&cur) : sf_cursor_u32(&cur);

		/* Old kernels end the list with ULONG_MAX. */
		if (!ip || ip == UINT64_MAX >> (64 - 8 * step))
			break;
		*sf_vec_add(&stacks->frames) = frame_at(stacks, ip, kernel);
	}
	if (!stacks->frames.count)
		return;
	record->stack = (struct sf_stack){ stacks->frames.at, stacks->frames.count };
	if (!kernel && stacks->frames.count >= USER_STACK_ROOM)
		record->stack.truncated = SF_TRUNCATED_UNKNOWN;
	record->frame = stacks->frames.at[0];
	record->v.ip = record->frame->ip;
	record->v.has |= SF_HAS_IP | SF_HAS_FRAME | SF_HAS_STACK;
}

void sf_dat_stacks_release(struct sf_dat_stacks *stacks)
{
	sf_map_release(&stacks->modules, NULL);
	sf_map_release(&stacks->known, NULL);
	free(stacks->frames.at);
}
