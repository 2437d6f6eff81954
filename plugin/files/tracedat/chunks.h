/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Compresses pages and text into a journal, in the order in which they come. That takes as long as
 * all the rest of writing, so threads do it, and there are more of them when they fall behind.
 */
#ifndef SF_FILES_TRACEDAT_CHUNKS_H
#define SF_FILES_TRACEDAT_CHUNKS_H

#include <zstd.h>

#include "base/journal.h"

/* Twice the size of perf's largest sample. */
#define SF_DAT_PAGE_SIZE (128 * 1024UL)
/* Compressed data starts with its size and that of what it holds, in four bytes each. */
#define SF_DAT_SIZES 8

/* The entries of a segment. Those of text hold lines that start with a number in hexadecimal. */
enum sf_dat_chunk {
	SF_DAT_CHUNK_PAGE = 1, /* of the CPU key, from the time first to last */
	SF_DAT_CHUNK_WORDS,    /* the dictionary's lines from entry first, up to but without last */
	SF_DAT_CHUNK_FUNCTIONS, /* "ADDRESS NAME" */
	SF_DAT_CHUNK_TASKS,	/* "TID COMM" */
	SF_DAT_CHUNK_UNNAMED,	/* "ENTRY KEY IP": a frame whose name may come later */
	SF_DAT_CHUNK_NAMED,	/* "KEY OFFSET DSO SYM": that name */
	SF_DAT_CHUNK_ABOUT,	/* whatever the segment's owner wants to keep with it */
	SF_DAT_CHUNKS,
};

struct sf_dat_chunks;

/* @journal must outlive the result, and may be read or replaced after sf_dat_chunks_sync(). */
struct sf_dat_chunks *sf_dat_chunks_new(struct sf_journal *journal, bool swap);
void sf_dat_chunks_free(struct sf_dat_chunks *chunks);

/* Takes the memory buffer @bytes, and leaves an empty one in its place. */
void sf_dat_chunks_add(struct sf_dat_chunks *chunks, struct sf_entry entry, struct sf_out *bytes);
/* 0, or the negative errno with which a chunk has failed. Nothing is written after that. */
int sf_dat_chunks_error(const struct sf_dat_chunks *chunks);
/* Waits until all are written, and gives the error. */
int sf_dat_chunks_sync(struct sf_dat_chunks *chunks);

/* A context with the settings of a trace.dat, or NULL. */
ZSTD_CCtx *sf_dat_zstd_new(void);
/* Appends @bytes as a trace.dat has compressed data. */
int sf_dat_compress(ZSTD_CCtx *zstd, const struct sf_out *bytes, bool swap, struct sf_out *out);
/* Makes @to hold what the @len compressed bytes at @packed do, and a zero after it. */
int sf_dat_decompress(const char *packed, size_t len, struct sf_out *to);

SF_DEFINE_CLEANUP(ZSTD_CCtx *, ZSTD_freeCCtx)

#endif
