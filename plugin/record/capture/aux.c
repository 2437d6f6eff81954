// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/aux.h"

#include <sys/mman.h>

#include "event/pmu.h"

/* Any jump in the offsets tells the decoder to look for a PSB. */
#define JUMP 8
/*
 * The kernel disables the event just after it sends PERF_AUX_FLAG_TRUNCATED, so the first
 * PERF_EVENT_IOC_ENABLE may come too early.
 */
#define REENABLES 2

enum {
	OWN_SWITCHES = 2,
	CPU_SWITCHES = 3
};

struct aux_record {
	struct perf_event_header header;
	u64 offset;
	u64 size;
	u64 flags;
};

static u64 read_tsc(void)
{
#if defined(__x86_64__) || defined(__i386__)
	u32 low, high;

	__asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
	return (u64)high << 32 | low;
#else
	return 0;
#endif
}

/* Reads time_zero, time_mult and time_shift from the perf_event_mmap_page of a dummy event. */
static int read_clock(struct sf_aux_plan *aux, struct sf_error *err)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.exclude_kernel = 1,
					.exclude_hv = 1 };
	sf_cleanup(close) int fd = sf_perf_open(&attr, 0, -1, -1, 0);
	size_t size = sysconf(_SC_PAGESIZE);
	volatile struct perf_event_mmap_page *page;
	u32 sequence;

	if (fd < 0)
		return sf_fail(err, fd, "cannot open an event to read perf's clock: %s",
			       strerror(-fd));
	page = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED)
		return sf_fail_errno(err, "cannot map an event to read perf's clock");
	do {
		sequence = page->lock;
		aux->clock =
			(struct sf_pt_config){ page->time_zero, page->time_mult, page->time_shift,
					       .timed = page->cap_user_time_zero };
	} while (sequence != page->lock);
	munmap((void *)page, size);
	if (!aux->clock.timed)
		return sf_fail(
			err, -EOPNOTSUPP,
			"Intel PT needs a kernel that keeps perf's clock by the TSC; in a virtual machine, boot with tsc=reliable and without a paravirtual clock");
	return 0;
}

static void read_ratios(const char *pmu, u64 *words)
{
	sf_cleanup(free) char *nonturbo = sf_pmu_read(pmu, ".", "max_nonturbo_ratio");
	sf_cleanup(free) char *crystal = sf_pmu_read(pmu, ".", "tsc_art_ratio");
	char *end;

	words[SF_PT_INFO_NONTURBO_RATIO] = strtoull(nonturbo ?: "", NULL, 10);
	words[SF_PT_INFO_CTC_NUMERATOR] = strtoull(crystal ?: "", &end, 10);
	if (*end == ':')
		words[SF_PT_INFO_CTC_DENOMINATOR] = strtoull(end + 1, NULL, 10);
}

int sf_aux_describe(struct sf_plan *plan, struct sf_backlog *backlog, struct sf_error *err)
{
	const struct sf_event_spec *spec = plan->aux.spec;
	const char *letters = plan->options->itrace;
	struct sf_aux_description about = { .type = SF_AUXTRACE_INTEL_PT };
	struct sf_stream *stream;
	int ret = spec ? read_clock(&plan->aux, err) : 0;

	if (ret || !spec)
		return ret;
	plan->session.origin.clock = "perf";
	plan->session.origin.start = sf_aux_time(plan, plan->session.origin.start);
	about.event = spec - plan->options->events.at;
	about.words[SF_PT_INFO_TIME_SHIFT] = plan->aux.clock.time_shift;
	about.words[SF_PT_INFO_TIME_MULT] = plan->aux.clock.time_mult;
	about.words[SF_PT_INFO_TIME_ZERO] = plan->aux.clock.time_zero;
	about.words[SF_PT_INFO_HAS_TIME_ZERO] = about.words[SF_PT_INFO_PER_CPU] = 1;
	about.words[SF_PT_INFO_SWITCHES] =
		sf_plan_side_band(plan)->cpu_wide ? CPU_SWITCHES : OWN_SWITCHES;
	about.words[SF_PT_INFO_EVENT_TRACE] = sf_pmu_cap(spec->pmu, "event_trace", 0);
	read_ratios(spec->pmu, about.words);
	stream = sf_backlog_add_stream(backlog, SF_SOURCE_AUX, SF_NO_CPU);
	sf_stream_write(stream, &about, sizeof(about));
	if (letters)
		sf_stream_write(stream, letters, strlen(letters) + 1);
	return 0;
}

u64 sf_aux_time(const struct sf_plan *plan, u64 monotonic)
{
	if (!plan->aux.clock.timed)
		return monotonic;
	return sf_pt_nanoseconds(&plan->aux.clock, read_tsc()) - (sf_now() - monotonic);
}

int sf_aux_ring_map(struct sf_aux_ring *ring, const struct sf_plan *plan,
		    struct perf_event_mmap_page *page, int fd, struct sf_error *err)
{
	void *data;

	page->aux_offset = page->data_offset + page->data_size;
	page->aux_size = plan->aux.ring_bytes;
	/* A writable mapping tells the kernel to stop at aux_tail, not to overwrite. */
	data = mmap(NULL, page->aux_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		    (off_t)page->aux_offset);
	if (data == MAP_FAILED)
		return sf_fail(
			err, -errno,
			"cannot lock %llu KiB a CPU for the Intel PT trace: %s; ask for less with -m ,SIZE, or raise ulimit -l or kernel.perf_event_mlock_kb",
			plan->aux.ring_bytes / 1024, strerror(errno));
	ring->page = page;
	ring->data = data;
	return 0;
}

void sf_aux_ring_unmap(struct sf_aux_ring *ring)
{
	if (!ring->page)
		return;
	munmap(ring->data, ring->page->aux_size);
	ring->page = NULL;
	ring->offset += JUMP;
}

void sf_aux_ring_note(struct sf_aux_ring *ring, const struct perf_event_header *record)
{
	if (((const struct aux_record *)record)->flags & PERF_AUX_FLAG_TRUNCATED)
		ring->reenables = REENABLES;
}

static void write_chunk(struct sf_aux_ring *ring, u64 tail, u64 len)
{
	struct sf_aux_chunk chunk = { len, ring->offset, read_tsc() };
	size_t at = tail & (ring->page->aux_size - 1);
	size_t before_end = sf_min(len, ring->page->aux_size - at);

	sf_stream_write(ring->stream, &chunk, sizeof(chunk));
	sf_stream_write(ring->stream, ring->data + at, before_end);
	sf_stream_write(ring->stream, ring->data, len - before_end);
	ring->offset += len;
}

bool sf_aux_ring_drain(struct sf_aux_ring *ring)
{
	u64 head, tail;

	if (!ring->page)
		return false;
	head = __atomic_load_n(&ring->page->aux_head, __ATOMIC_ACQUIRE);
	tail = ring->page->aux_tail;
	if (head != tail)
		write_chunk(ring, tail, sf_min(head - tail, ring->page->aux_size));
	/* An event that starts on a full ring is disabled without a PERF_RECORD_AUX. */
	if (head - tail >= ring->page->aux_size - 1 && ring->reenables < REENABLES) {
		ring->offset += JUMP;
		ring->reenables = REENABLES;
	}
	__atomic_store_n(&ring->page->aux_tail, head, __ATOMIC_RELEASE);
	return ring->reenables && ring->reenables--;
}
