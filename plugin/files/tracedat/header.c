// SPDX-License-Identifier: LGPL-2.1
#include "files/tracedat/header.h"

#include <event-parse.h>

#include "model/formats.h"

#define ORIGIN_LINE    "sample-filter"
#define EVENT_LINE     "sample-filter-event"
#define RECORD_COMMAND "trace-cmd sample-filter record "

struct origin_key {
	const char *name;
	size_t member;
};

#define KEY(name)                                       \
	{                                               \
#name, offsetof(struct sf_origin, name) \
	}

static const struct origin_key origin_texts[] = {
	KEY(hostname), KEY(kernel), KEY(arch), KEY(cpuid), KEY(cmdline),
};

static const struct origin_key origin_times[] = { KEY(start), KEY(end), KEY(window) };

static void put_text(struct sf_out *out, const char *key, const char *text)
{
	if (!text)
		return;
	sf_out_printf(out, " %s=", key);
	sf_dat_escape(out, text, strlen(text));
}

static void put_origin(struct sf_out *out, const struct sf_origin *origin, u64 span)
{
	const char *base = (const char *)origin;

	sf_out_printf(out, "0x%llx : \"" ORIGIN_LINE " format=%d id=", SF_DAT_BASE, SF_DAT_FORMAT);
	for (size_t i = 0; i < sizeof(origin->id); i++)
		sf_out_printf(out, "%02x", origin->id[i]);
	sf_out_printf(out, " span=0x%llx cpus=%u", span, origin->nr_cpus);
	for (size_t i = 0; i < ARRAY_SIZE(origin_times); i++)
		sf_out_printf(out, " %s=%llu", origin_times[i].name,
			      *(const u64 *)(base + origin_times[i].member));
	if (origin->cut)
		sf_out_str(out, " cut=1");
	put_text(out, "clock", origin->clock);
	for (size_t i = 0; i < ARRAY_SIZE(origin_texts); i++)
		put_text(out, origin_texts[i].name,
			 *(char *const *)(base + origin_texts[i].member));
	sf_out_str(out, "\"\n");
}

static void put_event(struct sf_out *out, const struct sf_event *event,
		      const struct sf_dat_encoder *encoder)
{
	sf_out_printf(out, "0x%llx : \"" EVENT_LINE " kind=%s fields=0x%llx raw=%d",
		      SF_DAT_BASE + encoder->events.at[event->index], sf_kind_name(event->kind),
		      event->fields, event->raw);
	if (event->tracepoint)
		sf_out_printf(out, " tracepoint=%u",
			      sf_dat_tracepoint_type(encoder, event->tracepoint));
	if (event->doubts.lost_names)
		sf_out_printf(out, " doubtful=%llu", event->doubts.lost_names);
	if (event->doubts.truncated)
		sf_out_printf(out, " doubtful_stacks=%llu", event->doubts.truncated);
	if (event->total.enabled)
		sf_out_printf(out, " enabled=%llu off_pmu=%llu", event->total.enabled,
			      event->total.off_pmu);
	put_text(out, "unit", event->unit);
	put_text(out, "filter", event->filter);
	sf_out_str(out, "\"\n");
}

void sf_dat_header_write(struct sf_out *out, const struct sf_session *session,
			 const struct sf_dat_encoder *encoder, u64 span)
{
	put_origin(out, &session->origin, span);
	sf_vec_for_each(event, &session->events)
		put_event(out, *event, encoder);
	sf_vec_for_each(line, &session->strings) {
		sf_out_text(out, (*line)->text, (*line)->len);
		sf_out_char(out, '\n');
	}
}

/* Where the value of @key starts among @words, or NULL. */
static const char *find_value(const char *words, const char *key)
{
	size_t len = strlen(key);

	while ((words = strchr(words, ' '))) {
		words++;
		if (!strncmp(words, key, len) && words[len] == '=')
			return words + len + 1;
	}
	return NULL;
}

static u64 get_number(const char *words, const char *key)
{
	const char *value = find_value(words, key);

	return value ? strtoull(value, NULL, 0) : 0;
}

/* The text lasts as long as the session. */
static const char *get_text(struct sf_session *session, const char *words, const char *key)
{
	const char *value = find_value(words, key);

	return value ? sf_dat_unescape(session, value, strcspn(value, " "))->text : NULL;
}

static void get_copy(struct sf_session *session, const char *words, const char *key, char **copy)
{
	const char *text = get_text(session, words, key);

	free(*copy);
	*copy = text ? sf_strdup(text) : NULL;
}

static int get_origin(struct sf_session *session, const char *words, struct sf_error *err)
{
	struct sf_origin *origin = &session->origin;
	const char *id = get_text(session, words, "id");
	u64 format = get_number(words, "format");
	char *base = (char *)origin;

	if (format > SF_DAT_FORMAT)
		return sf_fail(
			err, -EPROTONOSUPPORT,
			"it has format %llu, and this version reads up to %d; upgrade trace-cmd sample-filter",
			format, SF_DAT_FORMAT);
	if (!format || !id || strlen(id) != 2 * sizeof(origin->id))
		return sf_fail(err, -EBADMSG, "the description of the recording is damaged");
	for (size_t i = 0; i < sizeof(origin->id); i++)
		origin->id[i] = strtoul((char[]){ id[2 * i], id[2 * i + 1], '\0' }, NULL, 16);
	origin->nr_cpus = sf_min(get_number(words, "cpus"), SF_MAX_CPUS);
	origin->clock = get_text(session, words, "clock");
	for (size_t i = 0; i < ARRAY_SIZE(origin_times); i++)
		*(u64 *)(base + origin_times[i].member) = get_number(words, origin_times[i].name);
	for (size_t i = 0; i < ARRAY_SIZE(origin_texts); i++)
		get_copy(session, words, origin_texts[i].name,
			 (char **)(base + origin_texts[i].member));
	/* Before there was this key, only the missing end told that a file had been recovered. */
	origin->cut = get_number(words, "cut") ||
		      (!origin->end && origin->cmdline &&
		       !strncmp(origin->cmdline, RECORD_COMMAND, strlen(RECORD_COMMAND)));
	return 0;
}

static int get_event(struct sf_dat_decoder *decoder, u64 address, const char *words,
		     struct sf_error *err)
{
	struct sf_session *session = decoder->session;
	int kind = sf_dat_kind(get_text(session, words, "kind") ?: "");
	u64 raw = get_number(words, "raw"), type = get_number(words, "tracepoint");
	struct sf_event *event;

	/* The records of a kind from a later version are skipped, and so are its gaps. */
	if (kind < 0)
		return 0;
	event = sf_dat_decoder_add_event(decoder, address, kind);
	if (!event)
		return sf_fail(err, -EBADMSG, "an event's name is missing or damaged");
	event->fields = get_number(words, "fields");
	event->doubts.lost_names = get_number(words, "doubtful");
	event->doubts.truncated = get_number(words, "doubtful_stacks");
	event->total.enabled = get_number(words, "enabled");
	event->total.off_pmu = get_number(words, "off_pmu");
	event->unit = get_text(session, words, "unit") ?: event->unit;
	get_copy(session, words, "filter", &event->filter);
	if (type && session->tep)
		event->tracepoint = tep_find_event(session->tep, (int)(type & 0xffff));
	if (type && !event->tracepoint)
		return sf_fail(err, -EBADMSG, "the format of %s is missing", event->name);
	if (event->tracepoint)
		event->raw = SF_RAW_TRACEPOINT;
	else if (raw != SF_RAW_TRACEPOINT && raw <= SF_RAW_IBS_FETCH)
		event->raw = raw;
	return 0;
}

/* The words of a line that reads 'ADDRESS : "TITLE WORDS"', or NULL. */
static const char *words_of(char *line, const char *title)
{
	char *text = strstr(line, " : \"");
	size_t len = strlen(title);

	if (!text || strncmp(text + 4, title, len) != 0 || text[4 + len] != ' ')
		return NULL;
	line[strlen(line) - 1] = '\0';
	return text + 4 + len;
}

int sf_dat_header_read(char *printk, struct sf_dat_decoder *decoder, u64 *span,
		       struct sf_error *err)
{
	const char *words = words_of(strsep(&printk, "\n"), ORIGIN_LINE);
	int ret = get_origin(decoder->session, words ?: "", err);

	*span = get_number(words ?: "", "span");
	while (!ret && printk && strtoull(printk, NULL, 16) >= SF_DAT_BASE) {
		char *line = strsep(&printk, "\n");

		words = words_of(line, EVENT_LINE);
		if (words)
			ret = get_event(decoder, strtoull(line, NULL, 16), words, err);
	}
	if (printk)
		sf_session_add_strings(decoder->session, printk, strlen(printk));
	return ret;
}
