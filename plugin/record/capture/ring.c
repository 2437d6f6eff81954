// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/ring.h"

#include <sys/mman.h>

#include "files/spool/backlog.h"

/* Room goes back to the kernel this often, so that a long drain does not hold all of it. */
#define BATCH SF_MAX_WRITE

int sf_ring_map(struct sf_ring *ring, int fd, size_t size)
{
	size_t page = sysconf(_SC_PAGESIZE);
	u8 *base = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (base == MAP_FAILED)
		return -errno;
	*ring = (struct sf_ring){ (struct perf_event_mmap_page *)base, base + page, size };
	return 0;
}

void sf_ring_unmap(struct sf_ring *ring)
{
	if (ring->page)
		munmap(ring->page, ring->data - (const u8 *)ring->page + ring->size);
	ring->page = NULL;
}

static size_t record_size(const u8 *record)
{
	return ((const struct perf_event_header *)record)->size;
}

/* Reads a batch from @tail, or the one record that wraps there, and returns its length. */
static size_t read_batch(const struct sf_ring *ring, u64 tail, u64 head, sf_ring_reader_fn *reader,
			 void *context)
{
	static u64 joined[UINT16_MAX / sizeof(u64) + 1];
	const u8 *start = ring->data + (tail & (ring->size - 1));
	size_t before_end = ring->data + ring->size - start;
	size_t limit = sf_min(sf_min(head - tail, before_end), BATCH), len = 0;

	while (len < limit && len + record_size(start + len) <= limit)
		len += record_size(start + len);
	if (!len) {
		len = record_size(start);
		memcpy(joined, start, before_end);
		memcpy((u8 *)joined + before_end, ring->data, len - before_end);
		start = (const u8 *)joined;
	}
	reader(context, start, len);
	return len;
}

void sf_ring_drain(struct sf_ring *ring, sf_ring_reader_fn *reader, void *context)
{
	u64 head = ring->page ? __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) : 0;

	for (u64 tail = ring->page ? ring->page->data_tail : 0; tail != head;) {
		tail += read_batch(ring, tail, head, reader, context);
		__atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
	}
}
