/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/*
 * A memory access, from the registers of ibs_op, for BPF and user space alike. The driver does this
 * itself from Linux 6.1 on, and the results are those that it gives from 6.6 on.
 */
#ifndef SF_IBS_ACCESS_H
#define SF_IBS_ACCESS_H

#include "data-src.h"
#include "ibs.h"
#include "quirks.h"

/* Where a register is in the payload. */
#define SF_IBS_OFFSET(reg) (sizeof(__u32) + SF_IBS_OP_##reg * sizeof(__u64))

/* Bits of DATA2. */
#define SF_IBS_REMOTE_NODE (1ULL << 4)
#define SF_IBS_OWNED	   (1ULL << 5)
/* Bits of DATA3. */
#define SF_IBS_LOAD	   (1ULL << 0)
#define SF_IBS_STORE	   (1ULL << 1)
#define SF_IBS_L1_TLB_MISS (1ULL << 2)
#define SF_IBS_L2_TLB_MISS (1ULL << 3)
#define SF_IBS_DC_MISS	   (1ULL << 7)
#define SF_IBS_UNCACHED	   (1ULL << 14)
#define SF_IBS_LOCKED	   (1ULL << 15)
#define SF_IBS_NO_MAB	   (1ULL << 16)
#define SF_IBS_LIN_VALID   (1ULL << 17)
#define SF_IBS_PHYS_VALID  (1ULL << 18)
#define SF_IBS_L2_MISS	   (1ULL << 20)
#define SF_IBS_PREFETCH	   (1ULL << 21)

#define SF_IBS_ACCESS (SF_IBS_LOAD | SF_IBS_STORE)

/* Zen 4's numbers for where a load's data came from, and two for what earlier CPUs mean by theirs.
 */
enum sf_ibs_source {
	SF_IBS_FROM_L3 = 1,
	SF_IBS_FROM_NEAR_CCX = 2,
	SF_IBS_FROM_DRAM = 3,
	SF_IBS_FROM_FAR_CCX = 5,
	SF_IBS_FROM_PMEM = 6,
	SF_IBS_FROM_IO = 7,
	SF_IBS_FROM_CXL = 8,
	SF_IBS_FROM_OWN_NODE = 32,
	SF_IBS_FROM_OTHER_NODE,
};

/* Parts of a data_src word. A level has perf's number, and most have one of its flags too. */
#define SF_IBS_LVL_NUM(number)	   ((__u64)(number) << 33)
#define SF_IBS_LEVEL(number, flag) (SF_IBS_LVL_NUM(number) | (flag) | SF_SRC_HIT)
#define SF_IBS_NO_LEVEL		   (0xfULL << 33 | 1ULL << 5)
#define SF_IBS_HOPS(hops)	   ((__u64)SF_MEM_HOPS_##hops << 43)
#define SF_IBS_FAR		   (SF_SRC_REMOTE | SF_IBS_HOPS(1))
#define SF_IBS_NO_TLB		   (1ULL << 26)
#define SF_IBS_NO_ACCESS	   (1 | SF_IBS_NO_LEVEL | SF_SRC_SNOOP_NA | SF_SRC_LOCK_NA | SF_IBS_NO_TLB)

/* As in data-src.h, there are no branches, and a later line overrides an earlier one. */

SF_MEM_INLINE __u64 sf_ibs_source(__u64 caps, __u64 data2)
{
	__u64 low = data2 & 7;
	__u64 old = sf_mem_if(low ^ SF_IBS_FROM_DRAM, 0, low);

	old = sf_mem_if(low ^ SF_IBS_FROM_IO, old, low);
	old = sf_mem_if(low ^ 2, old, SF_IBS_FROM_OWN_NODE);
	old = sf_mem_if(low ^ 4, old, SF_IBS_FROM_OTHER_NODE);
	return sf_mem_if(caps & SF_IBS_CAP_ZEN4, low | (data2 >> 6 & 3) << 3, old);
}

/* The level of a load that missed L2; @lvl if @source does not tell. */
SF_MEM_INLINE __u64 sf_ibs_source_level(__u64 source, __u64 remote, __u64 lvl)
{
#define SF_FROM(name, value) (lvl = sf_mem_if(source ^ SF_IBS_FROM_##name, lvl, value))
	SF_FROM(L3, SF_IBS_LEVEL(3, SF_SRC_L3));
	SF_FROM(OWN_NODE, SF_IBS_LEVEL(11, SF_SRC_L3) | SF_SRC_REM_CCE1 | SF_IBS_HOPS(0));
	SF_FROM(NEAR_CCX, SF_IBS_LEVEL(11, SF_SRC_REM_CCE1) | SF_SRC_REMOTE | SF_IBS_HOPS(0));
	SF_FROM(FAR_CCX, SF_IBS_LEVEL(11, SF_SRC_REM_CCE2) | SF_IBS_FAR);
	SF_FROM(OTHER_NODE, SF_IBS_LEVEL(11, SF_SRC_REM_CCE2) | SF_IBS_FAR);
	SF_FROM(DRAM, sf_mem_if(remote, SF_IBS_LEVEL(13, SF_SRC_REM_RAM1) | SF_IBS_FAR,
				SF_IBS_LEVEL(13, SF_SRC_LOC_RAM)));
	SF_FROM(PMEM, SF_IBS_LVL_NUM(14) | sf_mem_if(remote, SF_IBS_FAR, 0));
	SF_FROM(CXL, SF_IBS_LVL_NUM(9) | sf_mem_if(remote, SF_IBS_FAR, 0));
	SF_FROM(IO, SF_IBS_LEVEL(10, SF_SRC_IO));
#undef SF_FROM
	return lvl;
}

SF_MEM_INLINE __u64 sf_ibs_tlb(__u64 caps, __u64 data3)
{
	__u64 tlb = sf_mem_if(data3 & SF_IBS_L2_TLB_MISS, SF_SRC_TLB_MISS, SF_SRC_TLB_HIT);
	__u64 needed = sf_mem_if(caps & SF_IBS_CAP_PAGE_SIZE, SF_IBS_LIN_VALID | SF_IBS_PHYS_VALID,
				 SF_IBS_LIN_VALID);

	tlb = sf_mem_if(data3 & SF_IBS_L1_TLB_MISS, tlb | SF_SRC_TLB_L2,
			SF_SRC_TLB_L1 | SF_SRC_TLB_HIT);
	return sf_mem_if(~data3 & needed, SF_IBS_NO_TLB, tlb);
}

SF_MEM_INLINE __u64 sf_ibs_data_src(__u64 caps, __u64 quirks, __u64 data2, __u64 data3)
{
	const __u64 caches = 1ULL << SF_IBS_FROM_L3 | 1ULL << SF_IBS_FROM_NEAR_CCX |
			     1ULL << SF_IBS_FROM_FAR_CCX | 1ULL << SF_IBS_FROM_OWN_NODE;
	/* Erratum 1293: these leave DATA2 and the L2 bit stale. */
	__u64 stale = quirks & SF_QUIRK_EARLY_ZEN3 ? data3 & (SF_IBS_NO_MAB | SF_IBS_PREFETCH) : 0;
	__u64 source = sf_mem_if(stale, 0, sf_ibs_source(caps, data2));
	__u64 of_load = sf_mem_if(data3 & SF_IBS_LOAD, source, 0);
	__u64 src = sf_mem_if(data3 & SF_IBS_NO_MAB, SF_IBS_LEVEL(12, SF_SRC_LFB), SF_IBS_NO_LEVEL);
	__u64 unmodified;

	src = sf_ibs_source_level(of_load, data2 & SF_IBS_REMOTE_NODE, src);
	src = sf_mem_if((data3 & SF_IBS_L2_MISS) | stale, src, SF_IBS_LEVEL(2, SF_SRC_L2));
	src = sf_mem_if(data3 & SF_IBS_DC_MISS, src, SF_IBS_LEVEL(1, SF_SRC_L1));
	src = sf_mem_if(sf_mem_if(source ^ SF_IBS_FROM_IO, data3 & SF_IBS_UNCACHED, 0),
			SF_IBS_LEVEL(8, SF_SRC_UNCACHED), src);

	unmodified = (~caches >> of_load & 1) | (data2 & SF_IBS_OWNED) |
		     (src & (SF_SRC_L1 | SF_SRC_L2)) | (quirks & SF_QUIRK_NO_HIT_STATE);
	src |= sf_mem_if(unmodified, SF_SRC_SNOOP_NA, SF_SRC_SNOOP_HITM);
	src |= sf_ibs_tlb(caps, data3);
	src |= sf_mem_if(data3 & SF_IBS_LOCKED, SF_SRC_LOCKED, SF_SRC_LOCK_NA);
	src |= sf_mem_if(data3 & SF_IBS_LOAD, SF_SRC_LOAD, SF_SRC_STORE);
	return sf_mem_if(data3 & SF_IBS_ACCESS, src, SF_IBS_NO_ACCESS);
}

/* @addr if the bits @valid of DATA3 are all set, else 0. */
SF_MEM_INLINE __u64 sf_ibs_address(__u64 data3, __u64 valid, __u64 addr)
{
	return sf_mem_if(~data3 & valid, 0, sf_mem_if(data3 & SF_IBS_ACCESS, addr, 0));
}

/* Only a load that missed L1 has weights: the latency of the miss, and the cycles until it retired.
 */
SF_MEM_INLINE void sf_ibs_set_weights(struct sf_values *v, __u64 data, __u64 data3)
{
	__u64 untimed = ~data3 & (SF_IBS_LOAD | SF_IBS_DC_MISS);

	v->weight = sf_mem_if(untimed, 0, data3 >> 32 & 0xffff);
	v->weight2 = sf_mem_if(untimed, 0, data >> 16 & 0xffff);
}

#endif
