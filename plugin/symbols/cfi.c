// SPDX-License-Identifier: LGPL-2.1
#include "symbols/cfi.h"

#include <dwarf.h>

/* libdw asks for room for this many operations. */
#define SIMPLE_OPS 3

const struct sf_rule sf_no_rule;

static struct sf_formula copy_ops(const Dwarf_Op *ops, size_t count)
{
	return (struct sf_formula){
		.ops = memcpy(sf_alloc(count, sizeof(*ops)), ops, count * sizeof(*ops)),
		.nr_ops = count,
	};
}

static bool read_cfa(struct sf_rule *rule, Dwarf_Frame *frame)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || !count)
		return false;
	if (count == 1 && ops->atom == DW_OP_bregx && ops->number < SF_REGISTERS) {
		rule->cfa_reg = ops->number;
		rule->cfa.offset = (s32)ops->number2;
	} else {
		rule->cfa = copy_ops(ops, count);
	}
	return true;
}

static void read_register(struct sf_rule *rule, Dwarf_Frame *frame, unsigned int reg)
{
	struct sf_saved saved = { .reg = reg };
	Dwarf_Op room[SIMPLE_OPS], *ops;
	size_t count;

	if (dwarf_frame_register(frame, (int)reg, room, &ops, &count))
		return;
	/*
	 * Undefined is taken as unchanged but for the return address: libdw 0.188 calls x86-64's
	 * rbx undefined wherever a function leaves it alone.
	 */
	if (!count) {
		rule->outermost |= ops && reg == rule->return_reg;
		return;
	}
	saved.is_value = ops[count - 1].atom == DW_OP_stack_value;
	count -= saved.is_value;
	if (count == 1 && ops->atom == DW_OP_call_frame_cfa && saved.is_value)
		return; /* the stack pointer, which needs no rule */
	if (count == 1 && ops->atom == DW_OP_regx) {
		saved.address = copy_ops(&(Dwarf_Op){ DW_OP_bregx, ops->number }, 1);
		saved.is_value = true;
	} else if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
		   ops[1].atom == DW_OP_plus_uconst) {
		saved.address.offset = (s32)ops[1].number;
	} else {
		saved.address = copy_ops(ops, count);
	}
	rule->simple &= !saved.address.ops && !saved.is_value;
	rule->saved[rule->nr_saved++] = saved;
}

struct sf_rule *sf_rule_read(Dwarf_CFI *cfi, u64 address, unsigned int nr_registers)
{
	sf_cleanup(free) Dwarf_Frame *frame = NULL;
	struct sf_rule *rule;
	int return_reg;
	bool signal;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
		return NULL;
	return_reg = dwarf_frame_info(frame, NULL, NULL, &signal);
	if (return_reg < 0 || return_reg >= (int)nr_registers)
		return NULL;
	rule = sf_alloc(1, sizeof(*rule) + nr_registers * sizeof(*rule->saved));
	rule->return_reg = return_reg;
	rule->signal = signal;
	rule->simple = true;
	rule->known = read_cfa(rule, frame);
	for (unsigned int reg = 0; reg < nr_registers; reg++)
		read_register(rule, frame, reg);
	return sf_realloc(rule, 1, sizeof(*rule) + rule->nr_saved * sizeof(*rule->saved));
}

void sf_rule_summarize(struct sf_rule *rule, unsigned int sp, unsigned int fp)
{
	bool plain = rule->known && rule->simple && !rule->signal && !rule->outermost &&
		     !rule->cfa.ops && (rule->cfa_reg == sp || rule->cfa_reg == fp);

	for (const struct sf_saved *saved = rule->saved; saved < rule->saved + rule->nr_saved;
	     saved++) {
		plain &= saved->reg != sp && saved->address.offset < 0;
		if (saved->reg == rule->return_reg)
			rule->return_at = saved->address.offset;
		else if (saved->reg == fp)
			rule->fp_at = saved->address.offset;
	}
	rule->is_plain = plain && rule->return_at;
	rule->by_fp = rule->cfa_reg == fp;
}

void sf_rule_free(void *value)
{
	struct sf_rule *rule = value;

	if (rule == &sf_no_rule)
		return;
	for (unsigned int i = 0; i < rule->nr_saved; i++)
		free(rule->saved[i].address.ops);
	free(rule->cfa.ops);
	free(rule);
}
