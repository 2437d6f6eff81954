// SPDX-License-Identifier: LGPL-2.1
/*
 * The kernel may put off walking a user stack until the task returns to user space. The samples
 * then end in a marker and a cookie, and one later record has the stack for all of them.
 */
#include "files/perfdata/deliver.h"

#define CONTEXT_USER_DEFERRED ((u64)-640)

struct user_stack {
	u32 count;
	u64 ips[];
};

int sf_perf_deferred_hold(struct sf_perf_delivery *delivery, const struct sf_perf_record *raw,
			  struct sf_error *err)
{
	struct sf_cursor cur = raw->body;
	u64 cookie = sf_cursor_u64(&cur);
	struct sf_raw_stack parsed = { 0 };
	struct user_stack *stack;

	sf_perf_parse_callchain(&cur, delivery->scratch, &parsed);
	if (cur.overrun || sf_map_get(&delivery->deferred, cookie))
		return sf_cursor_check(&cur, "a deferred stack", err);
	stack = sf_alloc(1, sizeof(*stack) + parsed.nr_ips * sizeof(u64));
	stack->count = parsed.nr_ips;
	memcpy(stack->ips, parsed.ips, parsed.nr_ips * sizeof(u64));
	sf_map_add(&delivery->deferred, cookie, stack);
	return 0;
}

void sf_perf_deferred_drop(struct sf_perf_delivery *delivery, const struct sf_perf_record *raw)
{
	struct sf_cursor cur = raw->body;

	free(sf_map_remove(&delivery->deferred, sf_cursor_u64(&cur)));
}

void sf_perf_deferred_join(struct sf_perf_delivery *delivery, struct sf_raw_stack *stack)
{
	const struct user_stack *user;
	u64 *ips;

	if (stack->nr_ips < 2 || stack->ips[stack->nr_ips - 2] != CONTEXT_USER_DEFERRED)
		return;
	user = sf_map_get(&delivery->deferred, stack->ips[stack->nr_ips - 1]);
	stack->nr_ips -= 2;
	/* It was lost, or the task slept for longer than the queue reaches. */
	if (!user) {
		stack->max_ips = 1;
		return;
	}
	ips = delivery->joined.at = sf_vec_grow(delivery->joined.at, &delivery->joined.room,
						stack->nr_ips + 1 + user->count, sizeof(u64));
	memcpy(ips, stack->ips, stack->nr_ips * sizeof(u64));
	ips[stack->nr_ips] = PERF_CONTEXT_USER;
	memcpy(ips + stack->nr_ips + 1, user->ips, user->count * sizeof(u64));
	stack->ips = ips;
	stack->nr_ips += 1 + user->count;
}
