// SPDX-License-Identifier: LGPL-2.1
/* What random filters seldom reach. */
#include <event-parse.h>

#include "data-src.h"
#include "filter/known-words.h"
#include "filter/rig.h"
#include "filter/show.h"
#include "host/cgroup.h"
#include "model/fields.h"

static unsigned int verdict(struct rig *rig, const char *text, struct sf_record record)
{
	record.event = rig->event;
	rig_bind(rig, text);
	return sf_bound_filter_test(rig->bound, &record);
}

#define keeps(...) (verdict(rig, __VA_ARGS__) == SF_KEEP)

static void each_drivers_words_decode(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_words); i++) {
		struct sf_mem mem = sf_mem_decode(known_words[i].data_src);
		char words[128];
		int len = 0;

		for (int part = 0; part < SF_MEM_PARTS; part++)
			len += sprintf(words + len, " %s",
				       sf_mem_word(part, sf_mem_get(&mem, part)));
		assert_string_equal(words + 1, known_words[i].words);
	}
}

static void the_level_number_wins_over_the_flags(void **state)
{
	assert_int_equal(sf_mem_decode(IBS(0x000a, 2, 0, 0)).lvl, SF_MEM_LVL_L2);
	assert_int_equal(sf_mem_decode(IBS(0x0082, 9, 0, 0)).lvl, SF_MEM_LVL_CXL);
	assert_int_equal(sf_mem_decode(IBS(0x000a, 15, 0, 0)).lvl, SF_MEM_LVL_L1);
}

static void a_verdict_names_the_term_and_a_lack(void **state)
{
	struct sf_record record = { .v = { SF_HAS_TID | SF_HAS_DATA_SRC, .pid = 7 } };
	struct rig *rig = *state;

	assert_int_equal(verdict(rig, "pid == 8, addr == 1", record), SF_REJECT(0, 0));
	assert_int_equal(verdict(rig, "pid == 7, addr != 1", record), SF_REJECT(1, 1));
	assert_int_equal(verdict(rig, "(tid < 9 && pid == 7), !mem_lock", record), SF_REJECT(2, 1));
	assert_int_equal(verdict(rig, "pid == 7, addr == na, mem_op == na", record), SF_KEEP);
}

static char *repeat(const char *head, const char *before, const char *after, const char *tail,
		    unsigned int count)
{
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	sf_out_str(&out, head);
	for (u64 i = 1; i <= count; i++)
		sf_out_printf(&out, "%s%llu%s", before, i << 33, after);
	sf_out_str(&out, tail);
	return sf_out_take(&out);
}

static void late_terms_share_the_last_number(void **state)
{
	sf_cleanup(free) char *text = repeat("", "addr != ", ", ", "pid == 0", 30);
	struct sf_record record = { .v = { SF_HAS_ADDR | SF_HAS_TID, .addr = 25ULL << 33 } };
	struct rig *rig = *state;

	assert_int_equal(verdict(rig, text, record), SF_REJECT(SF_MAX_TERMS - 1, 0));
	assert_int_equal(sf_bound_filter_terms(rig->bound), SF_MAX_TERMS);
	rig_load(rig, UINT32_MAX);
	assert_int_equal(rig_run(rig, &record.v), SF_REJECT(SF_MAX_TERMS - 1, 0));
}

static void the_largest_filters_load(void **state)
{
	static const struct {
		const char *head, *before, *after, *tail;
		unsigned int count;
		bool in_bpf;
	} shapes[] = {
		{ "addr in {", "", ",", "}", 2280, true },
		{ "addr in {", "", ",", "}", 16384, false },
		{ "", "addr == ", "||", "comm == x", 630, true },
		{ "", "addr == ", "||", "comm == x", 1023, false },
		{ "", "mem_op == load && addr & 0xffffffffffff0 == ", "||", "comm == x", 315,
		  true },
		{ "addr == 0x200000000 || comm in {", "n", ",", "}", 930, true },
	};
	struct rig *rig = *state;

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		sf_cleanup(free) char *text =
			repeat(shapes[i].head, shapes[i].before, shapes[i].after, shapes[i].tail,
			       shapes[i].count);
		struct sf_record record = { .v = { UINT32_MAX, .addr = 1ULL << 33,
						   .data_src = 2 } };

		rig_bind(rig, text);
		assert_int_equal(sf_bound_filter_term_in_bpf(rig->bound, 0, UINT32_MAX),
				 shapes[i].in_bpf);
		rig_load(rig, UINT32_MAX);
		assert_int_equal(rig_run(rig, &record.v), SF_KEEP);
		record.v.addr += 16;
		assert_int_equal(rig_run(rig, &record.v) != SF_KEEP, shapes[i].in_bpf);
		assert_int_not_equal(sf_bound_filter_test(rig->bound, &record), SF_KEEP);
	}
}

static void a_long_name_matches_its_cut_form(void **state)
{
	struct sf_record record = { .v = { SF_HAS_COMM, .comm = "a-very-long-thr" } };
	struct rig *rig = *state;

	assert_true(keeps("comm == a-very-long-thread", record));
	assert_true(keeps("comm ~ a-very-long-thread-*", record));
	assert_false(keeps("comm == a-very-long-th", record));
}

static void paths_match_whole_or_by_their_last_part(void **state)
{
	struct rig *rig = *state;
	struct sf_frame frame = { .dso = sf_session_str(&rig->session, "/lib/libc.so.6") };
	struct sf_record record = { .v.has = SF_HAS_FRAME | SF_HAS_MAPPING, .frame = &frame };

	assert_true(
		keeps("dso == libc.so.6 && dso == /lib/libc.so.6 && dso ~ 'lib[cm].*'", record));
	assert_false(keeps("dso == /usr/lib/libc.so.6 || dso ~ libc || sym != x", record));
	frame.dso = sf_session_str(&rig->session, "[vdso]");
	record.mapping = sf_session_str(&rig->session, "heap");
	assert_true(keeps("dso ~ [vdso], mapping == HEAP, mapping == [heap]", record));
}

static void a_tracepoints_strings_stay_inside_the_record(void **state)
{
	struct rig_args args = { .comm = "0123456789abcde", .strings = "/etc\0near" };
	struct sf_record record = { .v.has = SF_HAS_RAW, .raw = &args, .raw_size = sizeof(args) };
	struct rig *rig = *state;

	args.path = offsetof(struct rig_args, strings) | 5 << 16;
	args.relative = (offsetof(struct rig_args, strings) + 5 - offsetof(struct rig_args, size)) |
			5 << 16;
	assert_true(keeps("path == /etc && relative == near && !common_pid", record));
	args.path |= 0xff00U << 16;
	assert_true(keeps("path == na", record));
	record.raw_size = offsetof(struct rig_args, error) + 3;
	assert_true(keeps("code == 0 && args.errno == na && args.comm == na", record));
	assert_false(rig_try(rig, "address == 1", SF_BIND_FILE));
	assert_non_null(strstr(rig->err.text, "only numbers and strings"));
}

static void a_tracepoints_numbers_have_the_recordings_byte_order(void **state)
{
	struct rig_args args = { .code = (s32)__builtin_bswap32(-2),
				 .size = __builtin_bswap64(4096) };
	struct sf_record record = { .v.has = SF_HAS_RAW, .raw = &args, .raw_size = sizeof(args) };
	struct rig *rig = *state;

	tep_set_file_bigendian(rig->session.tep, !rig->session.origin.big_endian);
	assert_true(keeps("code == -2 && size == 4K", record));
}

static void in_a_file_a_field_of_another_event_is_unknown(void **state)
{
	struct sf_record record = { .v.has = SF_HAS_TID };
	struct rig *rig = *state;

	assert_false(keeps("prev_pid == 1 || prev_pid != 1 || !(prev_state & 1)", record));
	assert_true(keeps("prev_pid == na && (next_pid in 1..5 || pid == 0)", record));
	assert_int_equal(sf_filter_check_session(rig->filter, &rig->session, &rig->err), -EINVAL);
	assert_non_null(strstr(rig->err.text, "unknown field 'prev_pid'"));
}

static void a_recording_must_have_what_is_asked_of_it(void **state)
{
	struct rig *rig = *state;

	rig->event->fields = SF_HAS_TID;
	rig_bind(rig, "pid == 1 && code == 1 && event ~ 'TEST:*'");
	assert_int_equal(sf_filter_check_session(rig->filter, &rig->session, &rig->err), 0);
	rig_bind(rig, "stack == main");
	assert_int_equal(sf_filter_check_session(rig->filter, &rig->session, &rig->err), -EINVAL);
	assert_non_null(strstr(rig->err.text, "record with -g"));
	rig_bind(rig, "event in {na, test:probe, cycles}");
	assert_int_equal(sf_filter_check_session(rig->filter, &rig->session, &rig->err), -EINVAL);
	assert_non_null(strstr(rig->err.text, "no event 'cycles'"));
}

static void a_files_cgroups_go_by_their_paths(void **state)
{
	struct sf_record record = { .v = { SF_HAS_CGROUP, .cgroup = 123456789 } };
	struct rig *rig = *state;

	assert_false(keeps("cgroup == /far/away || cgroup != /far/away", record));
	assert_true(keeps("cgroup == 123456789", record));
	record.cgroup_path = sf_session_str(&rig->session, "/far/away");
	assert_true(keeps("cgroup == far//away/ && cgroup ~ '/far/*'", record));
	assert_true(keeps("cgroup in {/near, 123456789}", record));
	assert_false(keeps("cgroup == /far || cgroup == /", record));
}

static void a_live_cgroup_goes_by_its_id(void **state)
{
	struct sf_record record = { .v.has = SF_HAS_CGROUP };
	struct rig *rig = *state;
	struct sf_cgroup root;

	if (sf_cgroup_find(&root, "/", &rig->err))
		skip_because("needs a cgroup file system");
	record.v.cgroup = root.id;
	assert_true(rig_try(rig, "cgroup == /", SF_BIND_LIVE));
	rig_load(rig, SF_HAS_CGROUP);
	for (unsigned int wrong = 0; wrong < 2; wrong++) {
		record.v.cgroup += wrong;
		assert_int_equal(sf_bound_filter_test(rig->bound, &record), wrong);
		assert_int_equal(rig_run(rig, &record.v), wrong);
	}
}

/* Which is what makes each row of a report a filter. */
static void each_fields_value_prints_as_a_filter_that_keeps_it(void **state)
{
	struct rig *rig = *state;
	const struct sf_name *odd = sf_session_str(&rig->session, "/a \"b\"\\x\033\xff*");
	struct sf_frame frame = { .sym = odd, .dso = odd };
	struct sf_record record = {
		.event = rig->event,
		.frame = &frame,
		.mapping = odd,
		.cgroup_path = odd,
		.span = odd,
		.v = { UINT64_MAX, .ip = UINT64_MAX, .data_pgsz = 1 << 21, .duration = 1500000,
		       .comm = "na", .state = 't', .evt_type = 11, .mode = SF_MODE_KERNEL,
		       .cut = SF_CUT_END, .args = { -1ULL, 1ULL << 63 } },
	};

	record.v.mem = (struct sf_mem){ 1, 1, 1, 1, 1, 1, 1, 1 };
	for (const struct sf_field *field = sf_fields; field < sf_fields + sf_nr_fields; field++) {
		sf_cleanup(free) char *text = NULL;
		struct sf_out out;
		u64 key;

		if (field->type == SF_TYPE_STACK)
			continue;
		/* These two share a union. */
		if (field->type == SF_TYPE_INSTANCE)
			record.trace.instance = odd;
		else
			record.wait = (struct sf_wait){ .waker.comm = "a \"b\"*" };
		if (!sf_field_key(field, &rig->session, &record, &key))
			fail_msg("%s has no value", field->name);
		sf_out_init(&out, SF_OUT_MEMORY);
		sf_out_printf(&out, "%s == ", field->name);
		sf_field_print(&out, field, &rig->session, key);
		text = sf_out_take(&out);
		if (!keeps(text, record))
			fail_msg("%s", text);
	}
}

UNIT_MAIN(cmocka_unit_test(each_drivers_words_decode),
	  cmocka_unit_test(the_level_number_wins_over_the_flags),
	  cmocka_unit_test_setup_teardown(a_verdict_names_the_term_and_a_lack, rig_start, rig_stop),
	  cmocka_unit_test_setup_teardown(late_terms_share_the_last_number, rig_start, rig_stop),
	  cmocka_unit_test_setup_teardown(the_largest_filters_load, rig_start, rig_stop),
	  cmocka_unit_test_setup_teardown(a_long_name_matches_its_cut_form, rig_start, rig_stop),
	  cmocka_unit_test_setup_teardown(paths_match_whole_or_by_their_last_part, rig_start,
					  rig_stop),
	  cmocka_unit_test_setup_teardown(a_tracepoints_strings_stay_inside_the_record, rig_start,
					  rig_stop),
	  cmocka_unit_test_setup_teardown(a_tracepoints_numbers_have_the_recordings_byte_order,
					  rig_start, rig_stop),
	  cmocka_unit_test_setup_teardown(in_a_file_a_field_of_another_event_is_unknown, rig_start,
					  rig_stop),
	  cmocka_unit_test_setup_teardown(a_recording_must_have_what_is_asked_of_it, rig_start,
					  rig_stop),
	  cmocka_unit_test_setup_teardown(a_files_cgroups_go_by_their_paths, rig_start, rig_stop),
	  cmocka_unit_test_setup_teardown(a_live_cgroup_goes_by_its_id, rig_start, rig_stop),
	  cmocka_unit_test_setup_teardown(each_fields_value_prints_as_a_filter_that_keeps_it,
					  rig_start, rig_stop))
