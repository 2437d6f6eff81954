// SPDX-License-Identifier: LGPL-2.1
/* The events of a perf.data: their attributes, ids and names. */
#include "files/perfdata/header.h"

#include <event-parse.h>
#include <time.h>

#include "event/event.h"
#include "perf/quirks.h"

#define MAX_EVENTS 16384
#define MAX_IDS	   (4U << 20)

#define IBS_OP_COUNTS_OPS (1ULL << 19)

static void set_flags(struct perf_event_attr *attr, u64 word, bool big_endian)
{
	/* A big-endian compiler lays out bit fields from the top of the word. */
#define FIELD(bit, width) \
	(word >> (big_endian ? 64 - (bit) - (width) : (bit)) & ((1U << (width)) - 1))
	attr->inherit = FIELD(1, 1);
	attr->exclude_user = FIELD(4, 1);
	attr->exclude_kernel = FIELD(5, 1);
	attr->freq = FIELD(10, 1);
	attr->precise_ip = FIELD(15, 2);
	attr->sample_id_all = FIELD(18, 1);
	attr->use_clockid = FIELD(25, 1);
	attr->context_switch = FIELD(26, 1);
#undef FIELD
}

void sf_perf_parse_attr(struct sf_cursor *cur, u64 size, struct perf_event_attr *attr)
{
	/* An older version ends early, and the cursor then gives zeros, as the kernel would. */
	struct sf_cursor in = sf_cursor_slice(cur, size);

	*attr = (struct perf_event_attr){ .size = sizeof(*attr) };
	attr->type = sf_cursor_u32(&in);
	sf_cursor_u32(&in);
	attr->config = sf_cursor_u64(&in);
	attr->sample_period = sf_cursor_u64(&in);
	attr->sample_type = sf_cursor_u64(&in);
	attr->read_format = sf_cursor_u64(&in);
	set_flags(attr, sf_cursor_u64(&in), in.swap != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__));
	attr->wakeup_events = sf_cursor_u32(&in);
	attr->bp_type = sf_cursor_u32(&in);
	attr->config1 = sf_cursor_u64(&in);
	attr->config2 = sf_cursor_u64(&in);
	attr->branch_sample_type = sf_cursor_u64(&in);
	attr->sample_regs_user = sf_cursor_u64(&in);
	attr->sample_stack_user = sf_cursor_u32(&in);
	attr->clockid = (s32)sf_cursor_u32(&in);
	attr->sample_regs_intr = sf_cursor_u64(&in);
	attr->aux_watermark = sf_cursor_u32(&in);
	attr->sample_max_stack = sf_cursor_u16(&in);
}

int sf_perf_add_event(struct sf_perf_header *header, const struct perf_event_attr *attr,
		      struct sf_cursor *ids, struct sf_error *err)
{
	size_t nr_ids = sf_cursor_left(ids) / sizeof(u64);
	struct sf_perf_event *event;

	if (header->events.count >= MAX_EVENTS || header->nr_ids + nr_ids > MAX_IDS)
		return sf_fail(err, -EBADMSG,
			       "at offset %llu it passes the limit of %u events with %u ids",
			       ids->origin, MAX_EVENTS, MAX_IDS);
	event = sf_new(struct sf_perf_event);
	event->attr = *attr;
	event->index = header->events.count;
	*sf_vec_add(&header->events) = event;
	header->nr_ids += nr_ids;
	while (nr_ids--) {
		u64 id = sf_cursor_u64(ids);

		if (!sf_map_get(&header->ids, id))
			sf_map_add(&header->ids, id, event);
	}
	return 0;
}

void sf_perf_name_event(struct sf_perf_event *event, const char *name, size_t room)
{
	if (!room || !*name)
		return;
	free(event->name);
	event->name = sf_strndup(name, room);
}

/* perf gives all events of a file one place for the id, so any attribute will find it. */
static inline u64 id_of_sample(u64 type, struct sf_cursor body)
{
	const u64 before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;

	if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return 0;
	if (!(type & PERF_SAMPLE_IDENTIFIER))
		sf_cursor_array(&body, __builtin_popcountll(type & before), sizeof(u64));
	return sf_cursor_u64(&body);
}

struct sf_perf_event *sf_perf_event_of(const struct sf_perf_header *header,
				       const struct sf_perf_record *record)
{
	struct sf_perf_event *first, *event;
	u64 id;

	if (header->events.count < 2)
		return header->events.count ? header->events.at[0] : NULL;
	first = header->events.at[0];
	if (record->type == PERF_RECORD_SAMPLE) {
		id = id_of_sample(first->attr.sample_type, record->body);
		event = sf_map_get(&header->ids, id);
		return event || id ? event : first;
	}
	/* A record that perf synthesizes has no id, and the first event's sample_id layout. */
	event = sf_map_get(&header->ids, sf_perf_trailer(&first->attr, record).id);
	return event ? event : first;
}

static const char *pmu_name(const struct sf_perf_header *header, u32 type)
{
	sf_vec_for_each(pmu, &header->pmus)
		if (pmu->type == type)
			return pmu->name->text;
	return NULL;
}

static bool is_software(const struct perf_event_attr *attr, u64 config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static bool is_of_pmu(const struct sf_perf_header *header, const struct sf_perf_event *event,
		      const char *wanted)
{
	const char *pmu = pmu_name(header, event->attr.type);

	if (pmu)
		return !strcmp(pmu, wanted);
	return event->name && !strncmp(event->name, wanted, strlen(wanted));
}

/* On AMD the kernel hands these events to IBS if precise_ip is set, but attr.type stays. */
static bool is_redirected_to_ibs(const struct sf_perf_header *header,
				 const struct perf_event_attr *attr)
{
	const char *cpuid = header->session->origin.cpuid;

	if (!attr->precise_ip || !cpuid ||
	    strncmp(cpuid, "AuthenticAMD", strlen("AuthenticAMD")) != 0)
		return false;
	return (attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES) ||
	       (attr->type == PERF_TYPE_RAW && (attr->config == 0x76 || attr->config == 0xc1));
}

static enum sf_raw_kind raw_kind(const struct sf_perf_header *header,
				 const struct sf_perf_event *event)
{
	if (is_of_pmu(header, event, "ibs_op") || is_redirected_to_ibs(header, &event->attr))
		return SF_RAW_IBS_OP;
	return is_of_pmu(header, event, "ibs_fetch") ? SF_RAW_IBS_FETCH : SF_RAW_OPAQUE;
}

static const char *unit_of(const struct sf_perf_header *header, const struct sf_perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
	    is_software(attr, PERF_COUNT_SW_TASK_CLOCK))
		return "ns";
	if (is_of_pmu(header, event, "ibs_op"))
		return attr->config & IBS_OP_COUNTS_OPS ? "ops" : "cycles";
	return is_of_pmu(header, event, "ibs_fetch") ? "fetches" : sf_event_hardware_unit(attr);
}

/* For an old pipe, and for a file that has lost its end. */
static char *make_up_name(const struct sf_perf_header *header, const struct perf_event_attr *attr,
			  const struct tep_event *tracepoint)
{
	const char *mode = attr->exclude_kernel ? ":u" : attr->exclude_user ? ":k" : "";
	const char *generic = sf_event_generic_name(attr), *pmu = pmu_name(header, attr->type);

	if (tracepoint)
		return sf_format("%s:%s", tracepoint->system, tracepoint->name);
	if (generic)
		return sf_format("%s%s", generic, mode);
	if (attr->type == PERF_TYPE_RAW)
		return sf_format("r%llx%s", attr->config, mode);
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return sf_format("tracepoint/config=%llu/", attr->config);
	if (pmu)
		return sf_format("%s/config=%#llx/", pmu, attr->config);
	return sf_format("type%u/config=%#llx/", attr->type, attr->config);
}

/* Outputs tell events apart by name, so the second of one name becomes "name#2". */
static char *unique_name(struct sf_perf_header *header, const char *name)
{
	u32 id = sf_session_str(header->session, name)->id;
	uintptr_t count = (uintptr_t)sf_map_remove(&header->name_counts, id) + 1;

	sf_map_add(&header->name_counts, id, (void *)count);
	return count > 1 ? sf_format("%s#%u", name, (u32)count) : sf_strdup(name);
}

static struct tep_event *find_tracepoint(const struct sf_perf_header *header,
					 const struct perf_event_attr *attr)
{
	if (attr->type != PERF_TYPE_TRACEPOINT || !header->session->tep || attr->config > INT32_MAX)
		return NULL;
	return tep_find_event(header->session->tep, (int)attr->config);
}

static void publish_off_cpu(struct sf_perf_header *header, struct sf_perf_event *event,
			    const char *name)
{
	u64 fields = sf_perf_fields(&event->attr) & ~(SF_HAS_RAW | SF_HAS_CPU | SF_HAS_MODE);

	if (event->attr.sample_type & PERF_SAMPLE_RAW)
		fields |= SF_HAS_IP | SF_HAS_FRAME | SF_HAS_STACK | SF_HAS_TID | SF_HAS_COMM |
			  SF_HAS_PROCESS | SF_HAS_CGROUP;
	event->event = sf_session_add_event(header->session, name, SF_KIND_OFFCPU);
	event->event->fields = fields | SF_HAS_PERIOD | SF_HAS_DURATION;
	header->off_cpu = true;
}

static void publish(struct sf_perf_header *header, struct sf_perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	const struct sf_origin *origin = &header->session->origin;
	struct tep_event *tracepoint = find_tracepoint(header, attr);
	sf_cleanup(free) char *name = NULL;
	struct sf_event *added;

	if (!event->name)
		event->name = make_up_name(header, attr, tracepoint);
	name = unique_name(header, event->name);
	if (is_software(attr, PERF_COUNT_SW_BPF_OUTPUT) && !strcmp(event->name, "offcpu-time")) {
		publish_off_cpu(header, event, name);
		return;
	}
	added = event->event = sf_session_add_event(header->session, name, SF_KIND_SAMPLE);
	added->fields = sf_perf_fields(attr);
	if (attr->sample_type & PERF_SAMPLE_READ)
		added->fields |= SF_HAS_PERIOD;
	added->unit = unit_of(header, event);
	added->quirks = sf_perf_quirks(origin->cpuid, origin->kernel,
				       raw_kind(header, event) == SF_RAW_IBS_OP);
	if (!(attr->sample_type & PERF_SAMPLE_RAW))
		return;
	if (raw_kind(header, event) == SF_RAW_IBS_OP)
		added->fields |= SF_HAS_ADDR | SF_HAS_DATA_SRC | SF_HAS_WEIGHT | SF_HAS_WEIGHTS;
	added->raw = tracepoint ? SF_RAW_TRACEPOINT : raw_kind(header, event);
	added->tracepoint = tracepoint;
	if (attr->type == PERF_TYPE_TRACEPOINT && !tracepoint)
		sf_warn("the recording has no usable format for %s, so its fields are unknown",
			name);
}

void sf_perf_publish_event(struct sf_perf_header *header, struct sf_perf_event *event)
{
	if (!event->event)
		publish(header, event);
}

static const char *clock_name(const struct perf_event_attr *attr)
{
	return attr->use_clockid && attr->clockid == CLOCK_MONOTONIC ? "mono" : "perf";
}

void sf_perf_publish_events(struct sf_perf_header *header, const struct sf_perf_event *aux)
{
	header->session->origin.clock = clock_name(&header->events.at[0]->attr);
	sf_vec_for_each(event, &header->events)
		if (*event != aux && !is_software(&(*event)->attr, PERF_COUNT_SW_DUMMY))
			sf_perf_publish_event(header, *event);
}
