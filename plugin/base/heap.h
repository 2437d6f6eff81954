/* SPDX-License-Identifier: LGPL-2.1 */
/* A binary heap that merges streams by time. A zeroed one is empty; free(heap.at) releases it. */
#ifndef SF_BASE_HEAP_H
#define SF_BASE_HEAP_H

#include "base/util.h"

struct sf_heap_entry {
	u64 time;
	u64 rank; /* of two entries with one time, the lower rank comes first */
	void *stream;
};

/* at[0] is the earliest. */
struct sf_heap {
	struct sf_heap_entry *at;
	size_t count;
	size_t room;
};

static inline bool sf_heap_before(const struct sf_heap_entry *a, const struct sf_heap_entry *b)
{
	return a->time < b->time || (a->time == b->time && a->rank < b->rank);
}

static inline void sf_heap_push(struct sf_heap *heap, u64 time, u64 rank, void *stream)
{
	struct sf_heap_entry entry = { time, rank, stream };
	size_t at = heap->count;

	sf_vec_add(heap);
	for (; at && sf_heap_before(&entry, &heap->at[(at - 1) / 2]); at = (at - 1) / 2)
		heap->at[at] = heap->at[(at - 1) / 2];
	heap->at[at] = entry;
}

/* The earlier of the two entries under @parent, or NULL. Under 0, that is the second earliest. */
static inline struct sf_heap_entry *sf_heap_child(const struct sf_heap *heap, size_t parent)
{
	size_t left = 2 * parent + 1;

	if (left >= heap->count)
		return NULL;
	return &heap->at[left + (left + 1 < heap->count &&
				 sf_heap_before(&heap->at[left + 1], &heap->at[left]))];
}

static inline void sf_heap_replace_top(struct sf_heap *heap, struct sf_heap_entry entry)
{
	struct sf_heap_entry *child;
	size_t at = 0;

	for (; (child = sf_heap_child(heap, at)) && sf_heap_before(child, &entry);
	     at = child - heap->at)
		heap->at[at] = *child;
	heap->at[at] = entry;
}

/* Gives the earliest stream its next time. */
static inline void sf_heap_advance(struct sf_heap *heap, u64 time)
{
	sf_heap_replace_top(heap,
			    (struct sf_heap_entry){ time, heap->at[0].rank, heap->at[0].stream });
}

static inline void sf_heap_pop(struct sf_heap *heap)
{
	sf_heap_replace_top(heap, heap->at[--heap->count]);
}

#endif
