// SPDX-License-Identifier: LGPL-2.1
#include "unit.h"

#include <linux/perf_event.h>
#include <malloc.h>

#include "symbols/machine.h"

#define EVERYTHING (SF_HAS_COMM | SF_HAS_PROCESS | SF_HAS_FRAME | SF_HAS_STACK | SF_HAS_MAPPING)
#define PAGE	   0x1000ULL
#define KERNEL	   0xffffffff81000000ULL

static struct sf_session session;
static struct sf_machine *machine;

static int set_up(void **state)
{
	machine = sf_machine_new(&session, &(struct sf_machine_options){ 0 });
	return 0;
}

static int tear_down(void **state)
{
	sf_machine_free(machine);
	sf_session_release(&session);
	return 0;
}

static void map(u32 pid, u64 start, u64 len, const char *path)
{
	sf_machine_mmap(machine, &(struct sf_mmap){ pid, start, len, .exec = true, .path = path });
}

static struct sf_record sample(u32 pid, u32 tid, u64 addr)
{
	struct sf_record record = {
		.v = { .has = SF_HAS_TID | SF_HAS_IP | SF_HAS_ADDR | SF_HAS_MODE,
		       .pid = pid,
		       .tid = tid,
		       .ip = addr,
		       .addr = addr },
	};

	sf_machine_resolve(machine, &record, EVERYTHING);
	return record;
}

static const char *text_of(const struct sf_name *name)
{
	return name ? name->text : "";
}

static const char *dso_at(u32 pid, u64 addr)
{
	return text_of(sample(pid, pid, addr).frame->dso);
}

static void each_page_belongs_to_the_last_mapping_over_it(void **state)
{
	enum {
		PAGES = 64
	};
	char owners[PAGES][24] = { "" };
	unsigned int seed = 1;

	for (int round = 0; round < 500; round++) {
		int first = rand_r(&seed) % PAGES;
		int count = 1 + rand_r(&seed) % (round % 8 ? 3 : PAGES);

		count = sf_min(count, PAGES - first);
		for (int i = first; i < first + count; i++)
			snprintf(owners[i], sizeof(owners[i]), "/none/%d", round);
		map(1, first * PAGE, count * PAGE, owners[first]);
		for (int i = 0; i < PAGES; i++) {
			assert_string_equal(dso_at(1, i * PAGE), owners[i]);
			assert_string_equal(dso_at(1, i * PAGE + PAGE - 1), owners[i]);
		}
	}
}

static void what_is_left_of_a_mapping_keeps_its_place_in_the_file(void **state)
{
	const u8 *before, *after;
	size_t len;

	map(1, PAGE, 4 * PAGE, "/proc/self/exe");
	before = sf_machine_code(machine, 1, PAGE, &len);
	assert_non_null(before);
	assert_memory_equal(before, "\177ELF", 4);
	map(1, 2 * PAGE, PAGE, "//anon");
	assert_ptr_equal(sf_machine_code(machine, 1, PAGE + 1, &len), before + 1);
	assert_int_equal(len, PAGE - 1);
	assert_null(sf_machine_code(machine, 1, 2 * PAGE, &len));
	after = sf_machine_code(machine, 1, 3 * PAGE, &len);
	assert_ptr_equal(after, before + 2 * PAGE);
}

static void threads_share_mappings_and_children_copy_them(void **state)
{
	sf_machine_comm(machine, 1, 1, "parent", false);
	map(1, PAGE, PAGE, "/none/old");
	sf_machine_fork(machine, 1, 2, 1, 1);
	sf_machine_comm(machine, 1, 2, "thread", false);
	sf_machine_fork(machine, 3, 3, 1, 2);
	map(1, PAGE, PAGE, "/none/new");
	assert_string_equal(text_of(sample(1, 2, PAGE).frame->dso), "/none/new");
	assert_string_equal(sample(1, 2, PAGE).v.comm, "thread");
	assert_string_equal(sample(1, 2, PAGE).v.process, "parent");
	assert_string_equal(dso_at(3, PAGE), "/none/old");
	assert_string_equal(sample(3, 3, PAGE).v.process, "thread");
	assert_int_equal(sf_machine_pid_of(machine, 2), 1);
	sf_machine_comm(machine, 3, 3, "other", true);
	assert_string_equal(dso_at(3, PAGE), "");
}

static void an_unknown_task_has_no_name_and_the_idle_task_has_one(void **state)
{
	assert_false(sample(7, 7, PAGE).v.has & (SF_HAS_COMM | SF_HAS_PROCESS | SF_HAS_MAPPING));
	sf_machine_comm(machine, 0, 0, "outsider", true);
	assert_string_equal(sample(0, 0, PAGE).v.comm, "swapper");
}

static void live_and_die(u32 pid)
{
	sf_machine_fork(machine, pid, pid, 1, 1);
	sf_machine_comm(machine, pid, pid, "brief", true);
	map(pid, PAGE, PAGE, "/none/brief");
	sf_machine_exit(machine, pid, pid);
	assert_string_equal(sample(pid, pid, PAGE).v.comm, "brief");
	assert_string_equal(dso_at(pid, PAGE), "/none/brief");
}

static size_t memory_in_use(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}

static void short_lived_processes_are_named_after_their_exit_and_then_forgotten(void **state)
{
	size_t before;

	map(1, PAGE, PAGE, "/none/shell");
	for (u32 pid = 2; pid < 100000; pid++)
		live_and_die(pid);
	before = memory_in_use();
	for (u32 pid = 100000; pid < 200000; pid++)
		live_and_die(pid);
	assert_true(memory_in_use() < before + 100000);
	assert_string_equal(dso_at(1, PAGE), "/none/shell");
}

static void a_process_outlives_its_leader_and_its_id_can_be_used_again(void **state)
{
	sf_machine_comm(machine, 5, 5, "leader", false);
	map(5, PAGE, PAGE, "/none/first");
	sf_machine_fork(machine, 5, 6, 5, 5);
	sf_machine_exit(machine, 5, 5);
	for (u32 pid = 10; pid < 10000; pid++)
		live_and_die(pid);
	assert_string_equal(sample(5, 6, PAGE).v.process, "leader");
	assert_string_equal(text_of(sample(5, 6, PAGE).frame->dso), "/none/first");
	sf_machine_exit(machine, 5, 6);
	sf_machine_fork(machine, 5, 5, 1, 1);
	map(5, 2 * PAGE, PAGE, "/none/second");
	for (u32 pid = 10; pid < 10000; pid++)
		live_and_die(pid);
	assert_string_equal(dso_at(5, PAGE), "");
	assert_string_equal(dso_at(5, 2 * PAGE), "/none/second");
}

/* Gives each name an address of the kernel, and resolves a wait with that stack. */
static struct sf_record wait_in(const char *const *names, u32 count, bool with_user)
{
	u64 ips[16] = { PERF_CONTEXT_KERNEL };
	struct sf_record record = {
		.kind = SF_KIND_OFFCPU,
		.v = { .has = SF_HAS_TID, .pid = 1, .tid = 1 },
		.raw_stack = { .ips = ips, .nr_ips = count + (with_user ? 3 : 1) },
	};

	for (u32 i = 0; i < count; i++) {
		ips[1 + i] = KERNEL + i * PAGE;
		if (names[i])
			sf_machine_ksymbol(machine, ips[1 + i], PAGE, names[i]);
	}
	ips[count + 1] = PERF_CONTEXT_USER;
	ips[count + 2] = PAGE;
	sf_machine_resolve(machine, &record, EVERYTHING);
	record.raw_stack.ips = NULL;
	return record;
}

static void a_wait_loses_its_tracing_frames_and_is_placed_outside_the_scheduler(void **state)
{
	static const char *const names[] = {
		"bpf_prog_1234_on_switch",
		"bpf_trace_run4",
		NULL,
		"__perf_event_task_sched_in",
		"finish_task_switch.isra.0",
		NULL,
		"__schedule",
		"schedule",
		"schedule_timeout",
		"bpf_map_free_deferred",
		"kthread",
	};
	struct sf_record wait = wait_in(names, ARRAY_SIZE(names), false);

	assert_int_equal(wait.stack.depth, 5);
	assert_string_equal(text_of(wait.stack.frames[0]->sym), "__schedule");
	assert_string_equal(text_of(wait.frame->sym), "bpf_map_free_deferred");
	assert_int_equal(wait_in(names, ARRAY_SIZE(names), true).v.ip, PAGE);
}

static void a_precise_sample_heads_its_own_stack(void **state)
{
	const u64 ips[] = { PERF_CONTEXT_USER, 2 * PAGE, 3 * PAGE };
	struct sf_record record = {
		.v = { .has = SF_HAS_IP, .ip = PAGE },
		.raw_stack = { .ips = ips, .nr_ips = ARRAY_SIZE(ips), .max_ips = 3 },
	};

	sf_machine_resolve(machine, &record, EVERYTHING);
	assert_int_equal(record.stack.depth, 3);
	assert_ptr_equal(record.stack.frames[0], record.frame);
	assert_int_equal(record.stack.frames[1]->ip, 2 * PAGE);
	assert_false(record.stack.truncated);
}

/* A copy of the parent's mappings for each child would take over 400 MB. */
static void a_child_pays_only_for_the_mappings_that_it_changes(void **state)
{
	size_t before;

	for (u64 page = 10000; page; page--)
		map(1, 2 * page * PAGE, PAGE, "/none/parent");
	before = memory_in_use();
	for (u32 pid = 2; pid < 1000; pid++) {
		sf_machine_fork(machine, pid, pid, 1, 1);
		map(pid, 2 * PAGE * pid, PAGE, "/none/child");
	}
	assert_true(memory_in_use() < before + (10 << 20));
	assert_string_equal(dso_at(500, 1000 * PAGE), "/none/child");
	assert_string_equal(dso_at(501, 1000 * PAGE), "/none/parent");
	assert_string_equal(dso_at(1, 1000 * PAGE), "/none/parent");
}

static void a_module_is_named_as_the_kernel_names_it(void **state)
{
	struct sf_record record = { .v = { .has = SF_HAS_IP, .ip = KERNEL } };

	map(SF_KERNEL_PID, KERNEL, PAGE, "/lib/modules/6.1.0/kernel/sound/snd-pcm.ko.xz");
	sf_machine_resolve(machine, &record, EVERYTHING);
	assert_true(record.frame->kernel);
	assert_string_equal(text_of(record.frame->dso), "[snd_pcm]");
}

UNIT_MAIN(cmocka_unit_test_setup_teardown(each_page_belongs_to_the_last_mapping_over_it, set_up,
					  tear_down),
	  cmocka_unit_test_setup_teardown(what_is_left_of_a_mapping_keeps_its_place_in_the_file,
					  set_up, tear_down),
	  cmocka_unit_test_setup_teardown(threads_share_mappings_and_children_copy_them, set_up,
					  tear_down),
	  cmocka_unit_test_setup_teardown(an_unknown_task_has_no_name_and_the_idle_task_has_one,
					  set_up, tear_down),
	  cmocka_unit_test_setup_teardown(
		  short_lived_processes_are_named_after_their_exit_and_then_forgotten, set_up,
		  tear_down),
	  cmocka_unit_test_setup_teardown(
		  a_process_outlives_its_leader_and_its_id_can_be_used_again, set_up, tear_down),
	  cmocka_unit_test_setup_teardown(
		  a_wait_loses_its_tracing_frames_and_is_placed_outside_the_scheduler, set_up,
		  tear_down),
	  cmocka_unit_test_setup_teardown(a_child_pays_only_for_the_mappings_that_it_changes,
					  set_up, tear_down),
	  cmocka_unit_test_setup_teardown(a_precise_sample_heads_its_own_stack, set_up, tear_down),
	  cmocka_unit_test_setup_teardown(a_module_is_named_as_the_kernel_names_it, set_up,
					  tear_down))
