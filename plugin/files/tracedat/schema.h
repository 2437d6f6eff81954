/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * The layout of our records, as trace-cmd-sample-filter.dat(5) describes it. Every number here is
 * in users' files: never change one. The fields of each kind are in model/tables.h.
 */
#ifndef SF_TRACEDAT_SCHEMA_H
#define SF_TRACEDAT_SCHEMA_H

#include "base/cursor.h"
#include "base/out.h"
#include "model/fields.h"

#define SF_DAT_FORMAT 1
#define SF_DAT_SYSTEM "sample_filter"

/* Our events have the id of their kind, and tracepoints are renumbered to follow them. */
#define SF_DAT_FIRST_TRACEPOINT 64

/*
 * Entry n of the dictionary is the KALLSYMS line for address SF_DAT_BASE + n. It lies above all
 * code, because libtraceevent gives any address the name of the line below it.
 */
#define SF_DAT_BASE    0xffffffffff000000ULL
#define SF_DAT_ENTRIES (1U << 24)
/* The text of entry 0, and of any that no record uses. */
#define SF_DAT_NO_NAME "[unknown]"

/* What reading a record gives, in place of 0 or an errno, when the record is to be skipped. */
#define SF_DAT_UNKNOWN 1

/* The offsets of the fields that every record starts with. */
enum {
	SF_DAT_COMMON_TYPE = 0,
	SF_DAT_COMMON_PID = 4,
	SF_DAT_COMMON_SIZE = 8,
	SF_DAT_EVENT = 8,
	SF_DAT_HAS = 16,
	SF_DAT_IP = 24,
	SF_DAT_SYM = 32,
	SF_DAT_COMM = 40,
	SF_DAT_PID = 56,
	SF_DAT_FRAME = 60,
	SF_DAT_FLAGS = 64,
	SF_DAT_TAIL = 68,
	SF_DAT_MODE = 70,
	SF_DAT_HEAD_SIZE = 72,
};

/* The values that the head holds. The time and the CPU are the ring buffer's. */
#define SF_DAT_HEAD_HAS                                                                   \
	(SF_HAS_TIME | SF_HAS_CPU | SF_HAS_TID | SF_HAS_COMM | SF_HAS_IP | SF_HAS_FRAME | \
	 SF_HAS_FLAGS | SF_HAS_MODE)

/* An item of a record's tail starts with one of these. An odd one is followed by a length. */
enum sf_dat_tag {
	SF_DAT_TAG_END = 0,
	SF_DAT_TAG_STACK = 1,
	SF_DAT_TAG_TIME = 2,
	SF_DAT_TAG_PROCESS = 3,
	SF_DAT_TAG_MAPPING = 4,
	SF_DAT_TAG_RAW = 5,
	SF_DAT_TAG_DATA_SYM = 6,
	SF_DAT_TAG_BRANCHES = 7,
	SF_DAT_TAG_CGROUP_PATH = 8,
	SF_DAT_TAG_WAKER_COMM = 9,
	SF_DAT_TAG_TARGET = 10,
	SF_DAT_TAG_WAKER_STACK = 11,
	SF_DAT_TAG_DETAIL = 12,
	SF_DAT_TAG_EVDS = 13,
	SF_DAT_TAG_SPAN = 14,
	SF_DAT_TAG_BUCKETS = 15,
	SF_DAT_TAG_INSTANCE = 16,
	SF_DAT_TAG_TEXT = 17,
	SF_DAT_TAG_CMDLINE = 18,
	/* From 32 on they are the tags of fields. */
};

/* Raw data starts with its enum sf_raw_kind, plus this times the enum sf_quirk of the CPU's IBS. */
#define SF_DAT_RAW_QUIRKS 16

/* Appends the text of the tracefs "format" file for @kind. */
void sf_dat_describe(struct sf_out *out, enum sf_kind kind);

/* The kind called @name, or -1. */
int sf_dat_kind(const char *name);

/* Appends text as one word that is safe in a KALLSYMS or PRINTK line and on a terminal. */
void sf_dat_escape(struct sf_out *out, const char *text, size_t len);
const struct sf_name *sf_dat_unescape(struct sf_session *session, const char *word, size_t len);

static inline bool sf_dat_swaps(bool big_endian)
{
	return big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

/* Reads and writes a number of 1, 2, 4 or 8 bytes at any alignment. */
static sf_always_inline u64 sf_dat_load(const void *from, size_t size, bool swap)
{
	struct sf_cursor cur = sf_cursor_over(from, size, 0, swap);

	if (size == 8)
		return sf_cursor_u64(&cur);
	if (size == 4)
		return sf_cursor_u32(&cur);
	return size == 2 ? sf_cursor_u16(&cur) : sf_cursor_u8(&cur);
}

static sf_always_inline void sf_dat_store(void *to, u64 value, size_t size, bool swap)
{
	if (size == 8)
		memcpy(to, &(u64){ swap ? bswap_64(value) : value }, 8);
	else if (size == 4)
		memcpy(to, &(u32){ swap ? bswap_32(value) : value }, 4);
	else if (size == 2)
		memcpy(to, &(u16){ swap ? bswap_16(value) : value }, 2);
	else
		*(u8 *)to = value;
}

#endif
