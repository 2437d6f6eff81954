/* SPDX-License-Identifier: LGPL-2.1 */
/* A file of checksummed entries, which only grows. It never leaves this machine. */
#ifndef SF_BASE_JOURNAL_H
#define SF_BASE_JOURNAL_H

#include "base/out.h"

/* The first four members are the user's. */
struct sf_entry {
	u32 type;
	u32 key;
	u64 first;
	u64 last;
	u32 size; /* of the bytes that follow */
	u32 checksum;
};

struct sf_journal {
	int fd;
	u64 size;
};

/* These return 0 or a negative errno. After a failure the size is as it was. */
int sf_journal_append(struct sf_journal *journal, struct sf_entry entry, const void *bytes,
		      size_t len);

/* The entry at @at. -EBADMSG if the journal ends within it. */
int sf_journal_peek(const struct sf_journal *journal, u64 at, struct sf_entry *entry);
/* Appends to @out the @len bytes of the entry at @at, unchecked. */
int sf_journal_copy(const struct sf_journal *journal, u64 at, size_t len, struct sf_out *out);
/* Reads and checks the entry at *@at into the memory buffer @bytes, and steps over it. */
int sf_journal_next(const struct sf_journal *journal, u64 *at, struct sf_entry *entry,
		    struct sf_out *bytes);

/* Makes the memory buffer @to hold what the zstd frame at @packed does. */
int sf_unpack(const void *packed, size_t len, struct sf_out *to);

#endif
