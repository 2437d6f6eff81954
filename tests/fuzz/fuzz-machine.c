// SPDX-License-Identifier: LGPL-2.1
/* Tasks, mappings and stacks in any order and with any numbers, over this program's own code. */
#include "base/cursor.h"
#include "symbols/machine.h"

#define WANTS (SF_HAS_COMM | SF_HAS_PROCESS | SF_HAS_FRAME | SF_HAS_STACK | SF_HAS_MAPPING)
#define TASKS 4

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *const arches[] = { "x86_64", "i686", "aarch64", "other" };
static const char *const paths[] = {
	"/proc/self/exe", "//anon", "[heap]", "[stack]", "[vdso]", ""
};

static u32 take_id(struct sf_cursor *cur)
{
	return sf_cursor_u8(cur) % TASKS;
}

/* Small numbers fall in the same mappings, which large ones would hardly ever do. */
static u64 take_number(struct sf_cursor *cur)
{
	u32 number = sf_cursor_u32(cur);

	return number >> 30 ? (u64)(s32)number : number % (1 << 21);
}

static void take_mmap(struct sf_machine *machine, struct sf_cursor *cur, u32 pid)
{
	struct sf_mmap map = { .pid = pid };

	map.path = paths[sf_cursor_u8(cur) % ARRAY_SIZE(paths)];
	map.exec = sf_cursor_u8(cur) % 4;
	map.start = take_number(cur);
	map.len = take_number(cur);
	map.pgoff = take_number(cur);
	sf_machine_mmap(machine, &map);
}

static void take_sample(struct sf_machine *machine, struct sf_cursor *cur, u32 pid, u32 tid)
{
	struct sf_record record = { .v = { .pid = pid, .tid = tid } };
	struct sf_raw_stack *raw = &record.raw_stack;
	u64 numbers[64];

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		numbers[i] = i < 12 ? take_number(cur) : numbers[i - 12];
	record.kind = sf_cursor_u8(cur) % 2 ? SF_KIND_OFFCPU : SF_KIND_SAMPLE;
	record.v.has = SF_HAS_TID | SF_HAS_ADDR | SF_HAS_MODE | (sf_cursor_u8(cur) & SF_HAS_IP);
	record.v.ip = record.v.addr = numbers[0];
	raw->ips = raw->regs = numbers;
	raw->nr_ips = sf_cursor_u8(cur) % 4;
	raw->regs_abi = sf_cursor_u8(cur) % 3;
	raw->regs_mask = sf_cursor_u64(cur);
	raw->user = cur->data + cur->pos;
	raw->user_size = sf_cursor_left(cur);
	sf_machine_resolve(machine, &record, WANTS);
	for (u32 i = 0; i < record.stack.depth; i++)
		if (!record.stack.frames[i])
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sf_cursor cur = sf_cursor_over(data, size, 0, false);
	struct sf_session session = { 0 };
	struct sf_machine *machine = sf_machine_new(&session, &(struct sf_machine_options){ 0 });

	session.origin.arch = sf_strdup(arches[sf_cursor_u8(&cur) % ARRAY_SIZE(arches)]);
	while (sf_cursor_left(&cur)) {
		u8 what = sf_cursor_u8(&cur);
		u32 pid = take_id(&cur), tid = take_id(&cur), parent = what / 8 % TASKS;

		if (what % 8 == 0)
			sf_machine_comm(machine, pid, tid, "name", parent);
		else if (what % 8 == 1)
			sf_machine_fork(machine, pid, tid, parent, take_id(&cur));
		else if (what % 8 == 2)
			sf_machine_exit(machine, pid, tid);
		else if (what % 8 < 5)
			take_mmap(machine, &cur, pid);
		else
			take_sample(machine, &cur, pid, tid);
	}
	sf_machine_free(machine);
	sf_session_release(&session);
	return 0;
}
