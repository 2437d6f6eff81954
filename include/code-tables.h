/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/*
 * What the recorder tells the BPF programs about addresses, so that they can rule out a comparison
 * of sym, dso, stack or mapping. A table is a sorted list of ranges, and a slot leads to the table
 * of one process.
 */
#ifndef SF_CODE_TABLES_H
#define SF_CODE_TABLES_H

#include <linux/types.h>

/* Each comparison has three bits, for the answers that it cannot have. So 0 claims nothing. */
#define SF_CODE_TESTS	    21
#define SF_NOT_YES(test)    (1ULL << 3 * (test))
#define SF_NOT_NO(test)	    (2ULL << 3 * (test))
#define SF_NOT_ABSENT(test) (4ULL << 3 * (test))
#define SF_IS_CODE	    (1ULL << 63)

/* It ends where the next one starts. The first of a table also covers all that lies below it. */
struct sf_code_range {
	__u64 start;
	__u64 ruled_out;
};

/*
 * Two of these stand before a table's ranges. A word outside both is no return address into a
 * function that a comparison of stack could match.
 */
struct sf_code_hull {
	__u64 start;
	__u64 size;
};

#define SF_HULLS	 2
#define SF_TABLE_BITS	 12
#define SF_TABLE_RANGES	 (1U << SF_TABLE_BITS)
#define SF_TABLES_RANGES (128U * 1024)

/* One word, so that it changes at once. @first is the index of its first hull. */
#define SF_TABLE(pid, first, count) ((__u64)(pid) << 32 | (first) << SF_TABLE_BITS | ((count)-1))
#define SF_TABLE_PID(table)	    ((table) >> 32)
#define SF_TABLE_FIRST(table)	    ((__u32)(table) >> SF_TABLE_BITS)
#define SF_TABLE_COUNT(table)	    (((table) & (SF_TABLE_RANGES - 1)) + 1)

/*
 * The kernel sets @changed once it has written the record of a new mapping or process, and before
 * the task returns to user space. So the table holds for as long as that is not after @through.
 */
struct sf_code_slot {
	__u64 changed;
	__u64 through; /* the table takes account of every record before this time */
	__u64 table;
	__u64 pad;
};

/* Processes that share a slot only void each other's tables. */
#define SF_PROCESS_SLOTS  4096U
#define SF_CODE_SLOT(pid) ((pid) % SF_PROCESS_SLOTS)
#define SF_DATA_SLOT(pid) (SF_PROCESS_SLOTS + SF_CODE_SLOT(pid))
#define SF_KERNEL_SLOT	  (2 * SF_PROCESS_SLOTS)
#define SF_KERNEL_TABLE	  0xffffffffU /* in place of a pid */
#define SF_SLOTS	  (SF_KERNEL_SLOT + 1)

/* Each member is a set of SF_NOT_* bits. */
struct sf_code_config {
	__u64 by_ip; /* those that the filter reads of sym and dso */
	__u64 by_stack;
	__u64 by_addr;
	__u64 outside_heap; /* those that hold for any address far from the heap */
	__u64 kernel_data;  /* and for any of the kernel's */
	__u64 walks_kernel; /* not 0 if bpf_get_stack() may be used on this event */
};

struct sf_mappings_config {
	__u32 pid_ns;
	__u32 data; /* there are records of data mappings too */
	__u32 arm64;
	/*
	 * The numbers of system calls: with a protection as their third argument, and that map no
	 * code.
	 */
	__u32 with_protection[3];
	__u32 brk;
	__u32 unrecorded[5];
};

#endif
