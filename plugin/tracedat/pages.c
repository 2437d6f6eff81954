// SPDX-License-Identifier: LGPL-2.1
#include "tracedat/pages.h"

#include "tracedat/container.h"
#include "tracedat/schema.h"

/* A time extension, a header and a length. */
#define EVENT_OVERHEAD 16

struct lane {
	u8 *page;
	size_t used; /* 0 while no page is begun */
	bool any;
	u64 first_time;
	u64 time;
};

struct sf_dat_pages {
	struct sf_dat_spool *spool;
	bool big_endian;
	bool swap;
	unsigned int long_size;
	SF_VEC(struct lane) lanes;
};

struct sf_dat_pages *sf_dat_pages_new(struct sf_dat_spool *spool, bool big_endian,
				      unsigned int long_size)
{
	struct sf_dat_pages *pages = sf_new(struct sf_dat_pages);

	pages->spool = spool;
	pages->big_endian = big_endian;
	pages->swap = sf_dat_swaps(big_endian);
	pages->long_size = long_size;
	return pages;
}

void sf_dat_pages_free(struct sf_dat_pages *pages)
{
	if (!pages)
		return;
	sf_vec_for_each(lane, &pages->lanes)
		free(lane->page);
	free(pages->lanes.at);
	free(pages);
}

static size_t header_size(const struct sf_dat_pages *pages)
{
	return sizeof(u64) + pages->long_size;
}

static int spool_page(struct sf_dat_pages *pages, struct lane *lane)
{
	sf_dat_store(lane->page + sizeof(u64), lane->used - header_size(pages), pages->long_size,
		     pages->swap);
	memset(lane->page + lane->used, 0, SF_DAT_PAGE_SIZE - lane->used);
	lane->used = 0;
	return sf_dat_spool_add(pages->spool, lane - pages->lanes.at, &lane->page);
}

static void begin_page(const struct sf_dat_pages *pages, struct lane *lane, u64 stamp)
{
	if (!lane->page)
		lane->page = sf_realloc(NULL, SF_DAT_PAGE_SIZE, 1);
	if (!lane->any)
		lane->first_time = stamp;
	lane->any = true;
	sf_dat_store(lane->page, stamp, sizeof(u64), pages->swap);
	lane->used = header_size(pages);
	lane->time = stamp;
}

static void put_word(const struct sf_dat_pages *pages, struct lane *lane, u32 word)
{
	sf_dat_store(lane->page + lane->used, word, 4, pages->swap);
	lane->used += 4;
}

static void put_header(const struct sf_dat_pages *pages, struct lane *lane, u32 type, u64 delta)
{
	u32 low = delta & ((1U << SF_RING_DELTA_BITS) - 1);

	put_word(pages, lane,
		 pages->big_endian ? type << SF_RING_DELTA_BITS | low :
				     low << SF_RING_TYPE_BITS | type);
}

int sf_dat_pages_add(struct sf_dat_pages *pages, u32 cpu, u64 stamp, const void *bytes, size_t len)
{
	struct lane *lane;
	u64 delta;

	while (sf_unlikely(pages->lanes.count <= cpu))
		sf_vec_add(&pages->lanes);
	lane = &pages->lanes.at[cpu];
	if (sf_unlikely(lane->used + EVENT_OVERHEAD + len > SF_DAT_PAGE_SIZE ||
			(lane->used && (stamp - lane->time) >> (SF_RING_DELTA_BITS + 32)))) {
		int ret = spool_page(pages, lane);

		if (ret)
			return ret;
	}
	if (sf_unlikely(!lane->used))
		begin_page(pages, lane, stamp);
	delta = stamp - lane->time;
	if (delta >> SF_RING_DELTA_BITS) {
		put_header(pages, lane, SF_RING_TIME_EXTEND, delta);
		put_word(pages, lane, delta >> SF_RING_DELTA_BITS);
		delta = 0;
	}
	if (len / 4 <= SF_RING_MAX_WORDS) {
		put_header(pages, lane, len / 4, delta);
	} else {
		put_header(pages, lane, 0, delta);
		put_word(pages, lane, len + 4);
	}
	memcpy(lane->page + lane->used, bytes, len);
	lane->used += len;
	lane->time = stamp;
	return 0;
}

int sf_dat_pages_close(struct sf_dat_pages *pages)
{
	int ret = 0;

	sf_vec_for_each(lane, &pages->lanes)
		if (!ret && lane->used)
			ret = spool_page(pages, lane);
	return ret ? ret : sf_dat_spool_close(pages->spool);
}

u64 sf_dat_pages_time(const struct sf_dat_pages *pages, u32 cpu)
{
	return cpu < pages->lanes.count ? pages->lanes.at[cpu].time : 0;
}

u32 sf_dat_pages_cpus(const struct sf_dat_pages *pages)
{
	return pages->lanes.count;
}

u64 sf_dat_pages_span(const struct sf_dat_pages *pages)
{
	u64 span = 0;

	sf_vec_for_each(lane, &pages->lanes)
		if (lane->any)
			span = sf_dat_span_add(span, lane->first_time, lane->time);
	return span;
}
