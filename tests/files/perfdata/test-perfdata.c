// SPDX-License-Identifier: LGPL-2.1
/* What the command line does not show: the queue, a recording's identity, and branch stacks. */
#include <sys/mman.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/file.h"
#include "files/perfdata/order.h"
#include "files/perfdata/origin.h"
#include "unit.h"

#define MAX_BODY 65527

struct taken {
	u64 count;
	u64 time;
	u32 tag;
};

static size_t size_of(u32 tag)
{
	return tag % 97 ? tag % 1500 : MAX_BODY;
}

static void take_until(struct sf_perf_order *order, u64 limit, struct taken *last)
{
	struct sf_perf_queued item;
	struct sf_error err;
	int ret;

	while ((ret = sf_perf_order_next(order, limit, &item, &err)) > 0) {
		const struct sf_cursor *body = &item.record.body;

		assert_in_range(item.time, last->time, limit);
		assert_true(item.time > last->time || item.tag > last->tag);
		assert_int_equal(body->size, size_of(item.tag));
		assert_true(!body->size || (body->data[0] == (u8)item.tag &&
					    body->data[body->size - 1] == (u8)item.tag));
		*last = (struct taken){ last->count + 1, item.time, item.tag };
	}
	assert_int_equal(ret, 0);
}

/* Each stretch holds more than the queue keeps in memory, and overlaps the one before. */
static void the_queue_sorts_stably_through_its_temporary_file(void **state)
{
	const u32 stretch = 20000, count = 3 * stretch;
	struct sf_perf_order *order = sf_perf_order_new();
	static u8 bytes[MAX_BODY];
	struct taken last = { 0 };
	u64 time = 1;

	for (u32 tag = 1; tag <= count; tag++) {
		u64 floor = 1 + (tag - 1) / stretch * 1000ULL, random = sf_hash_mix(1, tag);
		struct sf_perf_queued item = { .tag = tag };

		time = random % 50 && time >= floor ? time + random % 3 : floor + random % 1500;
		item.time = time;
		memset(bytes, (u8)tag, size_of(tag));
		sf_perf_set_body(&item.record, bytes, size_of(tag), 0, false);
		sf_perf_order_add(order, &item);
		if (tag % stretch == 0)
			take_until(order, floor + 999, &last);
	}
	take_until(order, ~0ULL, &last);
	assert_int_equal(last.count, count);
	sf_perf_order_free(order);
}

static struct sf_origin origin_of(const u8 *bytes, size_t size)
{
	sf_cleanup(close) int fd = memfd_create("perf.data", MFD_CLOEXEC);
	struct sf_origin origin = { 0 };

	assert_int_equal(sf_write_all(fd, bytes, size), 0);
	sf_perf_origin_hash_file(&origin, fd, size);
	return origin;
}

static void the_id_follows_the_contents(void **state)
{
	static u8 bytes[1 << 20];
	struct sf_origin first = origin_of(bytes, sizeof(bytes));
	struct sf_origin other = origin_of(bytes, sizeof(bytes));

	assert_memory_equal(first.id, other.id, sizeof(first.id));
	other = origin_of(bytes, sizeof(bytes) - 8);
	assert_memory_not_equal(first.id, other.id, sizeof(first.id));
	for (size_t at = 0; at < sizeof(bytes); at += sizeof(bytes) / 3) {
		bytes[at] = 1;
		other = origin_of(bytes, sizeof(bytes));
		assert_memory_not_equal(first.id, other.id, sizeof(first.id));
		bytes[at] = 0;
	}
}

static void this_boot_needs_this_host_and_a_file_that_is_new(void **state)
{
	struct stat st = { .st_mode = S_IFREG, .st_mtime = time(NULL) };
	const struct sf_perf_anchor unknown = { 0 };
	struct utsname host;
	struct sf_origin here = { host.nodename, host.release, host.machine }, there = here;

	assert_int_equal(uname(&host), 0);
	assert_true(sf_perf_origin_is_this_boot(&here, &unknown, &st));
	there.hostname = NULL;
	assert_false(sf_perf_origin_is_this_boot(&there, &unknown, &st));
	there = here;
	there.kernel = host.sysname;
	assert_false(sf_perf_origin_is_this_boot(&there, &unknown, &st));
	st.st_mtime = 1;
	assert_false(sf_perf_origin_is_this_boot(&here, &unknown, &st));
}

static void branch_flags_are_alike_in_both_byte_orders(void **state)
{
	/* One branch from 2 to 3: predicted, 0x123 cycles, type 5. */
	static const u8 samples[2][32] = {
		{ [0] = 1, [8] = 2, [16] = 3, [24] = 0x32, 0x12, 0x50 },
		{ [7] = 1, [15] = 2, [23] = 3, 0x40, 0x12, 0x35 },
	};
	const struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_BRANCH_STACK };
	struct sf_perf_scratch *scratch = sf_perf_scratch_new();

	for (int big = 0; big < 2; big++) {
		struct sf_perf_record raw = { PERF_RECORD_SAMPLE };
		struct sf_record record;
		struct sf_error err;

		sf_perf_set_body(&raw, samples[big], sizeof(samples[big]), 0,
				 big != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__));
		assert_int_equal(sf_perf_parse_sample(&attr, NULL, &raw, scratch, &record, &err),
				 0);
		assert_int_equal(record.nr_branches, 1);
		assert_int_equal(record.branches[0].from, 2);
		assert_int_equal(record.branches[0].to, 3);
		assert_int_equal(record.branches[0].flags, 5 << 20 | 0x123 << 4 | 1 << 1);
	}
	sf_perf_scratch_free(scratch);
}

UNIT_MAIN(cmocka_unit_test(the_queue_sorts_stably_through_its_temporary_file),
	  cmocka_unit_test(the_id_follows_the_contents),
	  cmocka_unit_test(this_boot_needs_this_host_and_a_file_that_is_new),
	  cmocka_unit_test(branch_flags_are_alike_in_both_byte_orders))
