/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Opens and checks any trace.dat of version 6 or 7. libtracecmd trusts every length in a file, and
 * keeps the text of formats and of the PRINTK section to itself.
 */
#ifndef SF_TRACEDAT_FILE_H
#define SF_TRACEDAT_FILE_H

#include <zstd.h>

#include "base/error.h"

/* No page, and no compressed chunk of pages, is larger. */
#define SF_DAT_CHUNK_MAX (64U << 20)

/* One CPU's data in one buffer. */
struct sf_dat_extent {
	u32 cpu;
	u32 page_size;
	bool compressed;
	const char *instance;
	u64 offset;
	u64 size;
};

struct sf_dat_format {
	char *system;
	char *text;
	u32 id;
};

struct sf_dat_file {
	int fd;
	u64 size;
	bool big_endian;
	bool swap;
	u8 long_size; /* of the kernel */
	u32 page_size;
	u32 nr_cpus;
	ZSTD_DCtx *zstd; /* NULL if compressed data is zlib's */

	SF_VEC(struct sf_dat_format) formats;
	SF_VEC(struct sf_dat_extent) extents;
	SF_VEC(char *) instances;
	/* Each is NULL if the file lacks it. */
	char *kallsyms;
	char *printk;
	char *cmdlines;
	char *uname;
	char *clock; /* of the first buffer that has data */

	/* Nanoseconds are (stamp * time_mult >> time_shift) + time_offset. */
	u32 time_mult;
	u32 time_shift;
	u64 time_offset;
};

/* Messages do not name the file. Release @file whether this succeeds or not. */
int sf_dat_file_open(struct sf_dat_file *file, const char *path, struct sf_error *err);
void sf_dat_file_release(struct sf_dat_file *file);

int sf_dat_file_read(const struct sf_dat_file *file, void *to, size_t len, u64 offset,
		     struct sf_error *err);

struct sf_dat_buffer {
	u8 *data;
	size_t len;
	size_t room;
};

/* Unpacks the compressed data at *@offset, of at most @limit bytes, and steps over it. */
int sf_dat_file_unpack(const struct sf_dat_file *file, u64 *offset, size_t limit,
		       struct sf_dat_buffer *to, struct sf_error *err);

#endif
