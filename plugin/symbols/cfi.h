/* SPDX-License-Identifier: LGPL-2.1 */
/* Call frame information, boiled down to one rule for each address that is asked about. */
#ifndef SF_SYMBOLS_CFI_H
#define SF_SYMBOLS_CFI_H

#include <elfutils/libdw.h>

#include "base/map.h"

/* DWARF's numbers for the general registers stay below this on every supported machine. */
#define SF_REGISTERS 32

/* A value. With no @ops, it is @offset from a base that depends on its use. */
struct sf_formula {
	Dwarf_Op *ops;
	u32 nr_ops;
	s32 offset;
};

/* Where the caller's value of a register is. The base is the canonical frame address. */
struct sf_saved {
	struct sf_formula address;
	u8 reg;
	bool is_value; /* the formula gives the value itself, not its address */
};

/* How to get from a frame to its caller's. A register that is not listed keeps its value. */
struct sf_rule {
	struct sf_formula cfa; /* the base is @cfa_reg */
	u8 cfa_reg;
	u8 return_reg;
	u8 nr_saved;
	bool known;	/* else nothing here means anything */
	bool outermost; /* there is no caller */
	bool signal;	/* the caller was interrupted, and made no call */
	bool simple;	/* every register is saved at an offset from the frame address */
	/* sf_rule_summarize() sets these where a step needs only the stack and frame pointers. */
	bool is_plain;
	bool by_fp;    /* else @cfa_reg is the stack pointer */
	s32 return_at; /* from the frame address */
	s32 fp_at;     /* likewise; 0 if it keeps its value */
	struct sf_saved saved[];
};

extern const struct sf_rule sf_no_rule;

/* The rule at a link-time address, to be freed; or NULL. */
struct sf_rule *sf_rule_read(Dwarf_CFI *cfi, u64 address, unsigned int nr_registers);
/* @sp and @fp are the numbers of those two registers. */
void sf_rule_summarize(struct sf_rule *rule, unsigned int sp, unsigned int fp);
/* Takes a rule, in the form that sf_map_release() wants. */
void sf_rule_free(void *value);

#endif
