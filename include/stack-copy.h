/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/* The live part of a user stack, as a BPF program sends it. */
#ifndef SF_STACK_COPY_H
#define SF_STACK_COPY_H

#include <linux/types.h>

/*
 * These two, the struct below and the kernel's callchain must fit the 16 bits of a record's size.
 */
#define SF_COPY_BYTES	      (61 * 1024)
#define SF_COPY_HEAD	      1152 /* the most that a message has before its copy */
#define SF_COPY_KERNEL_FRAMES 127

/* Where the registers lie in x86-64's struct pt_regs, and in arm64's struct user_pt_regs. */
enum {
	SF_X86_BP = 4,
	SF_X86_DX = 12,
	SF_X86_ORIG_AX = 15,
	SF_X86_IP = 16,
	SF_X86_CS = 17,
	SF_X86_SP = 19,
	SF_X86_REGS = 21,
	SF_ARM64_X2 = 2,
	SF_ARM64_X8 = 8,
	SF_ARM64_FP = 29,
	SF_ARM64_SP = 31,
	SF_ARM64_PC = 32,
	SF_ARM64_PSTATE = 33,
	SF_ARM64_REGS = 34,
};

#define SF_X86_USER_CS	 0x33
#define SF_X86_USER32_CS 0x23
#define SF_ARM64_MODE	 0x1f /* of pstate; 0 in a 64-bit program */

/* The stack's bytes follow, and then the rest of a struct sf_frame_records. */
struct sf_stack_copy {
	__u32 size;
	__u32 nr_records;
	__u32 tail_size;
	__u8 abi;	/* PERF_SAMPLE_REGS_ABI_*; with NONE the task has no user stack */
	__u8 has_holes; /* a page could not be read, and is zeros here */
	__u8 is_whole;	/* it is known to reach the stack's top */
	__u8 is_aside;	/* it is from a spare scratch, and no part of the sequence below */
	/*
	 * The last @shared bytes are left out. In a ring they also end the copy before this one,
	 * which has the previous @sequence. In a block they also end @distance before this struct.
	 */
	__u32 shared;
	union {
		__u32 sequence;
		__u32 distance;
	};
	__u64 first_record;
	__u64 regs[SF_ARM64_REGS];
};

/* For the probes that preempt another in the middle of its copy. They come first in the map. */
#define SF_SPARE_SCRATCHES 32U

struct sf_copy_config {
	__u32 kernel_stack_size;
	__u8 sends;  /* a kept record goes with its copy */
	__u8 shares; /* and that leaves out what the one before it had */
	__u8 arm64;
	__u8 amid_probes; /* the recording has uprobes, which a sample may interrupt */
};

#endif
