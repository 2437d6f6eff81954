// SPDX-License-Identifier: LGPL-2.1
#include <locale.h>

#include "base/cpus.h"
#include "base/cursor.h"
#include "base/heap.h"
#include "base/map.h"
#include "base/out.h"
#include "base/search.h"
#include "unit.h"

static void assert_written(void (*write)(struct sf_out *, const char *, size_t), const char *text,
			   const char *expected)
{
	struct sf_out out;
	char *written;

	sf_out_init(&out, SF_OUT_MEMORY);
	write(&out, text, strlen(text));
	written = sf_out_take(&out);
	assert_string_equal(written, expected);
	free(written);
}

static void hostile_names_stay_text(void **state)
{
	assert_written(sf_out_text, "a\033[2J\n\xc2\x9b\xff\xc3\xa9",
		       "a\\x1b[2J\\x0a\\xc2\\x9b\\xff\xc3\xa9");
	assert_written(sf_out_json, "\"\\</\n\xc2\x9b", "\"\\\"\\\\\\u003c/\\u000a\\u009b\"");
	assert_written(sf_out_json, "\xed\xa0\x80\xc3", "\"\\ufffd\\ufffd\\ufffd\\ufffd\"");
}

/* The list is the property Bidi_Control in Unicode's PropList.txt. */
static void direction_controls_are_spelled_out(void **state)
{
	static const u32 controls[] = { 0x61c,	0x200e, 0x200f, 0x202a, 0x202b, 0x202c,
					0x202d, 0x202e, 0x2066, 0x2067, 0x2068, 0x2069 };

	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	for (size_t i = 0; i < ARRAY_SIZE(controls); i++) {
		sf_cleanup(free) char *text = sf_format("%lc", controls[i]);
		sf_cleanup(free) char *json = sf_format("\"\\u%04x\"", controls[i]);
		char shown[16] = "";

		for (size_t at = 0; text[at]; at++)
			snprintf(shown + 4 * at, 5, "\\x%02x", (u8)text[at]);
		assert_written(sf_out_text, text, shown);
		assert_written(sf_out_json, text, json);
	}
	assert_written(sf_out_text, "\u05d0\u0627\u200d\u202f", "\u05d0\u0627\u200d\u202f");
}

static void numbers_print_as_printf_does(void **state)
{
	for (u64 value = 0, step = 0; step < 200; step++, value = value * 3 / 2 + 1) {
		char *written,
			*expected = sf_format("%llu%llx%lld", value, value, -(s64)(value / 2));
		struct sf_out out;

		sf_out_init(&out, SF_OUT_MEMORY);
		sf_out_u64(&out, value);
		sf_out_hex(&out, value);
		sf_out_s64(&out, -(s64)(value / 2));
		written = sf_out_take(&out);
		assert_string_equal(written, expected);
		free(written);
		free(expected);
	}
}

static void a_cursor_remembers_its_first_overrun(void **state)
{
	struct sf_cursor cur = sf_cursor_over("\1\1\2\2\3", 5, 100, false);
	struct sf_error err;

	assert_int_equal(sf_cursor_u16(&cur), 0x101);
	assert_int_equal(sf_cursor_u32(&cur), 0);
	assert_int_equal(sf_cursor_u8(&cur), 0);
	assert_int_equal(sf_cursor_check(&cur, "it", &err), -EBADMSG);
	assert_string_equal(err.text, "it is cut short at offset 102");
}

static void removal_keeps_the_other_entries(void **state)
{
	static char values[1000];
	struct sf_map map = { 0 };

	for (size_t i = 0; i < sizeof(values); i++)
		sf_map_add(&map, i * 4096, &values[i]);
	for (size_t i = 0; i < sizeof(values); i += 3)
		assert_ptr_equal(sf_map_remove(&map, i * 4096), &values[i]);
	for (size_t i = 0; i < sizeof(values); i++)
		assert_ptr_equal(sf_map_get(&map, i * 4096), i % 3 ? &values[i] : NULL);
	sf_map_release(&map, NULL);
}

static void cpu_lists_come_back_merged(void **state)
{
	static const char *const bad[] = { "1-", "3-1", "1,", "a", "8192", "1 2", "-1" };
	struct sf_cpus cpus;
	char *list;

	assert_int_equal(sf_cpus_parse(&cpus, "70,0-2,3,63-64"), 0);
	assert_int_equal(sf_cpus_count(&cpus), 7);
	list = sf_cpus_format(&cpus);
	assert_string_equal(list, "0-3,63-64,70");
	free(list);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(sf_cpus_parse(&cpus, bad[i]), -EINVAL);
}

static void the_heap_merges_by_time_and_then_by_rank(void **state)
{
	/* Stream n has the times 0, periods[n], 2 * periods[n] and so on, below the end. */
	static u64 periods[] = { 6, 1, 4, 4, 9, 2, 3 };
	const u64 end = 40;
	struct sf_heap heap = { 0 };

	for (size_t n = ARRAY_SIZE(periods); n--;)
		sf_heap_push(&heap, 0, n, &periods[n]);
	assert_ptr_equal(sf_heap_child(&heap, 0)->stream, &periods[1]);
	for (u64 time = 0; time < end; time++) {
		for (size_t n = 0; n < ARRAY_SIZE(periods); n++) {
			if (time % periods[n])
				continue;
			assert_true(heap.count);
			assert_int_equal(heap.at[0].time, time);
			assert_ptr_equal(heap.at[0].stream, &periods[n]);
			if (time + periods[n] < end)
				sf_heap_advance(&heap, time + periods[n]);
			else
				sf_heap_pop(&heap);
		}
	}
	assert_int_equal(heap.count, 0);
	assert_null(sf_heap_child(&heap, 0));
	free(heap.at);
}

static void the_search_finds_what_a_scan_finds(void **state)
{
	static const int sorted[] = { 1, 3, 3, 3, 4, 7, 7, 9 };

	for (size_t count = 0; count <= ARRAY_SIZE(sorted); count++) {
		for (int wanted = 0; wanted <= 10; wanted++) {
			size_t found = sf_search_first(i, count, sorted[i] >= wanted), first = 0;

			while (first < count && sorted[first] < wanted)
				first++;
			assert_int_equal(found, first);
		}
	}
}

UNIT_MAIN(cmocka_unit_test(hostile_names_stay_text),
	  cmocka_unit_test(direction_controls_are_spelled_out),
	  cmocka_unit_test(numbers_print_as_printf_does),
	  cmocka_unit_test(a_cursor_remembers_its_first_overrun),
	  cmocka_unit_test(removal_keeps_the_other_entries),
	  cmocka_unit_test(cpu_lists_come_back_merged),
	  cmocka_unit_test(the_heap_merges_by_time_and_then_by_rank),
	  cmocka_unit_test(the_search_finds_what_a_scan_finds))
