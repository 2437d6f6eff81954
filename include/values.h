/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/*
 * The flat struct that a filter is evaluated over, in the kernel and in C alike.
 * It has one layout on 32-bit and 64-bit machines.
 */
#ifndef SF_VALUES_H
#define SF_VALUES_H

#include <linux/types.h>

#define SF_COMM_LEN 16
#define SF_MAX_ARGS 6

/* Which values a record has, an event can give, a filter reads, or a sink wants. */
#define SF_HAS_IP	 (1ULL << 0)
#define SF_HAS_ADDR	 (1ULL << 1)
#define SF_HAS_PHYS_ADDR (1ULL << 2)
#define SF_HAS_TIME	 (1ULL << 3) /* and elapsed */
#define SF_HAS_PERIOD	 (1ULL << 4)
#define SF_HAS_ID	 (1ULL << 5)
#define SF_HAS_TXN	 (1ULL << 6)
#define SF_HAS_WEIGHT	 (1ULL << 7) /* weight, which is also weight1 */
#define SF_HAS_WEIGHTS	 (1ULL << 8) /* weight2 and weight3 */
#define SF_HAS_DATA_SRC	 (1ULL << 9) /* and mem, its decoded form */
#define SF_HAS_CODE_PGSZ (1ULL << 10)
#define SF_HAS_DATA_PGSZ (1ULL << 11)
#define SF_HAS_CGROUP	 (1ULL << 12)
#define SF_HAS_TID	 (1ULL << 13) /* and pid */
#define SF_HAS_CPU	 (1ULL << 14)
#define SF_HAS_UID	 (1ULL << 15) /* and gid */
#define SF_HAS_COMM	 (1ULL << 16)
#define SF_HAS_PROCESS	 (1ULL << 17)
#define SF_HAS_MODE	 (1ULL << 18)
#define SF_HAS_DURATION	 (1ULL << 19)
#define SF_HAS_RUNNABLE	 (1ULL << 20)
#define SF_HAS_STATE	 (1ULL << 21)
#define SF_HAS_EVT_TYPE	 (1ULL << 22)
#define SF_HAS_VECTOR	 (1ULL << 23)
#define SF_HAS_IFLAG	 (1ULL << 24)
#define SF_HAS_ARG(n)	 (1ULL << (25 + (n)))
#define SF_HAS_ARGS	 (SF_HAS_ARG(SF_MAX_ARGS) - SF_HAS_ARG(0))
#define SF_HAS_RETVAL	 (1ULL << 31)
/* The rest live in struct sf_record, so the kernel never has their values. */
#define SF_HAS_FRAME	(1ULL << 32) /* sym and dso */
#define SF_HAS_STACK	(1ULL << 33)
#define SF_HAS_MAPPING	(1ULL << 34) /* and data_sym, where there is one */
#define SF_HAS_RAW	(1ULL << 35)
#define SF_HAS_FLAGS	(1ULL << 36)
#define SF_HAS_WAKER	(1ULL << 37)
#define SF_HAS_SRCLINE	(1ULL << 38) /* only ever wanted: frames with lines and inlined calls */
#define SF_HAS_BRANCHES (1ULL << 39)
#define SF_HAS_SPAN	(1ULL << 40) /* in the kernel: a span is open, and may yet be kept */
#define SF_HAS_PROBE	(1ULL << 41) /* a probe was hit, with however few arguments */
#define SF_HAS_INSTANCE (1ULL << 42)
#define SF_HAS_TEXT	(1ULL << 43)

enum sf_cut {
	SF_CUT_START = 1, /* the wait or span began before the recording */
	SF_CUT_END = 2,	  /* and this one lasted longer than was seen */
};

enum sf_mode {
	SF_MODE_USER,
	SF_MODE_KERNEL,
	SF_MODE_OTHER, /* a guest or the hypervisor */
};

/* A data_src word, decoded. data-src.h has the values, and in each 0 means "not available". */
struct sf_mem {
	__u8 op;
	__u8 lvl;
	__u8 remote;
	__u8 snoop;
	__u8 dtlb;
	__u8 lock;
	__u8 blk;
	__u8 hops;
};

/* A member means something only when its bit is set in @has. */
struct sf_values {
	__u64 has;
	__u64 ip;
	__u64 addr;
	__u64 phys_addr;
	__u64 time;    /* nanoseconds */
	__u64 elapsed; /* since the recording began */
	__u64 period;
	__u64 id;
	__u64 txn;
	__u64 weight;
	__u64 data_src;
	__u64 code_pgsz;
	__u64 data_pgsz;
	__u64 cgroup;
	__u64 duration;
	__u64 runnable;
	struct sf_mem mem;
	char comm[SF_COMM_LEN];	   /* padded with zeros */
	char process[SF_COMM_LEN]; /* likewise */
	__u32 pid;
	__u32 tid;
	__u32 uid;
	__u32 gid;
	__u32 cpu;
	__u16 weight2;
	__u16 weight3;
	__u8 mode;  /* enum sf_mode */
	__u8 state; /* ps's letter: 'R', 'S', 'D', 'T', 't', 'X', 'Z', 'P' or 'I' */
	__u8 evt_type;
	__u8 vector;
	__u8 iflag;
	__u8 cut; /* enum sf_cut; with the duration */
	__u8 pad[2];
	__u64 args[SF_MAX_ARGS]; /* signed */
	__u64 retval;		 /* likewise */
	__u64 ruled_out;	 /* in the kernel alone: the SF_NOT_* bits of code-tables.h */
} __attribute__((aligned(8)));

/*
 * What a filter returns: SF_KEEP, or which of its top-level AND terms rejected the record, and
 * whether that was for lack of a value. Terms from SF_MAX_TERMS - 1 on share the last number.
 */
#define SF_KEEP			 0
#define SF_MAX_TERMS		 15
#define SF_REJECT(term, lacking) (1 + 2 * (term) + (lacking))
#define SF_VERDICTS		 32

#endif
