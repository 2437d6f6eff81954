// SPDX-License-Identifier: LGPL-2.1
/* The DWARF expressions that call frame information has: for PLTs, signals and realigned stacks. */
#include <dwarf.h>

#include "symbols/walk.h"

#define MAX_OPERANDS 16

struct operands {
	u64 at[MAX_OPERANDS];
	size_t count;
};

/* The value that @op pushes without looking at the stack. */
static bool produce(const struct sf_walk *walk, const Dwarf_Op *op, u64 cfa, u64 *value)
{
	bool numbered = op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31;

	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
		*value = op->atom - DW_OP_lit0;
	} else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts) {
		*value = op->number;
	} else if (op->atom == DW_OP_call_frame_cfa) {
		*value = cfa;
	} else if (numbered || op->atom == DW_OP_bregx) {
		if (!sf_walk_register(walk, numbered ? (u64)op->atom - DW_OP_breg0 : op->number,
				      value))
			return false;
		*value += numbered ? op->number : op->number2;
	} else {
		return false;
	}
	return true;
}

static bool combine(u8 atom, u64 *left, u64 right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left = right < 64 ? *left << right : 0;
		return true;
	case DW_OP_ge:
		*left = (s64)*left >= (s64)right;
		return true;
	default:
		return false;
	}
}

static bool apply(const struct sf_walk *walk, const Dwarf_Op *op, u64 cfa, struct operands *stack)
{
	u64 *top;

	if (stack->count < MAX_OPERANDS && produce(walk, op, cfa, &stack->at[stack->count])) {
		stack->count++;
		return true;
	}
	if (!stack->count)
		return false;
	top = &stack->at[stack->count - 1];
	switch (op->atom) {
	case DW_OP_deref:
		return sf_walk_read(walk, sf_walk_word(walk, *top), top);
	case DW_OP_plus_uconst:
		*top += op->number;
		return true;
	case DW_OP_drop:
		stack->count--;
		return true;
	default:
		return --stack->count && combine(op->atom, top - 1, *top);
	}
}

bool sf_walk_evaluate(const struct sf_walk *walk, const struct sf_formula *formula, u64 cfa,
		      u64 *value)
{
	struct operands stack = { .count = 0 };

	for (u32 i = 0; i < formula->nr_ops; i++)
		if (!apply(walk, &formula->ops[i], cfa, &stack))
			return false;
	if (stack.count)
		*value = sf_walk_word(walk, stack.at[stack.count - 1]);
	return stack.count;
}
