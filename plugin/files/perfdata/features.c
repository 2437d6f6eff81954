// SPDX-License-Identifier: LGPL-2.1
/* The feature sections of a perf.data. */
#include "files/perfdata/header.h"

#include "base/out.h"
#include "model/formats.h"

#define LAST_KNOWN_FEATURE 31
#define BUILD_ID_HAS_SIZE  (1 << 15)

/* A length, then that many bytes, padded with zeros. */
static const char *read_text(struct sf_cursor *cur, size_t *len)
{
	u32 room = sf_cursor_u32(cur);
	const char *text = sf_cursor_bytes(cur, room);

	*len = text ? strnlen(text, room) : 0;
	return text ? text : "";
}

static void set_text(struct sf_cursor *cur, char **member)
{
	size_t len;
	const char *text = read_text(cur, &len);

	if (len && !*member)
		*member = sf_strndup(text, len);
}

static void parse_hostname(struct sf_perf_header *header, struct sf_cursor *cur)
{
	set_text(cur, &header->session->origin.hostname);
}

static void parse_release(struct sf_perf_header *header, struct sf_cursor *cur)
{
	set_text(cur, &header->session->origin.kernel);
}

static void parse_cpuid(struct sf_perf_header *header, struct sf_cursor *cur)
{
	set_text(cur, &header->session->origin.cpuid);
}

static void parse_arch(struct sf_perf_header *header, struct sf_cursor *cur)
{
	struct sf_origin *origin = &header->session->origin;
	const char *arch;

	set_text(cur, &origin->arch);
	arch = origin->arch;
	if (arch)
		origin->long_size =
			strstr(arch, "64") || !strcmp(arch, "s390x") || !strcmp(arch, "alpha") ? 8 :
												 4;
}

/* The CPUs that are configured and those that are online; old versions swap the two. */
static void parse_nr_cpus(struct sf_perf_header *header, struct sf_cursor *cur)
{
	u32 first = sf_cursor_u32(cur), second = sf_cursor_u32(cur);

	header->session->origin.nr_cpus = sf_min(sf_max(first, second), SF_MAX_CPUS);
}

static void parse_cmdline(struct sf_perf_header *header, struct sf_cursor *cur)
{
	struct sf_origin *origin = &header->session->origin;
	u32 count = sf_cursor_u32(cur);
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	for (u32 i = 0; i < count && !cur->overrun; i++) {
		size_t len;
		const char *word = read_text(cur, &len);

		if (i)
			sf_out_char(&out, ' ');
		sf_out_bytes(&out, word, len);
	}
	free(origin->cmdline);
	origin->cmdline = sf_out_take(&out);
}

static void parse_event_names(struct sf_perf_header *header, struct sf_cursor *cur)
{
	u32 count = sf_cursor_u32(cur), attr_size = sf_cursor_u32(cur);

	for (u32 i = 0; i < count && !cur->overrun; i++) {
		struct sf_perf_event *event = NULL;
		struct sf_cursor ids;
		const char *name;
		size_t len;
		u32 nr_ids;

		sf_cursor_bytes(cur, attr_size);
		nr_ids = sf_cursor_u32(cur);
		name = read_text(cur, &len);
		ids = sf_cursor_slice(cur, (u64)nr_ids * sizeof(u64));
		if (nr_ids)
			event = sf_map_get(&header->ids, sf_cursor_u64(&ids));
		if (!event && i < header->events.count)
			event = header->events.at[i];
		if (event && !cur->overrun)
			sf_perf_name_event(event, name, len);
	}
}

static void parse_pmus(struct sf_perf_header *header, struct sf_cursor *cur)
{
	for (u32 count = sf_cursor_u32(cur); count && !cur->overrun; count--) {
		struct sf_perf_pmu *pmu = sf_vec_add(&header->pmus);
		const char *name;
		size_t len;

		pmu->type = sf_cursor_u32(cur);
		name = read_text(cur, &len);
		pmu->name = sf_session_name(header->session, name, len);
	}
}

void sf_perf_parse_build_id(struct sf_perf_header *header, struct sf_perf_record *record)
{
	struct sf_cursor *cur = &record->body;
	struct sf_perf_file_id file = { 0 };
	size_t left;
	u8 size;

	sf_cursor_u32(cur); /* which machine */
	sf_cursor_copy(cur, file.id.bytes, SF_BUILD_ID_MAX);
	size = sf_cursor_u8(cur);
	sf_cursor_bytes(cur, 3);
	left = sf_cursor_left(cur);
	if (!left || (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) > PERF_RECORD_MISC_USER)
		return;
	file.id.size =
		record->misc & BUILD_ID_HAS_SIZE ? sf_min(size, SF_BUILD_ID_MAX) : SF_BUILD_ID_MAX;
	file.path = sf_session_name(header->session, sf_cursor_bytes(cur, left), left);
	*sf_vec_add(&header->file_ids) = file;
}

static void parse_build_ids(struct sf_perf_header *header, struct sf_cursor *cur)
{
	while (sf_cursor_left(cur)) {
		struct sf_perf_record record;
		u64 size;

		record.type = sf_cursor_u32(cur);
		record.misc = sf_cursor_u16(cur);
		size = sf_cursor_u16(cur);
		record.body = sf_cursor_slice(cur, size - SF_PERF_RECORD_HEADER);
		sf_perf_parse_build_id(header, &record);
	}
}

static void parse_formats(struct sf_perf_header *header, struct sf_cursor *cur, const char *system)
{
	for (u32 count = sf_cursor_u32(cur); count && !cur->overrun; count--) {
		u64 size = sf_cursor_u64(cur);
		const char *text = sf_cursor_bytes(cur, size);
		struct tep_event *parsed;
		struct sf_error err;

		/*
		 * Samples are good without their format, and publishing the event says it lacks
		 * one.
		 */
		if (text)
			sf_session_add_format(header->session, system, text, size, &parsed, &err);
	}
}

/* The start of a version 6 trace.dat. */
static void parse_tracing_data(struct sf_perf_header *header, struct sf_cursor *cur)
{
	struct sf_origin *origin = &header->session->origin;
	struct sf_cursor strings;
	u8 long_size;

	sf_cursor_string(cur); /* the magic number and the version */
	sf_cursor_u8(cur);     /* the byte order */
	long_size = sf_cursor_u8(cur);
	if (!origin->long_size && (long_size == 4 || long_size == 8))
		origin->long_size = long_size;
	sf_cursor_u32(cur); /* the page size */
	for (int i = 0; i < 2; i++) {
		sf_cursor_string(cur); /* header_page, then header_event */
		sf_cursor_bytes(cur, sf_cursor_u64(cur));
	}
	parse_formats(header, cur, "ftrace");
	for (u32 count = sf_cursor_u32(cur); count && !cur->overrun; count--)
		parse_formats(header, cur, sf_cursor_string(cur));
	sf_cursor_bytes(cur, sf_cursor_u32(cur)); /* kallsyms, which perf leaves empty */
	strings = sf_cursor_slice(cur, sf_cursor_u32(cur));
	sf_session_add_strings(header->session, (const char *)strings.data, strings.size);
}

struct rehearsal {
	struct sf_perf_header *header;
	struct sf_cursor cur;
};

static void rehearse(void *context)
{
	struct rehearsal *rehearsal = context;

	parse_tracing_data(rehearsal->header, &rehearsal->cur);
}

static void parse_stat(struct sf_perf_header *header, struct sf_cursor *cur)
{
	header->counts = true;
}

static void parse_directory(struct sf_perf_header *header, struct sf_cursor *cur)
{
	header->directory = true;
}

static const struct {
	const char *name;
	void (*parse)(struct sf_perf_header *header, struct sf_cursor *cur);
} features[LAST_KNOWN_FEATURE + 1] = {
	[SF_PERF_FEATURE_TRACING_DATA] = { "the tracing data", parse_tracing_data },
	[2] = { "the table of build ids", parse_build_ids },
	[3] = { "the host name", parse_hostname },
	[4] = { "the kernel's release", parse_release },
	[6] = { "the architecture", parse_arch },
	[7] = { "the number of CPUs", parse_nr_cpus },
	[9] = { "the CPU's id", parse_cpuid },
	[11] = { "the command line", parse_cmdline },
	[12] = { "the table of event names", parse_event_names },
	[16] = { "the table of PMUs", parse_pmus },
	[SF_PERF_FEATURE_STAT] = { "the mark of perf stat", parse_stat },
	[24] = { "the directory's version", parse_directory },
};

bool sf_perf_feature_wanted(struct sf_perf_header *header, u64 feature)
{
	if (feature <= LAST_KNOWN_FEATURE)
		return features[feature].parse;
	sf_perf_unknown_add(&header->unknown_features, feature);
	return false;
}

int sf_perf_feature_parse(struct sf_perf_header *header, u64 feature, struct sf_cursor *cur,
			  struct sf_error *err)
{
	/* Old versions leave a section empty when they cannot fill it. */
	if (!sf_cursor_left(cur) && feature != SF_PERF_FEATURE_STAT)
		return 0;
	if (feature == SF_PERF_FEATURE_TRACING_DATA &&
	    !sf_formats_are_safe(rehearse, &(struct rehearsal){ header, *cur }))
		return sf_fail(err, -EBADMSG,
			       "a tracepoint's format after offset %llu is malformed",
			       cur->origin + cur->pos);
	features[feature].parse(header, cur);
	return sf_cursor_check(cur, features[feature].name, err);
}
