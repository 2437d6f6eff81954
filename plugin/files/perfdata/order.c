// SPDX-License-Identifier: LGPL-2.1
#include "files/perfdata/order.h"

#include "base/file.h"
#include "base/heap.h"

#define BLOCK_SIZE (128 * 1024UL)
/* Past this many blocks in memory, a block that fills up goes to the temporary file. */
#define MAX_RESIDENT 128

/* Stands before each record's body in a block. */
struct entry {
	u64 time;
	u64 origin;
	u32 tag;
	u16 type;
	u16 misc;
	u32 size;
	u32 swap;
};

/* Entries are appended to a chain of blocks. One is freed when all its entries have been taken. */
struct block {
	struct block *next;
	struct block *previous;
	u8 *bytes;  /* NULL while it is on disk */
	u64 stored; /* where on disk */
	u32 used;
	u32 waiting;
};

/* Consecutive entries whose times never fall. */
struct run {
	u64 count;
	struct block *block;
	u32 pos;
};

struct sf_perf_order {
	struct block *last;
	struct block *spent; /* the caller may still be looking at it */
	struct run *open;    /* being added to, and not yet in the heap */
	u64 open_from;
	u64 open_until;
	u64 runs;
	struct sf_heap heap; /* of runs, ranked in the order that they were added */
	SF_VEC(u8 *) spare;
	size_t resident;
	int fd;
	bool no_disk;
	u64 on_disk; /* blocks that have not been read back */
	u64 disk_end;
};

struct sf_perf_order *sf_perf_order_new(void)
{
	struct sf_perf_order *order = sf_new(struct sf_perf_order);

	order->fd = -1;
	return order;
}

static void give_memory(struct sf_perf_order *order, struct block *block)
{
	block->bytes = order->spare.count ? order->spare.at[--order->spare.count] :
					    sf_realloc(NULL, BLOCK_SIZE, 1);
	order->resident++;
}

static void take_memory(struct sf_perf_order *order, struct block *block)
{
	if (!block->bytes)
		return;
	*sf_vec_add(&order->spare) = sf_take(block->bytes);
	order->resident--;
}

static void free_block(struct sf_perf_order *order, struct block *block)
{
	if (block->previous)
		block->previous->next = block->next;
	if (block->next)
		block->next->previous = block->previous;
	if (block == order->last)
		order->last = block->previous;
	take_memory(order, block);
	free(block);
}

void sf_perf_order_free(struct sf_perf_order *order)
{
	if (!order)
		return;
	while (order->last)
		free_block(order, order->last);
	sf_vec_for_each(bytes, &order->spare)
		free(*bytes);
	free(order->spare.at);
	sf_vec_for_each(head, &order->heap)
		free(head->stream);
	free(order->open);
	free(order->heap.at);
	if (order->fd >= 0)
		close(order->fd);
	free(order);
}

static int store(struct sf_perf_order *order, struct block *block, struct sf_error *err)
{
	int ret = order->fd < 0 ? sf_open_temporary(&order->fd, err) : 0;

	if (ret)
		return ret;
	block->stored = order->on_disk ? order->disk_end : 0;
	if (lseek(order->fd, block->stored, SEEK_SET) < 0)
		return sf_temporary_failed(-errno, err);
	ret = sf_write_all(order->fd, block->bytes, block->used);
	if (ret)
		return sf_temporary_failed(ret, err);
	order->disk_end = block->stored + block->used;
	order->on_disk++;
	take_memory(order, block);
	return 0;
}

static int load(struct sf_perf_order *order, struct block *block, struct sf_error *err)
{
	if (block->bytes)
		return 0;
	give_memory(order, block);
	order->on_disk--;
	if (pread(order->fd, block->bytes, block->used, block->stored) != (ssize_t)block->used)
		return sf_fail(err, -EIO, "cannot read back a temporary file");
	return 0;
}

static void add_block(struct sf_perf_order *order)
{
	struct block *full = order->last, *block = sf_new(struct block);
	struct sf_error err;

	block->previous = full;
	order->last = block;
	if (full)
		full->next = block;
	if (full && !full->waiting) {
		free_block(order, full);
	} else if (full && order->resident >= MAX_RESIDENT && !order->no_disk &&
		   store(order, full, &err)) {
		sf_warn("sorting in memory: %s", err.text);
		order->no_disk = true;
	}
	give_memory(order, block);
}

static void close_run(struct sf_perf_order *order)
{
	sf_heap_push(&order->heap, order->open_from, order->runs++, sf_take(order->open));
}

static void open_run(struct sf_perf_order *order, u64 time)
{
	if (order->open)
		close_run(order);
	order->open_from = time;
	order->open = sf_new(struct run);
	*order->open = (struct run){ 0, order->last, order->last->used };
}

static inline size_t room_for(size_t body_size)
{
	return sizeof(struct entry) + sf_round_up(body_size, sizeof(u64));
}

static inline struct entry *entry_at(const struct block *block, u32 pos)
{
	return (struct entry *)(void *)(block->bytes + pos);
}

void sf_perf_order_add(struct sf_perf_order *order, const struct sf_perf_queued *item)
{
	const struct sf_cursor *body = &item->record.body;
	size_t room = room_for(body->size);
	struct block *block = order->last;
	struct entry *entry;

	if (sf_unlikely(!block || BLOCK_SIZE - block->used < room)) {
		add_block(order);
		block = order->last;
	}
	if (!order->open || item->time < order->open_until)
		open_run(order, item->time);
	order->open->count++;
	order->open_until = item->time;
	entry = entry_at(block, block->used);
	*entry = (struct entry){
		.time = item->time,
		.origin = body->origin,
		.tag = item->tag,
		.type = item->record.type,
		.misc = item->record.misc,
		.size = body->size,
		.swap = body->swap,
	};
	memcpy(entry + 1, body->data, body->size);
	block->used += room;
	block->waiting++;
}

/* Moves the earliest run past @entry, its first. */
static inline int step(struct sf_perf_order *order, const struct entry *entry, struct sf_error *err)
{
	struct run *run = order->heap.at[0].stream;
	struct block *block = run->block;

	if (!--block->waiting && block != order->last)
		order->spent = block;
	run->pos += room_for(entry->size);
	if (!--run->count) {
		free(run);
		sf_heap_pop(&order->heap);
		return 1;
	}
	if (sf_unlikely(run->pos == block->used)) {
		int ret = load(order, block->next, err);

		if (ret)
			return ret;
		run->block = block->next;
		run->pos = 0;
	}
	sf_heap_advance(&order->heap, entry_at(run->block, run->pos)->time);
	return 1;
}

int sf_perf_order_next(struct sf_perf_order *order, u64 limit, struct sf_perf_queued *item,
		       struct sf_error *err)
{
	const struct entry *entry;
	const struct run *run;
	int ret;

	if (sf_unlikely(order->spent))
		free_block(order, sf_take(order->spent));
	if (sf_unlikely(order->open))
		close_run(order);
	if (!order->heap.count || order->heap.at[0].time > limit)
		return 0;
	run = order->heap.at[0].stream;
	ret = load(order, run->block, err);
	if (ret)
		return ret;
	entry = entry_at(run->block, run->pos);
	item->record.type = entry->type;
	item->record.misc = entry->misc;
	sf_perf_set_body(&item->record, entry + 1, entry->size, entry->origin, entry->swap);
	item->time = entry->time;
	item->tag = entry->tag;
	return step(order, entry, err);
}
