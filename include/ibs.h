/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/* The raw payload of an AMD IBS sample: a 32-bit capability word, then 64-bit registers. */
#ifndef SF_IBS_H
#define SF_IBS_H

/* In the order of the payload, which leaves out a register whose capability is missing. */
enum sf_ibs_op_reg {
	SF_IBS_OP_CTL,
	SF_IBS_OP_RIP,
	SF_IBS_OP_DATA,
	SF_IBS_OP_DATA2,
	SF_IBS_OP_DATA3,
	SF_IBS_OP_LIN_ADDR,
	SF_IBS_OP_PHYS_ADDR,
	SF_IBS_OP_BRANCH_TARGET,
	SF_IBS_OP_DATA4,
	SF_IBS_OP_REGS,
};

enum sf_ibs_fetch_reg {
	SF_IBS_FETCH_CTL,
	SF_IBS_FETCH_LIN_ADDR,
	SF_IBS_FETCH_PHYS_ADDR,
	SF_IBS_FETCH_CTL_EXT,
	SF_IBS_FETCH_REGS,
};

#define SF_IBS_CAP_BRANCH_TARGET (1U << 5)
#define SF_IBS_CAP_FETCH_CTL_EXT (1U << 9)
#define SF_IBS_CAP_DATA4	 (1U << 10)
#define SF_IBS_CAP_ZEN4		 (1U << 11)
#define SF_IBS_CAP_LDLAT	 (1U << 12)
#define SF_IBS_CAP_STREAMING	 (1U << 16)
#define SF_IBS_CAP_PAGE_SIZE	 (1U << 19)

#endif
