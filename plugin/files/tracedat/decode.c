// SPDX-License-Identifier: LGPL-2.1
#include "files/tracedat/decode.h"

#include "buckets.h"
#include "model/tables.h"
#include "pt-names.h"

#define MAX_INLINES 1024

void sf_dat_decoder_release(struct sf_dat_decoder *decoder)
{
	free(decoder->entries.at);
	free(decoder->stack.at);
	free(decoder->waker_stack.at);
	free(decoder->branches.at);
	free(decoder->buckets.at);
}

/* It holds until the next call. */
static struct sf_dat_entry *entry_at(struct sf_dat_decoder *decoder, u32 entry)
{
	while (decoder->entries.count <= entry)
		sf_vec_add(&decoder->entries);
	return &decoder->entries.at[entry];
}

static const char *word_at(struct sf_dat_decoder *decoder, u64 entry)
{
	return entry && entry < SF_DAT_ENTRIES ? decoder->word(decoder, entry) : NULL;
}

static const struct sf_name *name_at(struct sf_dat_decoder *decoder, u64 entry)
{
	const char *word;

	if (entry < decoder->entries.count && decoder->entries.at[entry].name)
		return decoder->entries.at[entry].name;
	word = word_at(decoder, entry);
	if (!word)
		return NULL;
	return entry_at(decoder, entry)->name =
		       sf_dat_unescape(decoder->session, word, strlen(word));
}

static u64 next_number(const char **text)
{
	return **text == ',' ? strtoull(*text + 1, (char **)text, 16) : 0;
}

static struct sf_inline next_place(struct sf_dat_decoder *decoder, const char **text)
{
	struct sf_inline place = { 0 };

	place.sym = name_at(decoder, next_number(text));
	place.file = name_at(decoder, next_number(text));
	place.line = next_number(text);
	return place;
}

static const struct sf_frame *load_frame(struct sf_dat_decoder *decoder, u64 entry)
{
	struct sf_inline inlines[MAX_INLINES], outermost;
	struct sf_frame frame = { .inlines = inlines };
	const char *text = word_at(decoder, entry);

	if (!text || (text[0] != 'k' && text[0] != 'u') || text[1] != ',')
		return NULL;
	frame.kernel = *text++ == 'k';
	frame.ip = next_number(&text);
	frame.offset = next_number(&text);
	frame.dso = name_at(decoder, next_number(&text));
	outermost = next_place(decoder, &text);
	frame.sym = outermost.sym;
	frame.file = outermost.file;
	frame.line = outermost.line;
	while (*text == ',' && frame.nr_inlines < MAX_INLINES)
		inlines[frame.nr_inlines++] = next_place(decoder, &text);
	if (*text == '=')
		frame.aliases = name_at(decoder, strtoull(text + 1, (char **)&text, 16));
	if (*text++ == '@') {
		frame.text_map = name_at(decoder, next_number(&text));
		frame.file_offset = next_number(&text);
		frame.label = name_at(decoder, next_number(&text));
		frame.first_line = next_number(&text);
		for (u32 i = 0; i < frame.nr_inlines; i++)
			inlines[i].first_line = next_number(&text);
	}
	return entry_at(decoder, entry)->frame = sf_session_frame(decoder->session, &frame);
}

static inline const struct sf_frame *frame_at(struct sf_dat_decoder *decoder, u64 entry)
{
	if (sf_unlikely(entry >= decoder->entries.count || !decoder->entries.at[entry].frame))
		return load_frame(decoder, entry);
	return decoder->entries.at[entry].frame;
}

struct sf_event *sf_dat_decoder_add_event(struct sf_dat_decoder *decoder, u64 address,
					  enum sf_kind kind)
{
	const struct sf_name *name = name_at(decoder, address - SF_DAT_BASE);
	struct sf_dat_entry *entry = name ? entry_at(decoder, address - SF_DAT_BASE) : NULL;

	if (!entry || entry->event)
		return NULL;
	return entry->event = sf_session_add_event(decoder->session, name->text, kind);
}

static sf_always_inline u64 get_varint(struct sf_cursor *cur)
{
	u8 byte = sf_cursor_u8(cur);
	u64 value = byte & 0x7f;

	for (unsigned int shift = 7; byte >= 0x80 && shift < 64; shift += 7) {
		byte = sf_cursor_u8(cur);
		value |= (u64)(byte & 0x7f) << shift;
	}
	return value;
}

static enum sf_truncation get_truncation(struct sf_cursor *cur)
{
	u64 flags = get_varint(cur), cause = flags / 2 + 1;

	if (!(flags & 1))
		return SF_WHOLE;
	return cause < SF_TRUNCATIONS ? cause : SF_TRUNCATED_UNKNOWN;
}

static bool get_stack(struct sf_dat_decoder *decoder, const u8 *bytes, size_t len,
		      struct sf_dat_frames *frames, struct sf_stack *stack)
{
	struct sf_cursor list = sf_cursor_over(bytes, len, 0, false);
	const struct sf_dat_entry *entries = decoder->entries.at;
	size_t known = decoder->entries.count;
	const struct sf_frame **to;

	if (sf_unlikely(frames->room < len))
		frames->at = sf_vec_grow(frames->at, &frames->room, len, sizeof(void *));
	stack->frames = to = frames->at;
	stack->truncated = get_truncation(&list);
	while (sf_cursor_left(&list)) {
		u64 entry = get_varint(&list);
		const struct sf_frame *frame = entry < known ? entries[entry].frame : NULL;

		if (sf_unlikely(!frame)) {
			frame = load_frame(decoder, entry);
			if (!frame)
				return false;
			entries = decoder->entries.at;
			known = decoder->entries.count;
		}
		*to++ = frame;
	}
	stack->depth = to - frames->at;
	return !list.overrun;
}

static bool get_comm(const u8 *bytes, size_t len, char comm[SF_COMM_LEN])
{
	if (len > SF_COMM_LEN)
		return false;
	memcpy(comm, bytes, len);
	return true;
}

static bool get_raw(struct sf_dat_decoder *decoder, struct sf_cursor list, struct sf_record *record)
{
	u64 word = get_varint(&list), kind = word % SF_DAT_RAW_QUIRKS;

	decoder->ibs_quirks = word / SF_DAT_RAW_QUIRKS;
	decoder->raw_kind = kind <= SF_RAW_IBS_FETCH ? kind : SF_RAW_OPAQUE;
	record->raw_size = sf_cursor_left(&list);
	record->raw = sf_cursor_bytes(&list, record->raw_size);
	return !list.overrun;
}

static bool get_branches(struct sf_dat_decoder *decoder, struct sf_cursor list,
			 struct sf_record *record)
{
	decoder->branches.count = 0;
	while (sf_cursor_left(&list)) {
		struct sf_branch *branch = sf_vec_add(&decoder->branches);

		branch->from = get_varint(&list);
		branch->to = get_varint(&list);
		branch->flags = get_varint(&list);
	}
	record->branches = decoder->branches.at;
	record->nr_branches = decoder->branches.count;
	return !list.overrun;
}

static bool get_buckets(struct sf_dat_decoder *decoder, struct sf_cursor list,
			struct sf_record *record)
{
	decoder->buckets.count = 0;
	while (sf_cursor_left(&list)) {
		struct sf_bucket *bucket = sf_vec_add(&decoder->buckets);

		bucket->number = get_varint(&list);
		bucket->count = get_varint(&list);
		if (bucket->number >= SF_BUCKETS)
			return false;
	}
	record->histogram = (struct sf_histogram){ decoder->buckets.at, decoder->buckets.count };
	return !list.overrun;
}

static bool get_evds(struct sf_dat_decoder *decoder, struct sf_cursor list,
		     struct sf_record *record)
{
	u32 count = 0;

	for (; sf_cursor_left(&list) && count < SF_MAX_EVDS; count++) {
		decoder->evds[count].type = get_varint(&list);
		decoder->evds[count].payload = get_varint(&list);
	}
	record->evt.evds = decoder->evds;
	record->evt.nr_evds = count;
	return !list.overrun && !sf_cursor_left(&list);
}

/*
 * This and get_number() return false for a damaged item. They skip one that they do not know, or
 * not for this kind.
 */
static sf_always_inline bool get_list(struct sf_dat_decoder *decoder, unsigned int tag,
				      const u8 *bytes, size_t len, struct sf_record *record)
{
	bool wait = record->kind == SF_KIND_OFFCPU;

	switch (tag) {
	case SF_DAT_TAG_STACK:
		return decoder->skip_stacks ||
		       get_stack(decoder, bytes, len, &decoder->stack, &record->stack);
	case SF_DAT_TAG_PROCESS:
		return get_comm(bytes, len, record->v.process);
	case SF_DAT_TAG_RAW:
		return get_raw(decoder, sf_cursor_over(bytes, len, 0, false), record);
	case SF_DAT_TAG_BRANCHES:
		return get_branches(decoder, sf_cursor_over(bytes, len, 0, false), record);
	case SF_DAT_TAG_WAKER_COMM:
		return !wait || get_comm(bytes, len, record->wait.waker.comm);
	case SF_DAT_TAG_WAKER_STACK:
		return !wait || decoder->skip_stacks ||
		       get_stack(decoder, bytes, len, &decoder->waker_stack,
				 &record->wait.waker.stack);
	case SF_DAT_TAG_BUCKETS:
		return record->kind != SF_KIND_HISTOGRAM ||
		       get_buckets(decoder, sf_cursor_over(bytes, len, 0, false), record);
	case SF_DAT_TAG_TEXT:
		if (record->kind == SF_KIND_TRACE) {
			record->trace.text = (const char *)bytes;
			record->trace.text_size = len;
		}
		return true;
	case SF_DAT_TAG_EVDS:
		return record->kind != SF_KIND_EVT ||
		       get_evds(decoder, sf_cursor_over(bytes, len, 0, false), record);
	default:
		return true;
	}
}

static sf_always_inline void set_value(struct sf_record *record, const struct sf_field *field,
				       u64 value)
{
	sf_dat_store((char *)record + field->offset, field->mask ? value & field->mask : value,
		     field->size, false);
}

static sf_always_inline bool get_number(struct sf_dat_decoder *decoder, unsigned int tag, u64 value,
					struct sf_record *record)
{
	switch (tag) {
	case SF_DAT_TAG_TIME:
		record->v.time = value;
		return true;
	case SF_DAT_TAG_MAPPING:
		return (record->mapping = name_at(decoder, value));
	case SF_DAT_TAG_DATA_SYM:
		return (record->data_sym = name_at(decoder, value));
	case SF_DAT_TAG_CGROUP_PATH:
		return (record->cgroup_path = name_at(decoder, value));
	case SF_DAT_TAG_CMDLINE:
		return (record->cmdline = name_at(decoder, value));
	case SF_DAT_TAG_SPAN:
		return (record->span = name_at(decoder, value));
	case SF_DAT_TAG_INSTANCE:
		return record->kind != SF_KIND_TRACE ||
		       (record->trace.instance = name_at(decoder, value));
	case SF_DAT_TAG_TARGET:
		return (record->target = frame_at(decoder, value));
	case SF_DAT_TAG_DETAIL:
		return record->kind != SF_KIND_GAP ||
		       (record->gap.detail = name_at(decoder, value));
	default:
		SF_UNROLL
		for (u32 id = 0; id < SF_FIELDS; id++)
			if (sf_field_table[id].tag && sf_field_table[id].tag == tag)
				set_value(record, &sf_field_table[id], value);
		return true;
	}
}

static bool get_tail(struct sf_dat_decoder *decoder, const u8 *tail, size_t len,
		     struct sf_record *record)
{
	struct sf_cursor cur = sf_cursor_over(tail, len, 0, false);

	while (sf_cursor_left(&cur)) {
		unsigned int tag = sf_cursor_u8(&cur);
		const u8 *bytes;
		u64 value;

		if (tag == SF_DAT_TAG_END)
			break;
		value = get_varint(&cur);
		bytes = sf_cursor_bytes(&cur, tag & 1 ? value : 0);
		if (cur.overrun || !(tag & 1 ? get_list(decoder, tag, bytes, value, record) :
					       get_number(decoder, tag, value, record)))
			return false;
	}
	return true;
}

/*
 * The fixed fields end where the tail begins. A later version wrote more than these, which are
 * skipped, and an earlier one wrote fewer, which leaves the rest 0.
 */
static bool get_fields(const u8 *head, size_t tail, bool swap, struct sf_record *record)
{
	const struct sf_field_list *fixed = &sf_kinds[record->kind].fixed;
	size_t at = SF_DAT_HEAD_SIZE;

	for (u32 i = 0; i < fixed->count; i++) {
		const struct sf_field *field = &sf_fields[fixed->at[i]];

		if (at + field->size > tail)
			return at == tail;
		set_value(record, field, sf_dat_load(head + at, field->size, swap));
		at += field->size;
	}
	return at <= tail;
}

/* The same, unrolled for the usual record. False if it is another. */
static sf_always_inline bool get_sample_fields(const u8 *head, size_t tail, bool swap,
					       struct sf_record *record)
{
	const struct sf_field_list *fixed = &sf_kind_table[SF_KIND_SAMPLE].fixed;
	size_t at = SF_DAT_HEAD_SIZE, end = at;

	SF_UNROLL
	for (u32 i = 0; i < fixed->count; i++)
		end += sf_field_table[fixed->at[i]].size;
	if (record->kind != SF_KIND_SAMPLE || swap || end > tail)
		return false;
	SF_UNROLL
	for (u32 i = 0; i < fixed->count; i++) {
		const struct sf_field *field = &sf_field_table[fixed->at[i]];

		set_value(record, field, sf_dat_load(head + at, field->size, false));
		at += field->size;
	}
	return true;
}

/* SF_KINDS if it is not known. */
static sf_always_inline enum sf_kind kind_of(u64 id)
{
	SF_UNROLL
	for (u32 kind = 0; kind < SF_KINDS; kind++)
		if (sf_kind_table[kind].id == id)
			return kind;
	return SF_KINDS;
}

/* The SF_HAS_* bits that this version knows. The compiler makes a constant of it. */
static sf_always_inline u64 known_bits(void)
{
	u64 has = SF_HAS_FLAGS | SF_HAS_BRANCHES | SF_HAS_SRCLINE | SF_HAS_PROBE | SF_HAS_TEXT;

	SF_UNROLL
	for (u32 id = 0; id < SF_FIELDS; id++)
		has |= sf_field_table[id].needs;
	return has;
}

static sf_always_inline int get_head(struct sf_dat_decoder *decoder, const u8 *head, bool swap,
				     struct sf_record *record)
{
	u64 event = sf_dat_load(head + SF_DAT_EVENT, 8, swap) - SF_DAT_BASE;
	enum sf_kind kind = kind_of(sf_dat_load(head + SF_DAT_COMMON_TYPE, 2, swap));
	u32 frame = sf_dat_load(head + SF_DAT_FRAME, 4, swap);
	struct sf_values *v = &record->v;

	if (kind == SF_KINDS)
		return SF_DAT_UNKNOWN;
	record->kind = kind;
	record->event = event < decoder->entries.count ? decoder->entries.at[event].event : NULL;
	if (sf_unlikely(!record->event))
		return word_at(decoder, event) ? SF_DAT_UNKNOWN : -EBADMSG;
	record->flags = sf_dat_load(head + SF_DAT_FLAGS, 4, swap);
	v->has = sf_dat_load(head + SF_DAT_HAS, 8, swap) & known_bits();
	v->ip = sf_dat_load(head + SF_DAT_IP, 8, swap);
	v->mode = sf_min(head[SF_DAT_MODE], SF_MODE_OTHER);
	memcpy(v->comm, head + SF_DAT_COMM, SF_COMM_LEN);
	if (v->has & SF_HAS_TID) {
		v->tid = sf_dat_load(head + SF_DAT_COMMON_PID, 4, swap);
		v->pid = sf_dat_load(head + SF_DAT_PID, 4, swap);
	}
	if (frame)
		record->frame = frame_at(decoder, frame);
	return frame && !record->frame ? -EBADMSG : 0;
}

/* The stored parts are for stock tools. These come from the one decoder, so they are in range. */
static struct sf_mem decode_mem(struct sf_dat_decoder *decoder, u64 data_src)
{
	struct sf_dat_mem *seen =
		&decoder->mems[sf_hash_mix(0, data_src) % ARRAY_SIZE(decoder->mems)];

	if (seen->data_src != data_src)
		*seen = (struct sf_dat_mem){ data_src, sf_mem_decode(data_src) };
	return seen->mem;
}

/* Sinks trust the bits in v.has, so none may promise what is not there. */
static void settle(struct sf_dat_decoder *decoder, struct sf_record *record)
{
	struct sf_values *v = &record->v;

	if (!record->frame)
		v->has &= ~SF_HAS_FRAME;
	if (!record->mapping)
		v->has &= ~SF_HAS_MAPPING;
	if (!record->span)
		v->has &= ~SF_HAS_SPAN;
	if (record->kind != SF_KIND_TRACE || !record->trace.instance)
		v->has &= ~SF_HAS_INSTANCE;
	if (record->kind != SF_KIND_TRACE || !record->trace.text)
		v->has &= ~SF_HAS_TEXT;
	if (!record->raw)
		v->has &= ~SF_HAS_RAW;
	if (decoder->skip_stacks)
		v->has &= ~SF_HAS_STACK;
	if (record->kind != SF_KIND_OFFCPU)
		v->has &= ~SF_HAS_WAKER;
	if (!(v->has & SF_HAS_TIME))
		v->time = 0;
	if (v->has & SF_HAS_DATA_SRC)
		v->mem = decode_mem(decoder, v->data_src);
}

static sf_always_inline int get_record(struct sf_dat_decoder *decoder, const u8 *head, size_t size,
				       bool swap, struct sf_record *record)
{
	int ret = size < SF_DAT_HEAD_SIZE ? -EBADMSG : get_head(decoder, head, swap, record);
	size_t tail = ret ? 0 : sf_dat_load(head + SF_DAT_TAIL, 2, swap);

	if (ret || tail > size)
		return ret ? ret : -EBADMSG;
	if (!get_sample_fields(head, tail, swap, record) && !get_fields(head, tail, swap, record))
		return -EBADMSG;
	if (record->kind == SF_KIND_POWER && !sf_power_layout(record->power.type))
		return SF_DAT_UNKNOWN;
	return get_tail(decoder, head + tail, size - tail, record) ? 0 : -EBADMSG;
}

int sf_dat_decode(struct sf_dat_decoder *decoder, const void *bytes, size_t size, u64 stamp,
		  u32 cpu, struct sf_record *record)
{
	struct sf_cursor cur = sf_cursor_over(bytes, size, 0, decoder->swap);
	int ret;

	if (size < SF_DAT_COMMON_SIZE)
		return -EBADMSG;
	memset(record, 0, sizeof(*record));
	record->v.time = stamp;
	record->v.cpu = cpu;
	if (sf_dat_load(bytes, 2, cur.swap) >= SF_DAT_FIRST_TRACEPOINT) {
		cur.size -= 4;
		record->raw_size = sf_dat_load(cur.data + cur.size, 4, cur.swap);
		record->raw = sf_cursor_bytes(&cur, sf_round_up((u64)record->raw_size, 4));
	}
	ret = get_record(decoder, cur.data + cur.pos, sf_cursor_left(&cur), cur.swap, record);
	if (!ret)
		settle(decoder, record);
	return ret;
}
