/* SPDX-License-Identifier: LGPL-2.1 */
/* A walk up a copy of a user stack, one frame at a time. It knows nothing of files or symbols. */
#ifndef SF_SYMBOLS_WALK_H
#define SF_SYMBOLS_WALK_H

#include "model/session.h"
#include "symbols/arch.h"

struct sf_walk {
	const struct sf_arch *arch;
	u64 ip;
	bool after_call; /* else ip is where the thread was interrupted */
	u32 known;	 /* a bit for each register */
	u64 regs[SF_REGISTERS];
	const u8 *stack;
	u64 stack_start;
	u64 stack_size;
	const u8 *outer; /* has the bytes from inner_size on */
	u64 inner_size;
	const struct sf_frame_records *records; /* or NULL */
	bool has_holes;
	bool innermost;
	bool by_frame_pointer; /* the last step went by one */
	bool swap;
};

enum sf_step {
	SF_STEP_DONE,
	SF_STEP_OUTERMOST,
	SF_STEP_FAILED,
};

/* False if @raw lacks the instruction pointer. */
bool sf_walk_start(struct sf_walk *walk, const struct sf_arch *arch, const struct sf_raw_stack *raw,
		   bool big_endian);
/* Moves to the caller by @rule, or else by the frame pointer. */
enum sf_step sf_walk_step(struct sf_walk *walk, const struct sf_rule *rule);

/* Why the step from @walk by @rule would fail. */
enum sf_truncation sf_walk_explain(const struct sf_walk *walk, const struct sf_rule *rule);

/* These are false for a value that the sample does not hold. */
bool sf_walk_read(const struct sf_walk *walk, u64 addr, u64 *value);
bool sf_walk_evaluate(const struct sf_walk *walk, const struct sf_formula *formula, u64 cfa,
		      u64 *value);

static inline bool sf_walk_register(const struct sf_walk *walk, u64 reg, u64 *value)
{
	if (reg >= SF_REGISTERS || !(walk->known & 1U << reg))
		return false;
	*value = walk->regs[reg];
	return true;
}

/* The @size bytes at @addr, or NULL if the copy lacks any. */
static inline const u8 *sf_walk_bytes(const struct sf_walk *walk, u64 addr, u64 size)
{
	u64 offset = addr - walk->stack_start;

	if (offset < walk->inner_size)
		return size <= walk->inner_size - offset ? walk->stack + offset : NULL;
	if (offset < walk->stack_size && size <= walk->stack_size - offset)
		return walk->outer + (offset - walk->inner_size);
	return NULL;
}

static inline u64 sf_walk_word(const struct sf_walk *walk, u64 value)
{
	return walk->arch->word == sizeof(u32) ? (u32)value : value;
}

#endif
