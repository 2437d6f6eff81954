// SPDX-License-Identifier: LGPL-2.1
/*
 * Looks up made-up samples of one process, for files and machines that cannot be recorded here.
 *
 *   tool-replay ARCH [SYMFS]
 *
 * Each line of input is one of these, with numbers in hexadecimal:
 *
 *   map START LENGTH OFFSET PATH
 *   kernel START LENGTH OFFSET PATH      a mapping of the kernel, with a build id of 0x11 bytes
 *   ip ADDRESS
 *   code ADDRESS                 prints the first bytes there, or nothing
 *   stack ABI MASK PATH          the file holds the registers in MASK, then the stack
 *
 * A sample prints a line for each frame, then "whole" or "cut". A frame is a function, a file and a
 * line for each inlined call and then for the function itself, all between tabs.
 */
#include "base/file.h"
#include "symbols/machine.h"

#define PID	     1
#define CODE_SHOWN   8
#define MAX_SNAPSHOT (1024 * 1024UL)

static void print_place(const struct sf_name *sym, const struct sf_name *file, u32 line, char end)
{
	printf("%s\t%s\t%u%c", sym ? sym->text : "", file ? file->text : "", line, end);
}

static void print_frame(const struct sf_frame *frame)
{
	for (u32 i = 0; i < frame->nr_inlines; i++)
		print_place(frame->inlines[i].sym, frame->inlines[i].file, frame->inlines[i].line,
			    '\t');
	print_place(frame->sym, frame->file, frame->line, '\n');
}

static void sample(struct sf_machine *machine, struct sf_record *record)
{
	record->v.has |= SF_HAS_TID;
	record->v.pid = record->v.tid = PID;
	sf_machine_resolve(machine, record, SF_HAS_FRAME | SF_HAS_STACK | SF_HAS_SRCLINE);
	if (record->frame)
		print_frame(record->frame);
	for (u32 i = 0; i < record->stack.depth; i++)
		print_frame(record->stack.frames[i]);
	puts(record->stack.truncated ? "cut" : "whole");
}

static u64 next_number(char **rest)
{
	return strtoull(*rest, rest, 16);
}

static int take_stack(struct sf_machine *machine, char *rest)
{
	sf_cleanup(free) char *snapshot = NULL;
	struct sf_record record = { .kind = SF_KIND_SAMPLE };
	struct sf_raw_stack *raw = &record.raw_stack;
	size_t size, regs_size;

	raw->regs_abi = next_number(&rest);
	raw->regs_mask = next_number(&rest);
	regs_size = __builtin_popcountll(raw->regs_mask) * sizeof(u64);
	if (sf_read_file(rest + 1, MAX_SNAPSHOT, &snapshot, &size) || size < regs_size)
		return -EINVAL;
	raw->regs = (const void *)snapshot;
	raw->user = (const u8 *)snapshot + regs_size;
	raw->user_size = size - regs_size;
	sample(machine, &record);
	return 0;
}

static void print_code(struct sf_machine *machine, u64 addr)
{
	size_t len;
	const u8 *code = sf_machine_code(machine, PID, addr, &len);

	for (size_t i = 0; code && i < sf_min(len, CODE_SHOWN); i++)
		printf("%02x", code[i]);
	putchar('\n');
}

static int take_line(struct sf_machine *machine, char *rest)
{
	const char *command = strsep(&rest, " ");

	if (!rest)
		return -EINVAL;
	if (!strcmp(command, "map") || !strcmp(command, "kernel")) {
		struct sf_mmap map = { .pid = PID, .exec = true };

		if (!strcmp(command, "kernel")) {
			map.pid = SF_KERNEL_PID;
			map.build_id.size = SF_BUILD_ID_MAX;
			memset(map.build_id.bytes, 0x11, SF_BUILD_ID_MAX);
		}
		map.start = next_number(&rest);
		map.len = next_number(&rest);
		map.pgoff = next_number(&rest);
		map.path = rest + 1;
		sf_machine_mmap(machine, &map);
		return 0;
	}
	if (!strcmp(command, "ip")) {
		sample(machine,
		       &(struct sf_record){ .v.has = SF_HAS_IP, .v.ip = next_number(&rest) });
		return 0;
	}
	if (!strcmp(command, "code")) {
		print_code(machine, next_number(&rest));
		return 0;
	}
	return strcmp(command, "stack") ? -EINVAL : take_stack(machine, rest);
}

int main(int argc, char **argv)
{
	struct sf_session session = { .origin.arch = sf_strdup(argc > 1 ? argv[1] : "") };
	struct sf_machine_options options = { .symfs = argc > 2 ? argv[2] : NULL,
					      .this_boot = argc <= 2 };
	struct sf_machine *machine = sf_machine_new(&session, &options);
	char line[4096];
	int ret = 0;

	while (!ret && fgets(line, sizeof(line), stdin)) {
		*strchrnul(line, '\n') = '\0';
		ret = take_line(machine, line);
	}
	sf_machine_free(machine);
	sf_session_release(&session);
	return ret != 0;
}
