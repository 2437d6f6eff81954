// SPDX-License-Identifier: LGPL-2.1
#include "files/tracedat/pages.h"

#include "base/cpus.h"
#include "files/tracedat/container.h"
#include "files/tracedat/schema.h"

/* A time extension, a header and a length. */
#define EVENT_OVERHEAD 16

struct buffer {
	struct sf_out page; /* empty while none is begun */
	u64 time;
	size_t saved; /* how much of the page sf_dat_pages_save() has given */
	bool closed;  /* a page has been, since then */
};

/* The bytes of a page from @offset to its present end follow. */
struct change {
	u32 cpu;
	u32 offset;
	u64 len;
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
		sf_out_release(&buffer->page);
	free(pages->buffers.at);
	free(pages);
}

static size_t header_size(const struct sf_dat_pages *pages)
{
	return sizeof(u64) + pages->long_size;
}

void sf_dat_pages_close(struct sf_dat_pages *pages, u32 cpu)
{
	struct buffer *buffer = &pages->buffers.at[cpu];
	struct sf_out *page = &buffer->page;
	struct sf_entry entry = { SF_DAT_CHUNK_PAGE, cpu, .last = buffer->time };

	if (!page->len)
		return;
	entry.first = sf_dat_load(page->data, sizeof(u64), pages->swap);
	sf_dat_store(page->data + sizeof(u64), page->len - header_size(pages), pages->long_size,
		     pages->swap);
	memset(page->data + page->len, 0, SF_DAT_PAGE_SIZE - page->len);
	page->len = SF_DAT_PAGE_SIZE;
	sf_dat_chunks_add(pages->chunks, entry, page);
	buffer->saved = 0;
	buffer->closed = true;
}

void sf_dat_pages_close_all(struct sf_dat_pages *pages)
{
	for (u32 cpu = 0; cpu < pages->buffers.count; cpu++)
		sf_dat_pages_close(pages, cpu);
}

static struct buffer *buffer_of(struct sf_dat_pages *pages, u32 cpu)
{
	while (sf_unlikely(pages->buffers.count <= cpu))
		sf_vec_add(&pages->buffers)->page.fd = SF_OUT_MEMORY;
	return &pages->buffers.at[cpu];
}

static void begin_page(const struct sf_dat_pages *pages, struct buffer *buffer, u64 stamp)
{
	char *page = sf_out_reserve(&buffer->page, SF_DAT_PAGE_SIZE);

	memset(page, 0, header_size(pages));
	sf_dat_store(page, stamp, sizeof(u64), pages->swap);
	buffer->page.len = header_size(pages);
	buffer->time = stamp;
}

static void put_word(const struct sf_dat_pages *pages, struct buffer *buffer, u32 word)
{
	sf_dat_store(buffer->page.data + buffer->page.len, word, 4, pages->swap);
	buffer->page.len += 4;
}

static void put_header(const struct sf_dat_pages *pages, struct buffer *buffer, u32 type, u64 delta)
{
	u32 low = delta & ((1U << SF_RING_DELTA_BITS) - 1);

	put_word(pages, buffer,
		 pages->big_endian ? type << SF_RING_DELTA_BITS | low :
				     low << SF_RING_TYPE_BITS | type);
}

bool sf_dat_pages_fit(const struct sf_dat_pages *pages, u32 cpu, u64 stamp, size_t len)
{
	const struct buffer *buffer = cpu < pages->buffers.count ? &pages->buffers.at[cpu] : NULL;

	return !buffer || !buffer->page.len ||
	       (buffer->page.len + EVENT_OVERHEAD + len <= SF_DAT_PAGE_SIZE &&
		!((stamp - buffer->time) >> (SF_RING_DELTA_BITS + 32)));
}

void sf_dat_pages_add(struct sf_dat_pages *pages, u32 cpu, u64 stamp, const void *bytes, size_t len)
{
	struct buffer *buffer = buffer_of(pages, cpu);
	u64 delta;

	if (sf_unlikely(!buffer->page.len))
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
	memcpy(buffer->page.data + buffer->page.len, bytes, len);
	buffer->page.len += len;
	buffer->time = stamp;
}

u64 sf_dat_pages_time(const struct sf_dat_pages *pages, u32 cpu)
{
	return cpu < pages->buffers.count ? pages->buffers.at[cpu].time : 0;
}

void sf_dat_pages_save(struct sf_dat_pages *pages, bool all, struct sf_out *out)
{
	sf_vec_for_each(buffer, &pages->buffers) {
		size_t offset = all ? 0 : buffer->saved;
		struct change change = { buffer - pages->buffers.at, offset,
					 buffer->page.len - offset, buffer->time };

		if (change.len || buffer->closed || all)
			sf_out_bytes(out, &change, sizeof(change));
		if (change.len)
			sf_out_bytes(out, buffer->page.data + offset, change.len);
		buffer->saved = buffer->page.len;
		buffer->closed = false;
	}
}

bool sf_dat_pages_restore(struct sf_dat_pages *pages, struct sf_cursor *cur)
{
	while (sf_cursor_left(cur)) {
		struct buffer *buffer;
		struct change change;
		const void *bytes;
		u64 end;

		sf_cursor_copy(cur, &change, sizeof(change));
		bytes = sf_cursor_bytes(cur, change.len);
		end = change.offset + change.len;
		if (cur->overrun || change.cpu >= SF_MAX_CPUS || end > SF_DAT_PAGE_SIZE ||
		    (end && end < header_size(pages)))
			return false;
		buffer = buffer_of(pages, change.cpu);
		if (change.offset > buffer->page.len)
			return false;
		buffer->page.len = 0;
		memcpy(sf_out_reserve(&buffer->page, SF_DAT_PAGE_SIZE) + change.offset, bytes,
		       change.len);
		buffer->page.len = end;
		buffer->time = change.time;
	}
	return true;
}
