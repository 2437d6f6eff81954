/* SPDX-License-Identifier: LGPL-2.1 */
/* The reading end of a perf ring. */
#ifndef SF_CAPTURE_RING_H
#define SF_CAPTURE_RING_H

#include <linux/perf_event.h>

#include "base/util.h"

struct sf_ring {
	struct perf_event_mmap_page *page; /* NULL while unmapped */
	const u8 *data;
	size_t size;
};

/* Takes whole records that lie one after another. */
typedef void sf_ring_reader_fn(void *context, const u8 *records, size_t len);

/* Returns 0 or a negative errno. */
int sf_ring_map(struct sf_ring *ring, int fd, size_t size);
void sf_ring_unmap(struct sf_ring *ring);

/* Passes on all that the ring holds now, and gives the room back to the kernel. */
void sf_ring_drain(struct sf_ring *ring, sf_ring_reader_fn *reader, void *context);

#endif
