/* SPDX-License-Identifier: LGPL-2.1 */
/* The numbers of trace-cmd.dat.v7(5) and of the kernel's ring buffer. */
#ifndef SF_TRACEDAT_CONTAINER_H
#define SF_TRACEDAT_CONTAINER_H

#define SF_DAT_MAGIC "\027\010\104tracing"

/* Options and sections share these. */
enum sf_dat_id {
	SF_DAT_OPTIONS = 0,
	SF_DAT_DATE = 1,
	SF_DAT_BUFFER = 3,
	SF_DAT_UNAME = 5,
	SF_DAT_OFFSET = 7,
	SF_DAT_CPUCOUNT = 8,
	SF_DAT_TSC2NSEC = 14,
	SF_DAT_STRINGS = 15,
	SF_DAT_HEADER_INFO = 16,
	SF_DAT_FTRACE_EVENTS = 17,
	SF_DAT_EVENT_FORMATS = 18,
	SF_DAT_KALLSYMS = 19,
	SF_DAT_PRINTK = 20,
	SF_DAT_CMDLINES = 21,
	SF_DAT_BUFFER_TEXT = 22,
};

#define SF_DAT_PARTS		   (SF_DAT_CMDLINES - SF_DAT_HEADER_INFO + 1)
#define SF_DAT_SECTION_HEADER_SIZE 16
#define SF_DAT_COMPRESSED	   1

/* An event of the ring buffer starts with a word of 5 bits of type or length, and 27 of time. */
#define SF_RING_DELTA_BITS  27
#define SF_RING_TYPE_BITS   5
#define SF_RING_MAX_WORDS   28
#define SF_RING_PADDING	    29
#define SF_RING_TIME_EXTEND 30
#define SF_RING_TIME_STAMP  31

#endif
