// SPDX-License-Identifier: LGPL-2.1
/*
 * The Intel PT decoder. The first byte picks the options and the second where the stream is cut.
 * The input is also the traced code, at the address CODE.
 */
#include <elf.h>
#include <sys/mman.h>

#include "base/file.h"
#include "pt/config.h"
#include "pt/pt.h"
#include "symbols/machine.h"

#define CODE 0x1000
#define TID  1

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct checker {
	struct sf_sink sink;
	u64 time;
};

static int check(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct checker *checker = container_of(sink, struct checker, sink);

	if (record->v.time < checker->time || !record->event ||
	    (record->kind == SF_KIND_EVT && record->evt.nr_evds > SF_MAX_EVDS))
		abort();
	checker->time = record->v.time;
	return 0;
}

/* Writes an ELF file of one segment that ends in @data, and returns where that starts. */
static u64 write_program(int fd, const u8 *data, size_t size)
{
	struct {
		Elf64_Ehdr file;
		Elf64_Phdr segment;
	} head = {
		{ { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		  ET_EXEC,
		  EM_X86_64,
		  EV_CURRENT,
		  .e_phoff = sizeof(head.file),
		  .e_ehsize = sizeof(head.file),
		  .e_phentsize = sizeof(head.segment),
		  .e_phnum = 1 },
		{ PT_LOAD, PF_R | PF_X, .p_filesz = sizeof(head) + size,
		  .p_memsz = sizeof(head) + size },
	};

	if (sf_write_all(fd, &head, sizeof(head)) || sf_write_all(fd, data, size))
		abort();
	return sizeof(head);
}

static struct sf_pt *open_decoder(struct sf_source *source, u8 options)
{
	static const char *const letters[] = { "bi3ixwpIe", "Ie", "bi1usIeq", "iIeqq" };
	struct perf_event_attr attr = { .config = SF_PT_CTL_TSC | SF_PT_CTL_EVENT |
						  (options >> 4) << 14 };
	struct {
		u32 type[2];
		u64 words[SF_PT_INFO_WORDS];
	} info = { { SF_AUXTRACE_INTEL_PT },
		   { [SF_PT_INFO_TIME_SHIFT] = 1,
		     [SF_PT_INFO_TIME_MULT] = 3,
		     [SF_PT_INFO_HAS_TIME_ZERO] = !(options & 8),
		     [SF_PT_INFO_SNAPSHOT] = options & 4,
		     [SF_PT_INFO_CTC_NUMERATOR] = 125,
		     [SF_PT_INFO_CTC_DENOMINATOR] = 2,
		     [SF_PT_INFO_NONTURBO_RATIO] = 24 } };
	struct sf_cursor cur = sf_cursor_over(&info, sizeof(info), 0, false);
	struct sf_error err;
	struct sf_pt *pt;

	if (sf_pt_new(source, &attr, &cur, letters[options & 3], &pt, &err))
		abort();
	return pt;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	sf_cleanup(close) int fd = memfd_create("pt", 0);
	sf_cleanup(free) char *path = sf_format("/proc/self/fd/%d", fd);
	struct checker checker = { .sink.record = check };
	struct sf_source source = { 0 };
	struct sf_error err;
	struct sf_pt *pt;
	u64 at, cut;

	if (size < 2)
		return 0;
	at = write_program(fd, data, size);
	cut = size * data[1] / 256;
	source.machine = sf_machine_new(&source.session, &(struct sf_machine_options){ 0 });
	sf_machine_mmap(source.machine, &(struct sf_mmap){ TID, CODE, size, at, true, path });
	pt = open_decoder(&source, data[0]);
	sf_pt_add_buffer(pt, &(struct sf_pt_buffer){ fd, at, cut, 0, 1, 0, TID, -1 });
	sf_pt_add_buffer(pt,
			 &(struct sf_pt_buffer){ fd, at + cut, size - cut, cut, 1, 0, TID, -1 });
	/* A second stream, for the merge. */
	sf_pt_add_buffer(pt, &(struct sf_pt_buffer){ fd, at + cut, size - cut, 0, 1, 1, TID, -1 });
	if (sf_pt_run(pt, 1000, &checker.sink, &err))
		abort();
	/* A stream that ends in the middle of a step waits for more, and then gives it its true
	 * time. */
	checker.time = 0;
	if (sf_pt_run(pt, ~0ULL, &checker.sink, &err))
		abort();
	sf_pt_free(pt);
	sf_machine_free(source.machine);
	sf_session_release(&source.session);
	return 0;
}
