// SPDX-License-Identifier: LGPL-2.1
#include "tracedat/merge.h"

#include "tracedat/container.h"
#include "tracedat/pages.h"
#include "tracedat/schema.h"

#define COMMIT_SIZE   ((1U << 27) - 1)
#define MISSED_EVENTS (1U << 31)
#define MISSED_STORED (1U << 30)
#define STAMP_BITS    (SF_RING_DELTA_BITS + 32)
/* Room for 8,192 CPUs with the pages that we write. */
#define MAX_MEMORY (1536UL << 20)

/* The state of reading one extent. The functions that advance it give -ENODATA at its end. */
struct lane {
	struct sf_dat_item item;
	const struct sf_dat_file *file;
	const struct sf_dat_extent *extent;
	u64 next;	  /* the offset of the next chunk */
	u64 chunks_left;  /* a page counts as one in a file that is not compressed */
	size_t max_chunk; /* this lane's share of MAX_MEMORY */
	struct sf_dat_buffer chunk;
	size_t next_page; /* in the chunk */
	struct sf_cursor page;
};

static int open_lane(struct lane *lane, const struct sf_dat_file *file, size_t index,
		     struct sf_error *err)
{
	const struct sf_dat_extent *extent = &file->extents.at[index];
	u8 count[4] = { 0 };
	int ret = 0;

	*lane = (struct lane){
		.item.cpu = extent->cpu,
		.file = file,
		.extent = extent,
		.next = extent->offset,
		.chunks_left =
			extent->size / extent->page_size + !!(extent->size % extent->page_size),
		.max_chunk = sf_min(SF_DAT_CHUNK_MAX, MAX_MEMORY / file->extents.count),
	};
	if (extent->page_size > lane->max_chunk)
		return sf_fail(err, -EBADMSG, "%zu CPUs with pages of %u bytes are too many",
			       file->extents.count, extent->page_size);
	if (extent->compressed) {
		ret = sf_dat_file_read(file, count, sizeof(count), lane->next, err);
		lane->chunks_left = sf_dat_load(count, sizeof(count), file->swap);
		lane->next += sizeof(count);
	}
	return ret;
}

static int next_chunk(struct lane *lane, struct sf_error *err)
{
	struct sf_dat_buffer *chunk = &lane->chunk;

	if (!lane->chunks_left)
		return -ENODATA;
	lane->chunks_left--;
	lane->next_page = 0;
	lane->item.offset = lane->next;
	if (lane->extent->compressed)
		return sf_dat_file_unpack(lane->file, &lane->next, lane->max_chunk, chunk, err);
	if (!chunk->data)
		chunk->data = sf_alloc(lane->extent->page_size, 1);
	chunk->len = sf_min(lane->extent->page_size,
			    lane->extent->size - (lane->next - lane->extent->offset));
	lane->next += chunk->len;
	return sf_dat_file_read(lane->file, chunk->data, chunk->len, lane->item.offset, err);
}

static int damaged_page(const struct lane *lane, struct sf_error *err)
{
	return sf_fail(err, -EBADMSG, "the page of CPU %u at offset %llu is damaged",
		       lane->item.cpu, lane->item.offset);
}

static u64 get_long(const struct lane *lane, struct sf_cursor *cur)
{
	return lane->file->long_size == 8 ? sf_cursor_u64(cur) : sf_cursor_u32(cur);
}

static int next_page(struct lane *lane, struct sf_error *err)
{
	int ret = lane->next_page < lane->chunk.len ? 0 : next_chunk(lane, err);
	struct sf_cursor cur;
	u64 commit;

	if (ret)
		return ret;
	cur = sf_cursor_over(lane->chunk.data + lane->next_page,
			     sf_min(lane->chunk.len - lane->next_page, lane->extent->page_size), 0,
			     lane->file->swap);
	lane->next_page += cur.size;
	lane->item.stamp = sf_cursor_u64(&cur);
	commit = get_long(lane, &cur);
	lane->page = sf_cursor_slice(&cur, commit & COMMIT_SIZE);
	if (cur.overrun)
		return damaged_page(lane, err);
	lane->item.missed |= !!(commit & MISSED_EVENTS);
	if ((commit & MISSED_EVENTS) && (commit & MISSED_STORED))
		lane->item.missed_count += get_long(lane, &cur);
	return 0;
}

/* Reads one event of the page, and returns whether it has data. */
static inline bool next_event(struct lane *lane)
{
	struct sf_dat_item *item = &lane->item;
	struct sf_cursor *cur = &lane->page;
	bool big = lane->file->big_endian;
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

static int next_item(struct lane *lane, struct sf_error *err)
{
	lane->item.missed = false;
	lane->item.missed_count = 0;
	for (;;) {
		bool found;

		while (sf_unlikely(!sf_cursor_left(&lane->page))) {
			int ret = next_page(lane, err);

			if (ret)
				return ret;
		}
		found = next_event(lane);
		if (sf_unlikely(lane->page.overrun))
			return damaged_page(lane, err);
		if (found)
			return 0;
	}
}

/* A binary heap of the lanes that have an item, the earliest first. */
struct heap {
	struct lane **at;
	size_t count;
};

static bool earlier(const struct lane *a, const struct lane *b)
{
	return a->item.stamp < b->item.stamp || (a->item.stamp == b->item.stamp && a < b);
}

static void sift_down(struct heap *heap, size_t at)
{
	struct lane *lane = heap->at[at];

	for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
		child += child + 1 < heap->count && earlier(heap->at[child + 1], heap->at[child]);
		if (!earlier(heap->at[child], lane))
			break;
		heap->at[at] = heap->at[child];
	}
	heap->at[at] = lane;
}

struct merge {
	struct heap heap;
	int failure; /* the first lane's to fail */
	struct sf_error cause;
};

/* Takes what advancing a lane returned, and tells whether the lane goes on. */
static bool survives(struct merge *merge, int ret, const struct sf_error *err)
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
	struct heap *heap = &merge->heap;

	for (size_t i = heap->count / 2; i--;)
		sift_down(heap, i);
	while (heap->count) {
		struct lane *lane = heap->at[0];
		u64 before = lane->next;
		int ret = visit(context, &lane->item, err);

		if (ret)
			return ret;
		if (!survives(merge, next_item(lane, err), err))
			heap->at[0] = heap->at[--heap->count];
		*done += lane->next - before;
		sift_down(heap, 0);
	}
	if (merge->failure)
		*err = merge->cause;
	return merge->failure;
}

int sf_dat_merge(const struct sf_dat_file *file, sf_dat_visit_fn *visit, void *context, u64 *done,
		 struct sf_error *err)
{
	size_t count = file->extents.count;
	struct lane *lanes = sf_alloc(count + 1, sizeof(*lanes));
	struct merge merge = { .heap.at = sf_alloc(count + 1, sizeof(void *)) };
	int ret;

	for (size_t i = 0; i < count; i++) {
		ret = open_lane(&lanes[i], file, i, err);
		if (survives(&merge, ret ? ret : next_item(&lanes[i], err), err))
			merge.heap.at[merge.heap.count++] = &lanes[i];
	}
	ret = drain(&merge, visit, context, done, err);
	for (size_t i = 0; i < count; i++)
		free(lanes[i].chunk.data);
	free(lanes);
	free(merge.heap.at);
	return ret;
}

static void skip_to_last_chunk(struct lane *lane, struct sf_error *err)
{
	u8 size[4];

	if (!lane->extent->compressed && lane->chunks_left > 1) {
		lane->next += (lane->chunks_left - 1) * lane->extent->page_size;
		lane->chunks_left = 1;
	}
	for (; lane->chunks_left > 1; lane->chunks_left--) {
		if (sf_dat_file_read(lane->file, size, sizeof(size), lane->next, err))
			break;
		lane->next += 8 + sf_dat_load(size, sizeof(size), lane->file->swap);
	}
}

u64 sf_dat_span(const struct sf_dat_file *file, u64 *last)
{
	struct sf_error ignored; /* reading the records will come upon it again */
	u64 span = 0;

	*last = 0;
	for (size_t i = 0; i < file->extents.count; i++) {
		struct lane lane;

		if (!open_lane(&lane, file, i, &ignored) && !next_item(&lane, &ignored)) {
			u64 first = lane.item.stamp, latest = first;

			skip_to_last_chunk(&lane, &ignored);
			while (!next_item(&lane, &ignored))
				latest = lane.item.stamp;
			span = sf_dat_span_add(span, first, latest);
			*last = sf_max(*last, latest);
		}
		free(lane.chunk.data);
	}
	return span;
}
