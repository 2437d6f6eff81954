/* SPDX-License-Identifier: LGPL-2.1 */
/* AMD IBS registers, Zen 1 to Zen 5, as named values. It needs libc alone. */
#ifndef SF_PRINT_IBS_H
#define SF_PRINT_IBS_H

#include <stdbool.h>
#include <stddef.h>

#include <linux/types.h>

/* The payload of PERF_SAMPLE_RAW, which is little-endian wherever it is read. */
struct sf_ibs_sample {
	const void *raw;
	size_t size;
	bool fetch;  /* of ibs_fetch, not ibs_op */
	__u8 quirks; /* see sf_ibs_quirks() */
};

enum sf_ibs_type {
	SF_IBS_REGISTER, /* JSON shows this and the next as "0x..." */
	SF_IBS_ADDRESS,
	SF_IBS_NUMBER,
	SF_IBS_FLAG, /* 0 or 1 */
	SF_IBS_WORD,
};

/* Names and words are constants that need no quoting. No two items of a sample share a name. */
struct sf_ibs_item {
	const char *name;
	enum sf_ibs_type type;
	__u64 value;
	const char *word; /* with SF_IBS_WORD */
};

#define SF_IBS_MAX_ITEMS 64
#define SF_IBS_MAX_TEXT	 1024

/* The enum sf_quirk of the IBS of @cpuid, which is as perf writes it, or NULL. */
__u8 sf_ibs_quirks(const char *cpuid);

/*
 * Fills @items with the registers and with each field that is valid in this sample, and returns
 * how many that is: 0 if the payload is too short.
 */
size_t sf_ibs_decode(const struct sf_ibs_sample *sample,
		     struct sf_ibs_item items[SF_IBS_MAX_ITEMS]);

/* One line: the flags that are set and the other fields as name=value. Returns its length. */
size_t sf_ibs_text(const struct sf_ibs_sample *sample, char text[SF_IBS_MAX_TEXT]);

#endif
