// SPDX-License-Identifier: LGPL-2.1
#include "files/tracedat/merge.h"

#include "base/heap.h"
#include "files/tracedat/container.h"
#include "files/tracedat/pages.h"
#include "files/tracedat/schema.h"

#define COMMIT_SIZE   ((1U << 27) - 1)
#define MISSED_EVENTS (1U << 31)
#define MISSED_STORED (1U << 30)
#define STAMP_BITS    (SF_RING_DELTA_BITS + 32)
/* Room for 8,192 CPUs with the pages that we write. */
#define MAX_MEMORY (1536UL << 20)

/* The state of reading one extent. The functions that advance it give -ENODATA at its end. */
struct reader {
	struct sf_dat_item item;
	const struct sf_dat_file *file;
	const struct sf_dat_extent *extent;
	u64 next;	  /* the offset of the next chunk */
	u64 chunks_left;  /* a page counts as one in a file that is not compressed */
	size_t max_chunk; /* this reader's share of MAX_MEMORY */
	struct sf_dat_buffer chunk;
	size_t next_page; /* in the chunk */
	struct sf_cursor page;
};

static int open_reader(struct reader *reader, const struct sf_dat_file *file, size_t index,
		       struct sf_error *err)
{
	const struct sf_dat_extent *extent = &file->extents.at[index];
	u8 count[4] = { 0 };
	int ret = 0;

	*reader = (struct reader){
		.item.cpu = extent->cpu,
		.item.instance = extent->instance,
		.file = file,
		.extent = extent,
		.next = extent->offset,
		.chunks_left =
			extent->size / extent->page_size + !!(extent->size % extent->page_size),
		.max_chunk = sf_min(SF_DAT_CHUNK_MAX, MAX_MEMORY / file->extents.count),
	};
	if (extent->page_size > reader->max_chunk)
		return sf_fail(err, -EBADMSG, "%zu CPUs with pages of %u bytes are too many",
			       file->extents.count, extent->page_size);
	if (extent->compressed) {
		ret = sf_dat_file_read(file, count, sizeof(count), reader->next, err);
		reader->chunks_left = sf_dat_load(count, sizeof(count), file->swap);
		reader->next += sizeof(count);
	}
	return ret;
}

static int next_chunk(struct reader *reader, struct sf_error *err)
{
	struct sf_dat_buffer *chunk = &reader->chunk;

	if (!reader->chunks_left)
		return -ENODATA;
	reader->chunks_left--;
	reader->next_page = 0;
	reader->item.offset = reader->next;
	if (reader->extent->compressed)
		return sf_dat_file_unpack(reader->file, &reader->next, reader->max_chunk, chunk,
					  err);
	if (!chunk->data)
		chunk->data = sf_alloc(reader->extent->page_size, 1);
	chunk->len = sf_min(reader->extent->page_size,
			    reader->extent->size - (reader->next - reader->extent->offset));
	reader->next += chunk->len;
	return sf_dat_file_read(reader->file, chunk->data, chunk->len, reader->item.offset, err);
}

static int damaged_page(const struct reader *reader, struct sf_error *err)
{
	return sf_fail(err, -EBADMSG, "the page of CPU %u at offset %llu is damaged",
		       reader->item.cpu, reader->item.offset);
}

static u64 get_long(const struct reader *reader, struct sf_cursor *cur)
{
	return reader->file->long_size == 8 ? sf_cursor_u64(cur) : sf_cursor_u32(cur);
}

static int next_page(struct reader *reader, struct sf_error *err)
{
	int ret = reader->next_page < reader->chunk.len ? 0 : next_chunk(reader, err);
	struct sf_cursor cur;
	u64 commit;

	if (ret)
		return ret;
	cur = sf_cursor_over(
		reader->chunk.data + reader->next_page,
		sf_min(reader->chunk.len - reader->next_page, reader->extent->page_size), 0,
		reader->file->swap);
	reader->next_page += cur.size;
	reader->item.stamp = sf_cursor_u64(&cur);
	commit = get_long(reader, &cur);
	reader->page = sf_cursor_slice(&cur, commit & COMMIT_SIZE);
	if (cur.overrun)
		return damaged_page(reader, err);
	reader->item.missed |= !!(commit & MISSED_EVENTS);
	if ((commit & MISSED_EVENTS) && (commit & MISSED_STORED))
		reader->item.missed_count += get_long(reader, &cur);
	return 0;
}

/* Reads one event of the page, and returns whether it has data. */
static inline bool next_event(struct reader *reader)
{
	struct sf_dat_item *item = &reader->item;
	struct sf_cursor *cur = &reader->page;
	bool big = reader->file->big_endian;
	u32 word = sf_cursor_u32(cur);
	u32 type = big ? word >> SF_RING_DELTA_BITS : word % (1U << SF_RING_TYPE_BITS);
	u64 delta = big ? word % (1U << SF_RING_DELTA_BITS) : word >> SF_RING_TYPE_BITS;

	if (sf_unlikely(type >= SF_RING_TIME_EXTEND)) {
		delta |= (u64)sf_cursor_u32(cur) << SF_RING_DELTA_BITS;
		if (type == SF_RING_TIME_STAMP)
			item->stamp = item->stamp >> STAMP_BITS << STAMP_BITS;
		item->stamp += delta;
		return false;
	}
	if (sf_unlikely(type == SF_RING_PADDING && !delta)) {
		cur->pos = cur->size;
		return false;
	}
	item->stamp += delta;
	item->size = type && type != SF_RING_PADDING ? type * 4 : sf_cursor_u32(cur) - 4;
	item->data = sf_cursor_bytes(cur, sf_round_up((u64)item->size, 4));
	return type != SF_RING_PADDING;
}

static int next_item(struct reader *reader, struct sf_error *err)
{
	reader->item.missed = false;
	reader->item.missed_count = 0;
	for (;;) {
		bool found;

		while (sf_unlikely(!sf_cursor_left(&reader->page))) {
			int ret = next_page(reader, err);

			if (ret)
				return ret;
		}
		found = next_event(reader);
		if (sf_unlikely(reader->page.overrun))
			return damaged_page(reader, err);
		if (found)
			return 0;
	}
}

struct merge {
	struct sf_heap heap; /* the readers that have an item, ranked by extent */
	int failure;	     /* the error of the first reader that failed */
	struct sf_error cause;
};

/* Whether next_item() gave an item. The first error is kept, and the other readers go on. */
static bool has_item(struct merge *merge, int ret, const struct sf_error *err)
{
	if (sf_unlikely(ret && ret != -ENODATA && !merge->failure)) {
		merge->failure = ret;
		merge->cause = *err;
	}
	return !ret;
}

static int drain(struct merge *merge, sf_dat_visit_fn *visit, void *context, u64 *done,
		 struct sf_error *err)
{
	struct sf_heap *heap = &merge->heap;

	while (heap->count) {
		struct reader *reader = heap->at[0].stream;
		u64 before = reader->next;
		int ret = visit(context, &reader->item, err);

		if (ret)
			return ret;
		if (has_item(merge, next_item(reader, err), err))
			sf_heap_advance(heap, reader->item.stamp);
		else
			sf_heap_pop(heap);
		*done += reader->next - before;
	}
	if (merge->failure)
		*err = merge->cause;
	return merge->failure;
}

int sf_dat_merge(const struct sf_dat_file *file, sf_dat_visit_fn *visit, void *context, u64 *done,
		 struct sf_error *err)
{
	size_t count = file->extents.count;
	struct reader *readers = sf_alloc(count + 1, sizeof(*readers));
	struct merge merge = { 0 };
	int ret;

	for (size_t i = 0; i < count; i++) {
		ret = open_reader(&readers[i], file, i, err);
		if (has_item(&merge, ret ? ret : next_item(&readers[i], err), err))
			sf_heap_push(&merge.heap, readers[i].item.stamp, i, &readers[i]);
	}
	ret = drain(&merge, visit, context, done, err);
	for (size_t i = 0; i < count; i++)
		free(readers[i].chunk.data);
	free(readers);
	free(merge.heap.at);
	return ret;
}

static void skip_to_last_chunk(struct reader *reader, struct sf_error *err)
{
	u8 size[4];

	if (!reader->extent->compressed && reader->chunks_left > 1) {
		reader->next += (reader->chunks_left - 1) * reader->extent->page_size;
		reader->chunks_left = 1;
	}
	for (; reader->chunks_left > 1; reader->chunks_left--) {
		if (sf_dat_file_read(reader->file, size, sizeof(size), reader->next, err))
			break;
		reader->next += 8 + sf_dat_load(size, sizeof(size), reader->file->swap);
	}
}

u64 sf_dat_span(const struct sf_dat_file *file, u64 *last)
{
	struct sf_error ignored; /* reading the records will come upon it again */
	u64 span = 0;

	*last = 0;
	for (size_t i = 0; i < file->extents.count; i++) {
		struct reader reader;

		if (!open_reader(&reader, file, i, &ignored) && !next_item(&reader, &ignored)) {
			u64 first = reader.item.stamp, latest = first;

			skip_to_last_chunk(&reader, &ignored);
			while (!next_item(&reader, &ignored))
				latest = reader.item.stamp;
			span = sf_dat_span_add(span, first, latest);
			*last = sf_max(*last, latest);
		}
		free(reader.chunk.data);
	}
	return span;
}
