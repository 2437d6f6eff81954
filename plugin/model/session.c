// SPDX-License-Identifier: LGPL-2.1
#include "model/session.h"

#include <event-parse.h>

struct span {
	const char *text;
	size_t len;
};

static void free_event(struct sf_event *event)
{
	free(event->name);
	free(event->filter);
	free(event->cpus.at);
	free(event);
}

void sf_session_release(struct sf_session *session)
{
	sf_vec_for_each(event, &session->events)
		free_event(*event);
	free(session->events.at);
	free(session->names.at);
	free(session->frames.at);
	free(session->strings.at);
	sf_map_release(&session->formats, NULL);
	sf_map_release(&session->name_index, free);
	sf_map_release(&session->frame_index, free);
	if (session->tep)
		tep_unref(session->tep);
	free(session->origin.hostname);
	free(session->origin.kernel);
	free(session->origin.arch);
	free(session->origin.cpuid);
	free(session->origin.cmdline);
	*session = (struct sf_session){ 0 };
}

bool sf_origin_has_ticks(const struct sf_origin *origin)
{
	static const char *const clocks[] = { "counter", "uptime", "x86-tsc", "ppc-tb" };

	for (size_t i = 0; origin->clock && i < ARRAY_SIZE(clocks); i++)
		if (!strcmp(origin->clock, clocks[i]))
			return true;
	return false;
}

struct sf_event *sf_session_add_event(struct sf_session *session, const char *name,
				      enum sf_kind kind)
{
	struct sf_event *event = sf_new(struct sf_event);

	event->index = session->events.count;
	event->name = sf_strdup(name);
	event->kind = kind;
	event->unit = kind == SF_KIND_OFFCPU || kind == SF_KIND_SPAN ? "ns" : "events";
	*sf_vec_add(&session->events) = event;
	return event;
}

bool sf_event_is_side_band(const struct sf_event *event)
{
	return event->kind == SF_KIND_GAP && !strcmp(event->name, SF_SIDE_BAND);
}

bool sf_names_core_pmu(const char *name)
{
	return !strncmp(name, "cpu_", strlen("cpu_")) || !strncmp(name, "armv", strlen("armv")) ||
	       !strncmp(name, "apple_", strlen("apple_"));
}

char *sf_event_shared_name(const char *name)
{
	const char *open = strchr(name, '/'), *close = strrchr(name, '/'), *modifiers;

	if (!sf_names_core_pmu(name) || open == close)
		return NULL;
	modifiers = close + 1 + (close[1] == ':');
	return sf_format("%.*s%s%s", (int)(close - open - 1), open + 1, *modifiers ? ":" : "",
			 modifiers);
}

struct sf_event *sf_session_side_band(struct sf_session *session)
{
	sf_vec_for_each(event, &session->events)
		if (sf_event_is_side_band(*event))
			return *event;
	return sf_session_add_event(session, SF_SIDE_BAND, SF_KIND_GAP);
}

static bool name_matches(const void *value, const void *wanted)
{
	const struct sf_name *name = value;
	const struct span *span = wanted;

	return name->len == span->len && !memcmp(name->text, span->text, span->len);
}

const struct sf_name *sf_session_name(struct sf_session *session, const char *text, size_t len)
{
	struct span span = { text, strnlen(text, len) };
	u64 hash = sf_hash_bytes(text, span.len);
	struct sf_name *name = sf_map_find(&session->name_index, hash, name_matches, &span);

	if (name)
		return name;
	name = sf_alloc(1, sizeof(*name) + span.len + 1);
	name->id = session->names.count;
	name->len = span.len;
	memcpy(name->text, text, span.len);
	sf_map_add(&session->name_index, hash, name);
	*sf_vec_add(&session->names) = name;
	return name;
}

static bool frame_matches(const void *value, const void *wanted)
{
	const struct sf_frame *a = value, *b = wanted;

	if (a->ip != b->ip || a->sym != b->sym || a->dso != b->dso || a->offset != b->offset ||
	    a->kernel != b->kernel || a->file != b->file || a->line != b->line ||
	    a->nr_inlines != b->nr_inlines || a->unnamed_in != b->unnamed_in ||
	    a->aliases != b->aliases || a->label != b->label || a->text_map != b->text_map ||
	    a->file_offset != b->file_offset || a->first_line != b->first_line)
		return false;
	for (u32 i = 0; i < a->nr_inlines; i++)
		if (a->inlines[i].sym != b->inlines[i].sym ||
		    a->inlines[i].file != b->inlines[i].file ||
		    a->inlines[i].line != b->inlines[i].line ||
		    a->inlines[i].first_line != b->inlines[i].first_line)
			return false;
	return true;
}

const struct sf_frame *sf_session_frame(struct sf_session *session, const struct sf_frame *frame)
{
	u64 hash = sf_hash_mix(sf_hash_mix(frame->ip, (uintptr_t)(frame->sym ?: frame->label)),
			       (uintptr_t)frame->dso + frame->unnamed_in);
	struct sf_frame *copy = sf_map_find(&session->frame_index, hash, frame_matches, frame);
	size_t extra = frame->nr_inlines * sizeof(*frame->inlines);

	if (copy)
		return copy;
	copy = sf_alloc(1, sizeof(*copy) + extra);
	*copy = *frame;
	copy->id = session->frames.count;
	copy->inlines = extra ? memcpy(copy + 1, frame->inlines, extra) : NULL;
	sf_map_add(&session->frame_index, hash, copy);
	*sf_vec_add(&session->frames) = copy;
	return copy;
}

void sf_session_forget_frames(struct sf_session *session)
{
	sf_map_release(&session->frame_index, free);
	session->frames.count = 0;
}

bool sf_frame_is_scheduler(const struct sf_frame *frame)
{
	static const char *const prefixes[] = {
		"__schedule", "schedule", "io_schedule", "preempt_schedule", "__cond_resched",
	};

	for (size_t i = 0; frame->kernel && frame->sym && i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(frame->sym->text, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

const char *sf_cut_name(unsigned int cut)
{
	return !cut ? NULL : cut == SF_CUT_START ? "start" : cut == SF_CUT_END ? "end" : "both";
}

const char *sf_gap_reason_name(enum sf_gap_reason reason)
{
	static const char *const names[] = {
		[SF_GAP_LOST] = "lost",
		[SF_GAP_THROTTLED] = "throttled",
		[SF_GAP_OVERFLOW] = "overflow",
		[SF_GAP_DECODE_ERROR] = "decode-error",
	};

	return reason < SF_GAP_REASONS ? names[reason] : "unknown";
}
