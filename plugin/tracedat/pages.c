// SPDX-License-Identifier: LGPL-2.1
#include "tracedat/pages.h"

#include <fcntl.h>
#include <zstd.h>

#include "tracedat/container.h"
#include "tracedat/schema.h"

#define ZSTD_LEVEL 1
/* A time extension, a header and a length. */
#define EVENT_OVERHEAD 16
#define SIZES	       8

struct lane {
	u8 *page;
	size_t used; /* 0 while no page is begun */
	u64 first_time;
	u64 time;
	u32 nr_chunks;
	u64 size;
	/* In the spool each chunk is headed by where the CPU's next one is, so memory stays flat.
	 */
	u64 first_chunk;
	u64 last_chunk;
};

struct sf_dat_pages {
	const struct sf_outfile *file;
	bool big_endian;
	bool swap;
	unsigned int long_size;
	SF_VEC(struct lane) lanes;
	ZSTD_CCtx *zstd;
	struct sf_out chunk;
	int spool;
	u64 spool_size;
};

struct sf_dat_pages *sf_dat_pages_new(const struct sf_outfile *file, bool big_endian,
				      unsigned int long_size)
{
	struct sf_dat_pages *pages = sf_new(struct sf_dat_pages);

	pages->file = file;
	pages->big_endian = big_endian;
	pages->swap = sf_dat_swaps(big_endian);
	pages->long_size = long_size;
	pages->spool = -1;
	sf_out_init(&pages->chunk, SF_OUT_MEMORY);
	return pages;
}

void sf_dat_pages_free(struct sf_dat_pages *pages)
{
	if (!pages)
		return;
	sf_vec_for_each(lane, &pages->lanes)
		free(lane->page);
	free(pages->lanes.at);
	ZSTD_freeCCtx(pages->zstd);
	sf_out_release(&pages->chunk);
	if (pages->spool >= 0)
		close(pages->spool);
	free(pages);
}

int sf_dat_pages_compress(struct sf_dat_pages *pages, const void *bytes, size_t len,
			  struct sf_out *out)
{
	size_t room = ZSTD_compressBound(len), size;
	char *to = sf_out_reserve(out, SIZES + room);

	if (!pages->zstd) {
		pages->zstd = ZSTD_createCCtx();
		if (!pages->zstd)
			return -ENOMEM;
		ZSTD_CCtx_setParameter(pages->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
		ZSTD_CCtx_setParameter(pages->zstd, ZSTD_c_checksumFlag, 1);
	}
	size = ZSTD_compress2(pages->zstd, to + SIZES, room, bytes, len);
	if (ZSTD_isError(size))
		return -ENOMEM;
	sf_dat_store(to, size, 4, pages->swap);
	sf_dat_store(to + 4, len, 4, pages->swap);
	out->len += SIZES + size;
	return 0;
}

static int open_spool(struct sf_dat_pages *pages)
{
	const char *temp = pages->file->temp, *directory = secure_getenv("TMPDIR");
	sf_cleanup(free) char *path =
		temp ? sf_strdup(temp) : sf_format("%s/XXXXXX", directory ? directory : "/tmp");

	memset(path + strlen(path) - strlen("XXXXXX"), 'X', strlen("XXXXXX"));
	pages->spool = mkostemp(path, O_CLOEXEC);
	if (pages->spool < 0)
		return -errno;
	unlink(path);
	return 0;
}

static size_t header_size(const struct sf_dat_pages *pages)
{
	return sizeof(u64) + pages->long_size;
}

static int spool_page(struct sf_dat_pages *pages, struct lane *lane)
{
	struct sf_out *chunk = &pages->chunk;
	u64 at = pages->spool_size;
	int ret = pages->spool < 0 ? open_spool(pages) : 0;

	sf_dat_store(lane->page + sizeof(u64), lane->used - header_size(pages), pages->long_size,
		     pages->swap);
	memset(lane->page + lane->used, 0, SF_DAT_PAGE_SIZE - lane->used);
	lane->used = 0;
	chunk->len = 0;
	sf_out_bytes(chunk, &(u64){ 0 }, sizeof(u64));
	if (!ret)
		ret = sf_dat_pages_compress(pages, lane->page, SF_DAT_PAGE_SIZE, chunk);
	if (!ret)
		ret = sf_write_all(pages->spool, chunk->data, chunk->len);
	if (ret)
		return ret;
	if (!lane->nr_chunks++)
		lane->first_chunk = at;
	else if (pwrite(pages->spool, &at, sizeof(at), (off_t)lane->last_chunk) < 0)
		return -errno;
	lane->last_chunk = at;
	lane->size += chunk->len - sizeof(u64);
	pages->spool_size += chunk->len;
	return 0;
}

static void begin_page(const struct sf_dat_pages *pages, struct lane *lane, u64 stamp)
{
	if (!lane->page) {
		lane->page = sf_realloc(NULL, SF_DAT_PAGE_SIZE, 1);
		lane->first_time = stamp;
	}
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
	return ret;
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
		if (lane->page)
			span = sf_dat_span_add(span, lane->first_time, lane->time);
	return span;
}

u64 sf_dat_pages_size(const struct sf_dat_pages *pages, u32 cpu)
{
	u64 size = cpu < pages->lanes.count ? pages->lanes.at[cpu].size : 0;

	return size ? sizeof(u32) + size : 0;
}

static int read_spool(const struct sf_dat_pages *pages, void *to, size_t len, u64 at)
{
	ssize_t got = pread(pages->spool, to, len, (off_t)at);

	return got < 0 ? -errno : (size_t)got == len ? 0 : -EIO;
}

int sf_dat_pages_copy(struct sf_dat_pages *pages, u32 cpu, struct sf_out *out)
{
	const struct lane *lane;
	u64 at;

	if (!sf_dat_pages_size(pages, cpu))
		return 0;
	lane = &pages->lanes.at[cpu];
	sf_dat_store(sf_out_reserve(out, 4), lane->nr_chunks, 4, pages->swap);
	out->len += 4;
	at = lane->first_chunk;
	for (u32 i = 0; i < lane->nr_chunks && !out->error; i++) {
		u8 head[sizeof(u64) + 4];
		int ret = read_spool(pages, head, sizeof(head), at);
		size_t len = ret ? 0 : SIZES + sf_dat_load(head + sizeof(u64), 4, pages->swap);

		if (!ret)
			ret = read_spool(pages, sf_out_reserve(out, len), len, at + sizeof(u64));
		if (ret)
			return ret;
		out->len += len;
		at = sf_dat_load(head, sizeof(u64), false);
	}
	return out->error;
}
