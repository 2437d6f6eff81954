// SPDX-License-Identifier: LGPL-2.1
#include "files/tracedat/pages.h"

#include "files/tracedat/container.h"
#include "files/tracedat/schema.h"

/* A time extension, a header and a length. */
#define EVENT_OVERHEAD 16

struct buffer {
	u8 *page;
	size_t used; /* 0 while no page is begun */
	bool any;
	u64 first_time;
	u64 time;
};

struct sf_dat_pages {
	struct sf_dat_chunks *chunks;
	bool big_endian;
	bool swap;
	unsigned int long_size;
	SF_VEC(struct buffer) buffers;
};

struct sf_dat_pages *sf_dat_pages_new(struct sf_dat_chunks *chunks, bool big_endian,
				      unsigned int long_size)
{
	struct sf_dat_pages *pages = sf_new(struct sf_dat_pages);

	pages->chunks = chunks;
	pages->big_endian = big_endian;
	pages->swap = sf_dat_swaps(big_endian);
	pages->long_size = long_size;
	return pages;
}

void sf_dat_pages_free(struct sf_dat_pages *pages)
{
	if (!pages)
		return;
	sf_vec_for_each(buffer, &pages->buffers)
		free(buffer->page);
	free(pages->buffers.at);
	free(pages);
}

static size_t header_size(const struct sf_dat_pages *pages)
{
	return sizeof(u64) + pages->long_size;
}

static int close_page(struct sf_dat_pages *pages, struct buffer *buffer)
{
	sf_dat_store(buffer->page + sizeof(u64), buffer->used - header_size(pages),
		     pages->long_size, pages->swap);
	memset(buffer->page + buffer->used, 0, SF_DAT_PAGE_SIZE - buffer->used);
	buffer->used = 0;
	return sf_dat_chunks_add(pages->chunks, buffer - pages->buffers.at, &buffer->page);
}

static void begin_page(const struct sf_dat_pages *pages, struct buffer *buffer, u64 stamp)
{
	if (!buffer->page)
		buffer->page = sf_realloc(NULL, SF_DAT_PAGE_SIZE, 1);
	if (!buffer->any)
		buffer->first_time = stamp;
	buffer->any = true;
	sf_dat_store(buffer->page, stamp, sizeof(u64), pages->swap);
	buffer->used = header_size(pages);
	buffer->time = stamp;
}

static void put_word(const struct sf_dat_pages *pages, struct buffer *buffer, u32 word)
{
	sf_dat_store(buffer->page + buffer->used, word, 4, pages->swap);
	buffer->used += 4;
}

static void put_header(const struct sf_dat_pages *pages, struct buffer *buffer, u32 type, u64 delta)
{
	u32 low = delta & ((1U << SF_RING_DELTA_BITS) - 1);

	put_word(pages, buffer,
		 pages->big_endian ? type << SF_RING_DELTA_BITS | low :
				     low << SF_RING_TYPE_BITS | type);
}

int sf_dat_pages_add(struct sf_dat_pages *pages, u32 cpu, u64 stamp, const void *bytes, size_t len)
{
	struct buffer *buffer;
	u64 delta;

	while (sf_unlikely(pages->buffers.count <= cpu))
		sf_vec_add(&pages->buffers);
	buffer = &pages->buffers.at[cpu];
	if (sf_unlikely(buffer->used + EVENT_OVERHEAD + len > SF_DAT_PAGE_SIZE ||
			(buffer->used && (stamp - buffer->time) >> (SF_RING_DELTA_BITS + 32)))) {
		int ret = close_page(pages, buffer);

		if (ret)
			return ret;
	}
	if (sf_unlikely(!buffer->used))
		begin_page(pages, buffer, stamp);
	delta = stamp - buffer->time;
	if (delta >> SF_RING_DELTA_BITS) {
		put_header(pages, buffer, SF_RING_TIME_EXTEND, delta);
		put_word(pages, buffer, delta >> SF_RING_DELTA_BITS);
		delta = 0;
	}
	if (len / 4 <= SF_RING_MAX_WORDS) {
		put_header(pages, buffer, len / 4, delta);
	} else {
		put_header(pages, buffer, 0, delta);
		put_word(pages, buffer, len + 4);
	}
	memcpy(buffer->page + buffer->used, bytes, len);
	buffer->used += len;
	buffer->time = stamp;
	return 0;
}

int sf_dat_pages_close(struct sf_dat_pages *pages)
{
	int ret = 0;

	sf_vec_for_each(buffer, &pages->buffers)
		if (!ret && buffer->used)
			ret = close_page(pages, buffer);
	return ret ? ret : sf_dat_chunks_close(pages->chunks);
}

u64 sf_dat_pages_time(const struct sf_dat_pages *pages, u32 cpu)
{
	return cpu < pages->buffers.count ? pages->buffers.at[cpu].time : 0;
}

u32 sf_dat_pages_cpus(const struct sf_dat_pages *pages)
{
	return pages->buffers.count;
}

u64 sf_dat_pages_span(const struct sf_dat_pages *pages)
{
	u64 span = 0;

	sf_vec_for_each(buffer, &pages->buffers)
		if (buffer->any)
			span = sf_dat_span_add(span, buffer->first_time, buffer->time);
	return span;
}
