/* SPDX-License-Identifier: LGPL-2.1 */
/* One event's samples by cache line and thread, and the tables made from them. */
#ifndef SF_REPORT_MEM_LINES_H
#define SF_REPORT_MEM_LINES_H

#include "output/aggregate/table.h"

struct sf_line_sums {
	u64 samples;
	u64 period;
	u64 weight;
	u64 timed; /* samples whose weight is not 0 */
};

/* What one thread did to one line. */
struct sf_line_user {
	struct sf_line_user *next;
	const struct sf_frame *frame; /* of its latest store, or else of its first load; or NULL */
	u64 touched;		      /* a bit for each offset where an access began */
	u64 written;
	u64 loads;
	u64 stores;
	u32 pid;
	u32 tid;
};

/* The address and the names are those of its first sample. */
struct sf_cache_line {
	u64 addr;
	u64 identity; /* its physical address plus one where that is known; else addr */
	u32 space;    /* the pid whose address it is, or SF_SPACE_ALL */
	u32 threads;
	u32 page_shift;
	const struct sf_name *where; /* the variable, or else the mapping; or NULL */
	struct sf_line_sums sums;
	u64 hitm;
	struct sf_line_user first;
};

/* A physical or kernel address, which is the same memory in every process. */
#define SF_SPACE_ALL ((u32)-1)

/* A zeroed one is empty. */
struct sf_cache_lines {
	struct sf_map index;
	struct sf_map users; /* all but each line's first */
	SF_VEC(struct sf_cache_line *) chunks;
	size_t count;
};

void sf_cache_lines_release(struct sf_cache_lines *lines);
/* Takes a sample that has an address. */
void sf_cache_lines_add(struct sf_cache_lines *lines, const struct sf_record *record);

#define SF_LINES_PER_CHUNK 256

static inline struct sf_cache_line *sf_cache_lines_at(const struct sf_cache_lines *lines, size_t i)
{
	return &lines->chunks.at[i / SF_LINES_PER_CHUNK][i % SF_LINES_PER_CHUNK];
}

/* Which event a table of pages or cache lines is for, and how much of it to show. */
struct sf_cache_lines_view {
	const struct sf_event *event;
	u64 period; /* the period that is 100% */
	size_t max_rows;
	double percent_limit;
	bool timed; /* the event has latencies */
};

/* Each adds its title and rows, if it has any rows. */
void sf_cache_lines_put_pages(const struct sf_cache_lines *lines,
			      const struct sf_cache_lines_view *view, struct sf_table *table);
void sf_cache_lines_put_hottest(const struct sf_cache_lines *lines,
				const struct sf_cache_lines_view *view, struct sf_table *table);
void sf_cache_lines_put_contended(const struct sf_cache_lines *lines,
				  const struct sf_cache_lines_view *view, struct sf_table *table);

#endif
