// SPDX-License-Identifier: LGPL-2.1
#include "files/spool/order.h"

/* What is left of a piece. */
struct span {
	const char *at;
	const char *end;
	u64 block;
	const char *start;
};

struct queue {
	struct sf_feed feed;
	SF_VEC(struct span) spans;
	size_t first;
};

static void free_queue(void *value)
{
	struct queue *queue = value;

	free(queue->feed.copy.at);
	free(queue->spans.at);
	free(queue);
}

void sf_order_release(struct sf_order *order)
{
	sf_map_release(&order->queues, free_queue);
	free(order->heap.at);
}

static u64 first_time(const struct sf_order *order, const struct queue *queue)
{
	return sf_decoder_time(order->decoder, &queue->feed,
			       (const void *)queue->spans.at[queue->first].at);
}

static void add_piece(struct sf_order *order, const struct sf_piece *piece, u64 block)
{
	u64 key = (u64)(u32)piece->source << 32 | (u32)piece->cpu;
	struct queue *queue = sf_map_get(&order->queues, key);
	const char *records = (const char *)(piece + 1);

	if (!queue) {
		queue = sf_new(struct queue);
		queue->feed = (struct sf_feed){ piece->source, piece->cpu };
		sf_map_add(&order->queues, key, queue);
	}
	if (queue->first && queue->first >= queue->spans.count / 2) {
		queue->spans.count -= queue->first;
		memmove(queue->spans.at, queue->spans.at + queue->first,
			queue->spans.count * sizeof(struct span));
		queue->first = 0;
	}
	*sf_vec_add(&queue->spans) = (struct span){ records, records + piece->len, block, records };
	if (queue->spans.count - queue->first == 1)
		sf_heap_push(&order->heap, first_time(order, queue),
			     sf_decoder_rank(order->decoder, &queue->feed), queue);
}

void sf_order_add(struct sf_order *order, const struct sf_block *block)
{
	sf_block_for_each(
		piece, block) if (sf_decoder_knows(order->decoder,
						   &(struct sf_feed){ piece->source, piece->cpu }))
		add_piece(order, piece, block->number);
	order->watermark = block->watermark;
}

size_t sf_order_take(struct sf_order *order, struct sf_ordered *records, size_t max)
{
	struct sf_heap *heap = &order->heap;
	size_t count = 0;

	while (count < max && heap->count && heap->at[0].time < order->watermark) {
		struct queue *queue = heap->at[0].stream;
		struct span *span = &queue->spans.at[queue->first];
		const struct perf_event_header *record = (const void *)span->at;

		records[count++] =
			(struct sf_ordered){ record, &queue->feed, heap->at[0].time, span->start };
		span->at += record->size;
		if (span->at == span->end && ++queue->first == queue->spans.count)
			sf_heap_pop(heap);
		else
			sf_heap_advance(heap, first_time(order, queue));
	}
	return count;
}

u64 sf_order_first_block(const struct sf_order *order, u64 otherwise)
{
	sf_vec_for_each(entry, &order->heap) {
		const struct queue *queue = entry->stream;

		otherwise = sf_min(otherwise, queue->spans.at[queue->first].block);
	}
	return otherwise;
}
