/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/*
 * The one decoding of perf's data_src word, for BPF and user space alike.
 *
 * The numbers below are stored in trace.dat files: never change one, and add new ones at the end.
 * Levels and TLB results rise with the distance from the CPU, but for L0, which came late.
 */
#ifndef SF_DATA_SRC_H
#define SF_DATA_SRC_H

#include "values.h"

enum sf_mem_op {
	SF_MEM_OP_NA,
	SF_MEM_OP_LOAD,
	SF_MEM_OP_STORE,
	SF_MEM_OP_PREFETCH,
	SF_MEM_OP_EXEC,
	SF_MEM_OP_COUNT,
};

/* What served the access. A miss says only that something further away did. */
enum sf_mem_lvl {
	SF_MEM_LVL_NA,
	SF_MEM_LVL_L1,
	SF_MEM_LVL_L1_MISS,
	SF_MEM_LVL_LFB,
	SF_MEM_LVL_L2,
	SF_MEM_LVL_L2_MISS,
	SF_MEM_LVL_L2_MHB,
	SF_MEM_LVL_L3,
	SF_MEM_LVL_L3_MISS,
	SF_MEM_LVL_L4,
	SF_MEM_LVL_ANY_CACHE, /* another core's or node's, level unknown */
	SF_MEM_LVL_MSC,
	SF_MEM_LVL_RAM,
	SF_MEM_LVL_PMEM,
	SF_MEM_LVL_CXL,
	SF_MEM_LVL_IO,
	SF_MEM_LVL_UNCACHED,
	SF_MEM_LVL_L0,
	SF_MEM_LVL_COUNT,
};

enum sf_mem_remote {
	SF_MEM_REMOTE_NA,
	SF_MEM_REMOTE_LOCAL,
	SF_MEM_REMOTE_REMOTE,
	SF_MEM_REMOTE_COUNT,
};

enum sf_mem_snoop {
	SF_MEM_SNOOP_NA,
	SF_MEM_SNOOP_NONE,
	SF_MEM_SNOOP_MISS,
	SF_MEM_SNOOP_HIT,
	SF_MEM_SNOOP_FWD,
	SF_MEM_SNOOP_PEER,
	SF_MEM_SNOOP_HITM,
	SF_MEM_SNOOP_COUNT,
};

/* Everything after L1_HIT is known to have missed the L1 TLB. */
enum sf_mem_dtlb {
	SF_MEM_DTLB_NA,
	SF_MEM_DTLB_ANY_HIT, /* at a level that the hardware does not tell */
	SF_MEM_DTLB_L1_HIT,
	SF_MEM_DTLB_L1_MISS,
	SF_MEM_DTLB_ANY_MISS,
	SF_MEM_DTLB_L2_HIT,
	SF_MEM_DTLB_L2_MISS,
	SF_MEM_DTLB_WALK,
	SF_MEM_DTLB_FAULT,
	SF_MEM_DTLB_COUNT,
};

enum sf_mem_lock {
	SF_MEM_LOCK_NA,
	SF_MEM_LOCK_UNLOCKED,
	SF_MEM_LOCK_LOCKED,
	SF_MEM_LOCK_COUNT,
};

enum sf_mem_blk {
	SF_MEM_BLK_NA,
	SF_MEM_BLK_BY_DATA,
	SF_MEM_BLK_BY_ADDR,
	SF_MEM_BLK_BY_BOTH,
	SF_MEM_BLK_COUNT,
};

enum sf_mem_hops {
	SF_MEM_HOPS_NA,
	SF_MEM_HOPS_0,
	SF_MEM_HOPS_1,
	SF_MEM_HOPS_2,
	SF_MEM_HOPS_3,
	SF_MEM_HOPS_COUNT,
};

/* The kernel's flags, in place. They are spelled out because old headers lack the newer ones. */
#define SF_SRC_OP	  (0x1fULL << 0)
#define SF_SRC_LOAD	  (1ULL << 1)
#define SF_SRC_STORE	  (1ULL << 2)
#define SF_SRC_PREFETCH	  (1ULL << 3)
#define SF_SRC_EXEC	  (1ULL << 4)
#define SF_SRC_HIT	  (1ULL << 6)
#define SF_SRC_MISS	  (1ULL << 7)
#define SF_SRC_L1	  (1ULL << 8)
#define SF_SRC_LFB	  (1ULL << 9)
#define SF_SRC_L2	  (1ULL << 10)
#define SF_SRC_L3	  (1ULL << 11)
#define SF_SRC_LOC_RAM	  (1ULL << 12)
#define SF_SRC_REM_RAM1	  (1ULL << 13)
#define SF_SRC_REM_RAM2	  (1ULL << 14)
#define SF_SRC_REM_CCE1	  (1ULL << 15)
#define SF_SRC_REM_CCE2	  (1ULL << 16)
#define SF_SRC_IO	  (1ULL << 17)
#define SF_SRC_UNCACHED	  (1ULL << 18)
#define SF_SRC_SNOOP_NA	  (1ULL << 19)
#define SF_SRC_SNOOP_NONE (1ULL << 20)
#define SF_SRC_SNOOP_HIT  (1ULL << 21)
#define SF_SRC_SNOOP_MISS (1ULL << 22)
#define SF_SRC_SNOOP_HITM (1ULL << 23)
#define SF_SRC_LOCK_NA	  (1ULL << 24)
#define SF_SRC_LOCKED	  (1ULL << 25)
#define SF_SRC_TLB_HIT	  (1ULL << 27)
#define SF_SRC_TLB_MISS	  (1ULL << 28)
#define SF_SRC_TLB_L1	  (1ULL << 29)
#define SF_SRC_TLB_L2	  (1ULL << 30)
#define SF_SRC_TLB_WALKER (1ULL << 31)
#define SF_SRC_TLB_FAULT  (1ULL << 32)
#define SF_SRC_REMOTE	  (1ULL << 37)
#define SF_SRC_SNOOP_FWD  (1ULL << 38)
#define SF_SRC_SNOOP_PEER (1ULL << 39)

#define SF_SRC_LVL_NUM(src) ((src) >> 33 & 0xf)
#define SF_SRC_BLK(src)	    ((src) >> 41 & 0x3)
#define SF_SRC_HOPS(src)    ((src) >> 43 & 0x7)
#define SF_SRC_REGION(src)  ((src) >> 46 & 0x1f)

#define SF_SRC_REGION_MMIO 7

#define SF_SRC_REM_RAM (SF_SRC_REM_RAM1 | SF_SRC_REM_RAM2)
#define SF_SRC_REM_CCE (SF_SRC_REM_CCE1 | SF_SRC_REM_CCE2)

#define SF_MEM_INLINE static inline __attribute__((always_inline))

/*
 * @test ? @yes : @no, where @test is below 2^63. The BPF verifier walks every combination of
 * branches, so there it is arithmetic, in assembly because clang would make a branch of it again.
 * It multiplies, since newer verifiers also split their path at a mask of all ones or none.
 */
SF_MEM_INLINE __u64 sf_mem_if(__u64 test, __u64 yes, __u64 no)
{
#ifdef __bpf__
	asm volatile("%0 = -%0\n%0 >>= 63" : "+r"(test));
	no += (yes - no) * test;
	asm volatile("" : "+r"(no)); /* finish each step before the next, to spare the stack */
	return no;
#else
	return test ? yes : no;
#endif
}

/* In each of these, a later line overrides an earlier one. */

SF_MEM_INLINE __u64 sf_mem_decode_op(__u64 src)
{
	__u64 op = sf_mem_if(src & SF_SRC_EXEC, SF_MEM_OP_EXEC, SF_MEM_OP_NA);

	op = sf_mem_if(src & SF_SRC_PREFETCH, SF_MEM_OP_PREFETCH, op);
	op = sf_mem_if(src & SF_SRC_STORE, SF_MEM_OP_STORE, op);
	return sf_mem_if(src & SF_SRC_LOAD, SF_MEM_OP_LOAD, op);
}

/* The old encoding: a flag for each level, of which the nearest counts. */
SF_MEM_INLINE __u64 sf_mem_flagged_lvl(__u64 src)
{
	__u64 lvl = sf_mem_if(src & SF_SRC_UNCACHED, SF_MEM_LVL_UNCACHED, SF_MEM_LVL_NA);

	lvl = sf_mem_if(src & SF_SRC_IO, SF_MEM_LVL_IO, lvl);
	lvl = sf_mem_if(src & (SF_SRC_LOC_RAM | SF_SRC_REM_RAM), SF_MEM_LVL_RAM, lvl);
	lvl = sf_mem_if(src & SF_SRC_REM_CCE, SF_MEM_LVL_ANY_CACHE, lvl);
	lvl = sf_mem_if(src & SF_SRC_L3, SF_MEM_LVL_L3, lvl);
	lvl = sf_mem_if(src & SF_SRC_L2, SF_MEM_LVL_L2, lvl);
	lvl = sf_mem_if(src & SF_SRC_LFB, SF_MEM_LVL_LFB, lvl);
	return sf_mem_if(src & SF_SRC_L1, SF_MEM_LVL_L1, lvl);
}

/* The new encoding: a number. BPF code has no tables, so two constants hold a byte for each. */
SF_MEM_INLINE __u64 sf_mem_numbered_lvl(__u64 src)
{
#define SF_AT(num, lvl) ((__u64)SF_MEM_LVL_##lvl << (num) % 8 * 8)
	const __u64 low = SF_AT(1, L1) | SF_AT(2, L2) | SF_AT(3, L3) | SF_AT(4, L4) |
			  SF_AT(5, L2_MHB) | SF_AT(6, MSC) | SF_AT(7, L0);
	const __u64 high = SF_AT(8, UNCACHED) | SF_AT(9, CXL) | SF_AT(10, IO) |
			   SF_AT(11, ANY_CACHE) | SF_AT(12, LFB) | SF_AT(13, RAM) | SF_AT(14, PMEM);
#undef SF_AT
	__u64 num = SF_SRC_LVL_NUM(src);

	return sf_mem_if(num & 8, high, low) >> (num & 7) * 8 & 0x1f;
}

SF_MEM_INLINE __u64 sf_mem_decode_lvl(__u64 src)
{
	const __u64 can_miss = 1 << SF_MEM_LVL_L1 | 1 << SF_MEM_LVL_L2 | 1 << SF_MEM_LVL_L3;
	__u64 flagged = sf_mem_flagged_lvl(src);
	__u64 numbered = sf_mem_numbered_lvl(src);
	__u64 lvl = sf_mem_if(numbered, numbered, flagged);
	__u64 missed;

	/* IBS before Zen 4 numbers its own L3 "any cache", and flags it as L3. */
	lvl = sf_mem_if(lvl ^ SF_MEM_LVL_ANY_CACHE, lvl, sf_mem_if(flagged, flagged, lvl));
	/* PEBS before Skylake numbers one kind of remote RAM as L3. */
	lvl = sf_mem_if((lvl ^ SF_MEM_LVL_L3) | (flagged ^ SF_MEM_LVL_RAM), lvl, SF_MEM_LVL_RAM);
	/* And from Panther Cove on, it numbers a device's memory as RAM. */
	lvl = sf_mem_if(SF_SRC_REGION(src) ^ SF_SRC_REGION_MMIO, lvl, SF_MEM_LVL_IO);
	missed = sf_mem_if(can_miss >> lvl & 1, lvl + 1, SF_MEM_LVL_NA);
	return sf_mem_if((src & (SF_SRC_HIT | SF_SRC_MISS)) ^ SF_SRC_MISS, lvl, missed);
}

SF_MEM_INLINE __u64 sf_mem_decode_remote(__u64 src, __u64 lvl)
{
	/* After a miss, nothing says where the data came from. */
	const __u64 silent = 1 << SF_MEM_LVL_NA | 1 << SF_MEM_LVL_L1_MISS |
			     1 << SF_MEM_LVL_L2_MISS | 1 << SF_MEM_LVL_L3_MISS;
	__u64 remote = sf_mem_if(silent >> lvl & 1, SF_MEM_REMOTE_NA, SF_MEM_REMOTE_LOCAL);
	/* "L3 or remote cache" is how IBS before Zen 4 flags its own L3. */
	__u64 cache = sf_mem_if(src & SF_SRC_L3, 0, src & SF_SRC_REM_CCE);

	return sf_mem_if(cache | (src & (SF_SRC_REMOTE | SF_SRC_REM_RAM)), SF_MEM_REMOTE_REMOTE,
			 remote);
}

SF_MEM_INLINE __u64 sf_mem_decode_snoop(__u64 src)
{
	__u64 snoop = sf_mem_if(src & SF_SRC_SNOOP_NONE, SF_MEM_SNOOP_NONE, SF_MEM_SNOOP_NA);

	snoop = sf_mem_if(src & SF_SRC_SNOOP_MISS, SF_MEM_SNOOP_MISS, snoop);
	snoop = sf_mem_if(src & SF_SRC_SNOOP_HIT, SF_MEM_SNOOP_HIT, snoop);
	snoop = sf_mem_if(src & SF_SRC_SNOOP_FWD, SF_MEM_SNOOP_FWD, snoop);
	snoop = sf_mem_if(src & SF_SRC_SNOOP_PEER, SF_MEM_SNOOP_PEER, snoop);
	return sf_mem_if(src & SF_SRC_SNOOP_HITM, SF_MEM_SNOOP_HITM, snoop);
}

SF_MEM_INLINE __u64 sf_mem_decode_dtlb(__u64 src)
{
	/* Sandy and Ivy Bridge stores say "L2 hit" of any hit. IBS would set a lock flag. */
	const __u64 pebs_store =
		SF_SRC_STORE | SF_SRC_L1 | SF_SRC_SNOOP_NA | SF_SRC_TLB_L2 | SF_SRC_TLB_HIT;
	__u64 hit = sf_mem_if(src & SF_SRC_TLB_L1, SF_MEM_DTLB_L1_HIT, SF_MEM_DTLB_ANY_HIT);
	__u64 l2_hit = sf_mem_if(src & SF_SRC_TLB_L1, SF_MEM_DTLB_ANY_HIT, SF_MEM_DTLB_L2_HIT);
	__u64 miss = sf_mem_if(src & SF_SRC_TLB_L1, SF_MEM_DTLB_L1_MISS, SF_MEM_DTLB_ANY_MISS);
	__u64 dtlb = sf_mem_if(src & SF_SRC_TLB_WALKER, SF_MEM_DTLB_WALK, SF_MEM_DTLB_NA);
	__u64 rest = src & ((1ULL << 46) - 1) & ~(SF_SRC_HIT | SF_SRC_MISS);

	l2_hit = sf_mem_if(rest ^ pebs_store, l2_hit, SF_MEM_DTLB_ANY_HIT);
	hit = sf_mem_if(src & SF_SRC_TLB_L2, l2_hit, hit);
	miss = sf_mem_if(src & SF_SRC_TLB_WALKER, SF_MEM_DTLB_WALK, miss);
	miss = sf_mem_if(src & SF_SRC_TLB_L2, SF_MEM_DTLB_L2_MISS, miss);

	dtlb = sf_mem_if(src & SF_SRC_TLB_HIT, hit, dtlb);
	dtlb = sf_mem_if(src & SF_SRC_TLB_MISS, miss, dtlb);
	return sf_mem_if(src & SF_SRC_TLB_FAULT, SF_MEM_DTLB_FAULT, dtlb);
}

SF_MEM_INLINE __u64 sf_mem_decode_lock(__u64 src)
{
	/* PEBS says "not locked" by setting no flag, but so does a word that says nothing. */
	__u64 lock = sf_mem_if(src & SF_SRC_OP, SF_MEM_LOCK_UNLOCKED, SF_MEM_LOCK_NA);

	lock = sf_mem_if(src & SF_SRC_LOCK_NA, SF_MEM_LOCK_NA, lock);
	return sf_mem_if(src & SF_SRC_LOCKED, SF_MEM_LOCK_LOCKED, lock);
}

SF_MEM_INLINE __u64 sf_mem_decode_hops(__u64 src, __u64 dtlb)
{
	const __u64 valid = (1 << SF_MEM_HOPS_COUNT) - 2;
	const __u64 ibs_dtlb = 1 << SF_MEM_DTLB_L1_HIT | 1 << SF_MEM_DTLB_L2_HIT;
	__u64 given = SF_SRC_HOPS(src);
	/* IBS before Linux 6.6 has the distance in its level flags. Other vendors' differ. */
	__u64 hops = sf_mem_if(src & SF_SRC_REM_CCE1, SF_MEM_HOPS_0, SF_MEM_HOPS_NA);

	hops = sf_mem_if(src & (SF_SRC_REM_CCE2 | SF_SRC_REM_RAM1), SF_MEM_HOPS_1, hops);
	hops = sf_mem_if((src & SF_SRC_LOCK_NA) | (ibs_dtlb >> dtlb & 1), hops, SF_MEM_HOPS_NA);
	return sf_mem_if(valid >> given & 1, given, hops);
}

/* Where the two encodings of the level disagree the number wins, but for the cases above. */
SF_MEM_INLINE struct sf_mem sf_mem_decode(__u64 data_src)
{
	__u64 lvl = sf_mem_decode_lvl(data_src);
	__u64 dtlb = sf_mem_decode_dtlb(data_src);

	return (struct sf_mem){
		.op = sf_mem_decode_op(data_src),
		.lvl = lvl,
		.remote = sf_mem_decode_remote(data_src, lvl),
		.snoop = sf_mem_decode_snoop(data_src),
		.dtlb = dtlb,
		.lock = sf_mem_decode_lock(data_src),
		.blk = SF_SRC_BLK(data_src),
		.hops = sf_mem_decode_hops(data_src, dtlb),
	};
}

#ifndef __bpf__

#include <stddef.h>

/* The members of struct sf_mem, in order. */
enum sf_mem_part {
	SF_MEM_OP,
	SF_MEM_LVL,
	SF_MEM_REMOTE,
	SF_MEM_SNOOP,
	SF_MEM_DTLB,
	SF_MEM_LOCK,
	SF_MEM_BLK,
	SF_MEM_HOPS,
	SF_MEM_PARTS,
};

static inline unsigned int sf_mem_get(const struct sf_mem *mem, enum sf_mem_part part)
{
	return ((const __u8 *)mem)[part];
}

/* The member's name. With "mem_" in front, it is the filter's field. */
static inline const char *sf_mem_part_name(enum sf_mem_part part)
{
	static const char *const names[SF_MEM_PARTS] = {
		"op", "lvl", "remote", "snoop", "dtlb", "lock", "blk", "hops",
	};

	return names[part];
}

/* The filter's word for @value: "na" for 0, and NULL past the last. */
static inline const char *sf_mem_word(enum sf_mem_part part, unsigned int value)
{
	static const char *const words[SF_MEM_PARTS][SF_MEM_LVL_COUNT] = {
		[SF_MEM_OP] = { "na", "load", "store", "pfetch", "exec" },
		[SF_MEM_LVL] = { "na", "l1", "l1_miss", "lfb", "l2", "l2_miss", "l2_mhb", "l3",
				 "l3_miss", "l4", "any_cache", "msc", "ram", "pmem", "cxl", "io",
				 "uncached", "l0" },
		[SF_MEM_REMOTE] = { "na", "local", "remote" },
		[SF_MEM_SNOOP] = { "na", "none", "miss", "hit", "fwd", "peer", "hitm" },
		[SF_MEM_DTLB] = { "na", "any_hit", "l1_hit", "l1_miss", "any_miss", "l2_hit",
				  "l2_miss", "walk", "fault" },
		[SF_MEM_LOCK] = { "na", "unlocked", "locked" },
		[SF_MEM_BLK] = { "na", "by_data", "by_addr", "by_both" },
		[SF_MEM_HOPS] = { "na", "hops0", "hops1", "hops2", "hops3" },
	};

	return value < SF_MEM_LVL_COUNT ? words[part][value] : NULL;
}

/* Likewise, but a number from a newer file, which has no word here, is "na" too. */
static inline const char *sf_mem_name(enum sf_mem_part part, unsigned int value)
{
	return sf_mem_word(part, value) ?: "na";
}

#endif

#endif
