/* SPDX-License-Identifier: LGPL-2.1 */
/* data_src words as each driver builds them, with what its source says that they mean. */
#ifndef SF_TEST_KNOWN_WORDS_H
#define SF_TEST_KNOWN_WORDS_H

#include <linux/types.h>

/* The kernel's layout, field by field, apart from the decoder's own constants. */
#define SRC(op, lvl, snoop, lock, tlb, num, remote, snoopx, blk, hops)                             \
	((op) | (lvl) << 5 | (snoop) << 19 | (lock) << 24 | (__u64)(tlb) << 26 |                   \
	 (__u64)(num) << 33 | (__u64)(remote) << 37 | (__u64)(snoopx) << 38 | (__u64)(blk) << 40 | \
	 (__u64)(hops) << 43)
#define IBS(lvl, num, remote, hops)	      SRC(2, lvl, 1, 1, 0x0a, num, remote, 0, 0, hops)
#define PEBS(lvl, snoop, num, remote, snoopx) SRC(2, lvl, snoop, 0, 0x1a, num, remote, snoopx, 1, 0)

/* clang-format off */
static const struct known_word {
	__u64 data_src;
	const char *words; /* op, lvl, remote, snoop, dtlb, lock, blk and hops */
} known_words[] = {
	/* The three ways to say nothing. */
	{ 0, "na na na na na na na na" },
	{ 0x5080021, "na na na na na na na na" },
	{ 0x1e05080021, "na na na na na na na na" },

	/* IBS, in pairs: before Linux 6.6, and since. */
	{ IBS(0x000a, 0, 0, 0), "load l1 local na l1_hit na na na" },
	{ IBS(0x000a, 1, 0, 0), "load l1 local na l1_hit na na na" },
	{ IBS(0x0022, 0, 0, 0), "load l2 local na l1_hit na na na" },
	{ IBS(0x0022, 2, 0, 0), "load l2 local na l1_hit na na na" },
	{ IBS(0x0042, 0, 0, 0), "load l3 local na l1_hit na na na" },
	{ IBS(0x0042, 3, 0, 0), "load l3 local na l1_hit na na na" },
	{ IBS(0x0442, 0, 0, 0), "load l3 local na l1_hit na na hops0" },
	{ IBS(0x0442, 11, 0, 1), "load l3 local na l1_hit na na hops0" },
	{ IBS(0x0402, 0, 0, 0), "load any_cache remote na l1_hit na na hops0" },
	{ IBS(0x0402, 11, 1, 1), "load any_cache remote na l1_hit na na hops0" },
	{ IBS(0x0802, 0, 0, 0), "load any_cache remote na l1_hit na na hops1" },
	{ IBS(0x0802, 11, 1, 2), "load any_cache remote na l1_hit na na hops1" },
	{ IBS(0x0082, 0, 0, 0), "load ram local na l1_hit na na na" },
	{ IBS(0x0082, 13, 0, 0), "load ram local na l1_hit na na na" },
	{ IBS(0x0102, 0, 0, 0), "load ram remote na l1_hit na na hops1" },
	{ IBS(0x0102, 13, 1, 2), "load ram remote na l1_hit na na hops1" },
	{ IBS(0x1000, 10, 0, 0), "load io local na l1_hit na na na" },
	{ IBS(0x1002, 10, 0, 0), "load io local na l1_hit na na na" },
	{ IBS(0x2002, 0, 0, 0), "load uncached local na l1_hit na na na" },
	{ IBS(0x2002, 8, 0, 0), "load uncached local na l1_hit na na na" },
	{ IBS(0x0012, 0, 0, 0), "load lfb local na l1_hit na na na" },
	{ IBS(0x0012, 12, 0, 0), "load lfb local na l1_hit na na na" },
	{ IBS(0x0001, 0, 0, 0), "load na na na l1_hit na na na" },
	{ IBS(0x0001, 15, 0, 0), "load na na na l1_hit na na na" },
	{ IBS(0, 14, 0, 0), "load pmem local na l1_hit na na na" },
	{ IBS(0, 9, 1, 2), "load cxl remote na l1_hit na na hops1" },
	{ SRC(4, 0x0a, 1, 1, 0x12, 0, 0, 0, 0, 0), "store l1 local na l2_hit na na na" },
	{ SRC(2, 0x42, 0x10, 2, 0x14, 3, 0, 0, 0, 0), "load l3 local hitm l2_miss locked na na" },

	/* PEBS. */
	{ PEBS(0x000a, 2, 0, 0, 0), "load l1 local none any_hit unlocked na na" },
	{ PEBS(0x0044, 1, 3, 0, 0), "load l3_miss na na any_hit unlocked na na" },
	{ PEBS(0x0042, 4, 3, 0, 0), "load l3 local hit any_hit unlocked na na" },
	{ PEBS(0x0402, 0x10, 3, 1, 0), "load l3 remote hitm any_hit unlocked na na" },
	{ PEBS(0x0102, 4, 3, 1, 0), "load ram remote hit any_hit unlocked na na" },
	{ PEBS(0x0082, 0x0a, 13, 0, 0), "load ram local miss any_hit unlocked na na" },
	{ PEBS(0x0002, 4, 4, 0, 0), "load l4 local hit any_hit unlocked na na" },
	{ PEBS(0x0002, 0, 11, 1, 1), "load any_cache remote fwd any_hit unlocked na na" },
	{ PEBS(0x1002, 2, 15, 0, 0), "load io local none any_hit unlocked na na" },
	{ PEBS(0x0002, 2, 5, 0, 0), "load l2_mhb local none any_hit unlocked na na" },
	{ PEBS(0x0002, 2, 6, 0, 0), "load msc local none any_hit unlocked na na" },
	{ SRC(2, 0x0a, 2, 2, 0x14, 1, 0, 0, 2, 0), "load l1 local none l2_miss locked by_data na" },
	{ SRC(2, 0x0a, 2, 0, 0x1a, 1, 0, 0, 4, 0), "load l1 local none any_hit unlocked by_addr na" },
	{ SRC(2, 0x0a, 2, 0, 0x1a, 1, 0, 0, 6, 0), "load l1 local none any_hit unlocked by_both na" },
	/* Stores on Sandy Bridge, whose "L2 hit" is the lack of a miss, and on Haswell. */
	{ SRC(4, 0x0a, 1, 0, 0x12, 0, 0, 0, 0, 0), "store l1 local na any_hit unlocked na na" },
	{ SRC(4, 0x0c, 1, 0, 0x14, 0, 0, 0, 0, 0), "store l1_miss na na l2_miss unlocked na na" },
	{ SRC(4, 0x0c, 1, 1, 1, 15, 0, 0, 0, 0), "store l1_miss na na na na na na" },

	/* POWER9, then POWER10. */
	{ SRC(2, 0x0082, 0, 0, 0, 0, 0, 0, 0, 0), "load ram local na na unlocked na na" },
	{ SRC(2, 0x0202, 0, 0, 0, 0, 0, 0, 0, 0), "load ram remote na na unlocked na na" },
	{ SRC(2, 0x0022, 4, 0, 0, 2, 1, 0, 0, 1), "load l2 remote hit na unlocked na hops0" },
	{ SRC(2, 0x0002, 0x10, 0, 0, 11, 1, 0, 0, 3), "load any_cache remote hitm na unlocked na hops2" },
	{ SRC(4, 0x0002, 0, 0, 0, 14, 1, 0, 0, 4), "store pmem remote na na unlocked na hops3" },

	/* Arm SPE, and the values that only the kernel's header has. */
	{ SRC(2, 0x22, 0, 0, 0x22, 2, 0, 2, 0, 0), "load l2 local peer any_hit unlocked na na" },
	{ SRC(2, 0x44, 0, 0, 0x24, 0, 0, 0, 0, 0), "load l3_miss na na walk unlocked na na" },
	{ SRC(8, 0x24, 8, 1, 0x0c, 0, 0, 0, 0, 0), "pfetch l2_miss na miss l1_miss na na na" },
	{ SRC(16, 1, 1, 1, 0x04, 0, 0, 0, 0, 0), "exec na na na any_miss na na na" },
	{ SRC(2, 1, 1, 1, 0x44, 7, 0, 0, 0, 7), "load l0 local na fault na na na" },
};
/* clang-format on */

#endif
