// SPDX-License-Identifier: LGPL-2.1
/* The test plays the kernel's end of the ring, as perf_event_open(2) describes it. */
#include "base/out.h"
#include "record/capture/ring.h"
#include "unit.h"

struct rig {
	struct perf_event_mmap_page page;
	struct sf_ring ring;
	u8 *data;
	struct sf_out written;
	struct sf_out read;
	u64 tail_at_last_batch;
};

static struct rig *rig_new(size_t size, u64 start)
{
	struct rig *rig = sf_new(struct rig);

	rig->data = sf_alloc(size, 1);
	rig->ring = (struct sf_ring){ &rig->page, rig->data, size };
	rig->page.data_head = rig->page.data_tail = start;
	rig->written.fd = rig->read.fd = SF_OUT_MEMORY;
	return rig;
}

/* Returns whether there was room. */
static bool put(struct rig *rig, u16 size)
{
	struct perf_event_header header = { PERF_RECORD_SAMPLE, 0, size };
	size_t start = rig->written.len;

	if (rig->page.data_head + size - rig->page.data_tail >= rig->ring.size)
		return false;
	sf_out_bytes(&rig->written, &header, sizeof(header));
	while (rig->written.len < start + size)
		sf_out_char(&rig->written, (char)(rig->written.len % 251));
	for (size_t i = 0; i < size; i++)
		rig->data[rig->page.data_head++ % rig->ring.size] = rig->written.data[start + i];
	return true;
}

static void take(void *context, const u8 *records, size_t len)
{
	struct rig *rig = context;
	size_t at = 0;

	while (at < len)
		at += ((const struct perf_event_header *)(const void *)(records + at))->size;
	assert_int_equal(at, len);
	sf_out_bytes(&rig->read, records, len);
	rig->tail_at_last_batch = rig->page.data_tail;
}

static void check_and_free(struct rig *rig)
{
	assert_int_equal(rig->page.data_tail, rig->page.data_head);
	assert_int_equal(rig->read.len, rig->written.len);
	assert_memory_equal(rig->read.data, rig->written.data, rig->written.len);
	sf_out_release(&rig->written);
	sf_out_release(&rig->read);
	free(rig->data);
	free(rig);
}

static void records_come_whole_wherever_they_wrap(void **state)
{
	for (u64 start = 0; start < 4096; start += 8) {
		struct rig *rig = rig_new(4096, start - 8192); /* the counters overflow too */

		for (u16 size = 8; size < 1000; size += 24) {
			while (!put(rig, size))
				sf_ring_drain(&rig->ring, take, rig);
		}
		sf_ring_drain(&rig->ring, take, rig);
		check_and_free(rig);
	}
}

static void the_largest_record_can_wrap(void **state)
{
	struct rig *rig = rig_new(65536, 8);

	assert_true(put(rig, 16));
	sf_ring_drain(&rig->ring, take, rig);
	assert_true(put(rig, 65528));
	sf_ring_drain(&rig->ring, take, rig);
	check_and_free(rig);
}

static void room_goes_back_during_a_long_drain_but_not_before_it_is_read(void **state)
{
	struct rig *rig = rig_new(1 << 21, 0);

	while (put(rig, 200))
		continue;
	sf_ring_drain(&rig->ring, take, rig);
	assert_in_range(rig->tail_at_last_batch, 1 << 20, rig->page.data_head - 200);
	check_and_free(rig);
}

UNIT_MAIN(cmocka_unit_test(records_come_whole_wherever_they_wrap),
	  cmocka_unit_test(the_largest_record_can_wrap),
	  cmocka_unit_test(room_goes_back_during_a_long_drain_but_not_before_it_is_read))
