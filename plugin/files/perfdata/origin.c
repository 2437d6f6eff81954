// SPDX-License-Identifier: LGPL-2.1
#include "files/perfdata/origin.h"

#include <endian.h>
#include <sys/utsname.h>
#include <time.h>

#include "host/kallsyms.h"
#include "symbols/machine.h"
#include "symbols/side-band.h"

#define PIECES	   64
#define PIECE_SIZE (16 * 1024UL)
/* _text and _stext follow the per-CPU symbols, and reading the whole list takes up to 70 ms. */
#define KALLSYMS_HEAD_LINES 4096

void sf_perf_origin_hash(struct sf_origin *origin, const void *bytes, size_t len)
{
	u64 halves[2], low, high;

	memcpy(halves, origin->id, sizeof(halves));
	low = sf_hash_mix(le64toh(halves[0]), len);
	high = le64toh(halves[1]);
	for (size_t done = 0; done < len; done += sizeof(u64)) {
		u64 word = 0;

		memcpy(&word, (const u8 *)bytes + done, sf_min(sizeof(word), len - done));
		low = sf_hash_mix(low, le64toh(word));
		high = sf_hash_mix(high + le64toh(word), low);
	}
	halves[0] = htole64(low);
	halves[1] = htole64(high);
	memcpy(origin->id, halves, sizeof(halves));
}

void sf_perf_origin_hash_file(struct sf_origin *origin, int fd, u64 size)
{
	u64 stride = size > PIECES * PIECE_SIZE ? (size - PIECE_SIZE) / (PIECES - 1) : PIECE_SIZE;
	u64 stored_size = htole64(size);
	u8 piece[PIECE_SIZE];

	sf_perf_origin_hash(origin, &stored_size, sizeof(stored_size));
	for (u64 i = 0; i < PIECES; i++) {
		ssize_t got = pread(fd, piece, sizeof(piece), i * stride);

		if (got <= 0)
			return;
		sf_perf_origin_hash(origin, piece, got);
	}
}

void sf_perf_origin_find_anchor(const struct sf_perf_record *record, struct sf_perf_anchor *anchor)
{
	static const char prefix[] = "[kernel.kallsyms]";
	struct sf_perf_record copy = *record;
	struct sf_mmap map;

	if (!sf_perf_parse_mmap(&copy, &map) || map.pid != SF_KERNEL_PID ||
	    strncmp(map.path, prefix, strlen(prefix)) != 0)
		return;
	snprintf(anchor->symbol, sizeof(anchor->symbol), "%s", map.path + strlen(prefix));
	anchor->address = map.pgoff;
}

/* 0 if the kernel hides it. */
static u64 running_address_of(const char *name)
{
	sf_cleanup(fclose) FILE *list = fopen(SF_PROC_KALLSYMS, "re");
	char text[SF_KSYM_LINE_SIZE];
	struct sf_ksym symbol;

	for (int i = 0; i < KALLSYMS_HEAD_LINES && sf_ksym_read(list, text, &symbol); i++)
		if (sf_ksym_is(&symbol, name))
			return symbol.addr;
	return 0;
}

static bool written_since_boot(const struct stat *st)
{
	struct timespec up;

	if (!S_ISREG(st->st_mode) || clock_gettime(CLOCK_BOOTTIME, &up))
		return true;
	return st->st_mtime >= time(NULL) - up.tv_sec - 1;
}

static bool is(const char *recorded, const char *running)
{
	return recorded && !strcmp(recorded, running);
}

/* A perf.data has no boot id, but KASLR moves the kernel's text at each boot. */
bool sf_perf_origin_is_this_boot(const struct sf_origin *origin,
				 const struct sf_perf_anchor *anchor, const struct stat *st)
{
	struct utsname host;
	u64 running;

	if (uname(&host) || !is(origin->hostname, host.nodename) ||
	    !is(origin->kernel, host.release) || !is(origin->arch, host.machine) ||
	    !written_since_boot(st))
		return false;
	running = anchor->address ? running_address_of(anchor->symbol) : 0;
	return !running || running == anchor->address;
}
