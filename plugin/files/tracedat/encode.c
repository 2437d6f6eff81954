// SPDX-License-Identifier: LGPL-2.1
#include "files/tracedat/encode.h"

#include "model/tables.h"
#include "print/tracepoint.h"

#define VARINT_MAX 10UL
/* An entry's number takes 4 bytes at most, and a list's length is always padded to 3. */
#define ENTRY_MAX   4UL
#define LENGTH_SIZE 3
/* More than a head, the fields of any kind, and all the items of a fixed size. */
#define FIXED_MAX     1024
#define MAX_FUNCTIONS (1 << 20)
#define LEAST_HOLE    64

/* The slot for @id in a table of entries, which grows to hold it. */
#define slot_of(vec, id)                                  \
	({                                                \
		while (sf_unlikely((vec)->count <= (id))) \
			sf_vec_add(vec);                  \
		&(vec)->at[id];                           \
	})

void sf_dat_begin_line(struct sf_out *out, u32 entry, char letter)
{
	sf_out_hex(out, SF_DAT_BASE + entry);
	sf_out_bytes(out, (char[]){ ' ', letter, ' ' }, 3);
}

/* Moves next_entry to where @count entries are free. A small hole is not worth a run. */
static void make_room(struct sf_dat_encoder *encoder, u32 count)
{
	struct sf_dat_ranges *taken = &encoder->taken;

	for (; taken->count && encoder->next_entry + count > taken->at[taken->count - 1].first;
	     count = LEAST_HOLE) {
		taken->count--;
		encoder->next_entry = sf_max(encoder->next_entry, taken->at[taken->count].end);
	}
}

static u32 begin_entry(struct sf_dat_encoder *encoder, char letter)
{
	struct sf_out *words = &encoder->lines[SF_DAT_CHUNK_WORDS];
	u32 entry;

	make_room(encoder, 1);
	entry = encoder->next_entry++;
	if (!encoder->runs.count || encoder->runs.at[encoder->runs.count - 1].range.end != entry)
		*sf_vec_add(&encoder->runs) = (struct sf_dat_run){ { entry }, words->len };
	encoder->runs.at[encoder->runs.count - 1].range.end = entry + 1;
	sf_dat_begin_line(words, entry, letter);
	return entry;
}

static u32 add_text(struct sf_dat_encoder *encoder, const char *text, size_t len)
{
	u32 entry = begin_entry(encoder, 't');

	sf_dat_escape(&encoder->lines[SF_DAT_CHUNK_WORDS], text, len);
	sf_out_char(&encoder->lines[SF_DAT_CHUNK_WORDS], '\n');
	return entry;
}

void sf_dat_encoder_add_events(struct sf_dat_encoder *encoder, const struct sf_session *session)
{
	while (encoder->events.count < session->events.count) {
		const struct sf_event *event = session->events.at[encoder->events.count];
		u32 entry = add_text(encoder, event->name, strlen(event->name)), *type;

		*sf_vec_add(&encoder->events) = entry;
		if (!event->tracepoint || sf_map_get(&encoder->types, event->tracepoint->id))
			continue;
		type = sf_new(u32);
		*type = SF_DAT_FIRST_TRACEPOINT + encoder->nr_types++;
		/* trace-cmd takes the id after this one's for blktrace, which has no format. */
		encoder->nr_types += !strcmp(event->name, "ftrace:user_stack");
		*sf_vec_add(&encoder->tracepoints) = event->tracepoint;
		sf_map_add(&encoder->types, event->tracepoint->id, type);
	}
}

void sf_dat_encoder_init(struct sf_dat_encoder *encoder, const struct sf_session *session)
{
	*encoder = (struct sf_dat_encoder){ 0 };
	sf_out_init(&encoder->bytes, SF_OUT_MEMORY);
	for (size_t i = 0; i < SF_DAT_CHUNKS; i++)
		sf_out_init(&encoder->lines[i], SF_OUT_MEMORY);
	add_text(encoder, SF_DAT_NO_NAME, strlen(SF_DAT_NO_NAME));
	sf_dat_encoder_add_events(encoder, session);
	encoder->preamble = encoder->lines[SF_DAT_CHUNK_WORDS];
	encoder->nr_preamble = encoder->next_entry;
	sf_out_init(&encoder->lines[SF_DAT_CHUNK_WORDS], SF_OUT_MEMORY);
	encoder->runs.count = 0;
}

void sf_dat_encoder_release(struct sf_dat_encoder *encoder)
{
	sf_out_release(&encoder->bytes);
	for (size_t i = 0; i < SF_DAT_CHUNKS; i++)
		sf_out_release(&encoder->lines[i]);
	sf_out_release(&encoder->preamble);
	free(encoder->runs.at);
	free(encoder->taken.at);
	free(encoder->names.at);
	free(encoder->frames.at);
	free(encoder->events.at);
	free(encoder->last_stack.at);
	free(encoder->last_entries.at);
	free(encoder->tracepoints.at);
	sf_map_release(&encoder->types, free);
	sf_map_release(&encoder->functions, NULL);
}

void sf_dat_encoder_forget_frames(struct sf_dat_encoder *encoder)
{
	encoder->frames.count = encoder->last_stack.count = 0;
}

static int highest_first(const void *left, const void *right)
{
	const struct sf_dat_range *a = left, *b = right;

	return (a->first < b->first) - (a->first > b->first);
}

void sf_dat_encoder_restart(struct sf_dat_encoder *encoder, const struct sf_dat_ranges *taken)
{
	sf_dat_encoder_forget_frames(encoder);
	sf_map_release(&encoder->functions, NULL);
	encoder->names.count = encoder->taken.count = 0;
	encoder->next_entry = encoder->nr_preamble;
	if (!taken || !taken->count)
		return;
	sf_vec_assign(&encoder->taken, taken->at, taken->count);
	qsort(encoder->taken.at, taken->count, sizeof(*taken->at), highest_first);
}

static inline u32 name_entry(struct sf_dat_encoder *encoder, const struct sf_name *name)
{
	u32 *slot;

	if (!name)
		return 0;
	slot = slot_of(&encoder->names, name->id);
	if (sf_unlikely(!*slot))
		*slot = add_text(encoder, name->text, name->len);
	return *slot;
}

static void add_number(struct sf_out *out, u64 number)
{
	sf_out_char(out, ',');
	sf_out_hex(out, number);
}

static void add_numbers(struct sf_out *out, u64 first, u64 second, u64 third)
{
	add_number(out, first);
	add_number(out, second);
	add_number(out, third);
}

static u64 late_key(const struct sf_frame *frame)
{
	return sf_hash_mix(sf_hash_mix(0, frame->unnamed_in), frame->ip);
}

/* The two entries before such a frame's are kept for the names of its dso and its function. */
static void await_names(struct sf_dat_encoder *encoder, const struct sf_frame *frame)
{
	const char *so_far = frame->sym ? frame->sym->text : SF_DAT_NO_NAME;

	make_room(encoder, 3);
	add_text(encoder, SF_DAT_NO_NAME, strlen(SF_DAT_NO_NAME));
	add_text(encoder, so_far, strlen(so_far));
	sf_out_printf(&encoder->lines[SF_DAT_CHUNK_UNNAMED], "%x %llx %llx\n", encoder->next_entry,
		      late_key(frame), frame->ip);
}

void sf_dat_encode_names(struct sf_dat_encoder *encoder, const struct sf_frame *frame)
{
	struct sf_out *out = &encoder->lines[SF_DAT_CHUNK_NAMED];

	sf_out_printf(out, "%llx %llx ", late_key(frame), frame->offset);
	sf_dat_escape(out, frame->dso->text, frame->dso->len);
	sf_out_char(out, ' ');
	sf_dat_escape(out, frame->sym->text, frame->sym->len);
	sf_out_char(out, '\n');
}

static u32 add_frame(struct sf_dat_encoder *encoder, const struct sf_frame *frame)
{
	struct sf_out *out = &encoder->lines[SF_DAT_CHUNK_WORDS];
	u32 sym = name_entry(encoder, frame->sym), dso = name_entry(encoder, frame->dso);
	u32 file = name_entry(encoder, frame->file), aliases = name_entry(encoder, frame->aliases);
	u32 text_map = name_entry(encoder, frame->text_map),
	    label = name_entry(encoder, frame->label);
	u32 entry;

	/* A new name adds a line, so all must be there before this line begins. */
	for (u32 i = 0; i < frame->nr_inlines; i++) {
		name_entry(encoder, frame->inlines[i].sym);
		name_entry(encoder, frame->inlines[i].file);
	}
	if (frame->unnamed_in)
		await_names(encoder, frame);
	entry = begin_entry(encoder, 'd');
	sf_out_char(out, frame->kernel ? 'k' : 'u');
	add_numbers(out, frame->ip, frame->offset, dso);
	add_numbers(out, sym, file, frame->line);
	for (u32 i = 0; i < frame->nr_inlines; i++)
		add_numbers(out, name_entry(encoder, frame->inlines[i].sym),
			    name_entry(encoder, frame->inlines[i].file), frame->inlines[i].line);
	if (aliases) {
		sf_out_char(out, '=');
		sf_out_hex(out, aliases);
	}
	if (text_map) {
		sf_out_char(out, '@');
		add_numbers(out, text_map, frame->file_offset, label);
		add_number(out, frame->first_line);
		for (u32 i = 0; i < frame->nr_inlines; i++)
			add_number(out, frame->inlines[i].first_line);
	}
	sf_out_char(out, '\n');
	return entry;
}

static inline u32 frame_entry(struct sf_dat_encoder *encoder, const struct sf_frame *frame)
{
	u32 *slot = slot_of(&encoder->frames, frame->id);

	if (sf_unlikely(!*slot))
		*slot = add_frame(encoder, frame);
	return *slot;
}

u32 sf_dat_tracepoint_type(const struct sf_dat_encoder *encoder, const struct tep_event *tracepoint)
{
	return *(const u32 *)sf_map_get(&encoder->types, tracepoint->id);
}

static inline u8 *put_varint(u8 *to, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		*to++ = value | 0x80;
	*to = value;
	return to + 1;
}

static u8 *put_number(u8 *to, unsigned int tag, u64 value)
{
	*to = tag;
	return put_varint(to + 1, value);
}

static u8 *put_name(struct sf_dat_encoder *encoder, u8 *to, unsigned int tag,
		    const struct sf_name *name)
{
	return name ? put_number(to, tag, name_entry(encoder, name)) : to;
}

static u8 *begin_list(u8 *to, unsigned int tag)
{
	*to = tag;
	return to + 1 + LENGTH_SIZE;
}

static u8 *end_list(u8 *list, u8 *end)
{
	size_t len = end - list;

	list[-3] = len | 0x80;
	list[-2] = len >> 7 | 0x80;
	list[-1] = len >> 14;
	return end;
}

static u8 *put_comm(u8 *to, unsigned int tag, const char comm[SF_COMM_LEN])
{
	size_t len = strnlen(comm, SF_COMM_LEN);

	return (u8 *)memcpy(put_number(to, tag, len), comm, SF_COMM_LEN) + len;
}

static u8 *put_frames(struct sf_dat_encoder *encoder, u8 *to, const struct sf_stack *stack)
{
	const struct sf_frame *const *frame = stack->frames;
	const u32 *entries = encoder->frames.at;
	size_t known = encoder->frames.count;

	for (u32 left = stack->depth; left; left--, frame++) {
		u32 entry = (*frame)->id < known ? entries[(*frame)->id] : 0;

		if (sf_unlikely(!entry)) {
			entry = frame_entry(encoder, *frame);
			entries = encoder->frames.at;
			known = encoder->frames.count;
		}
		to = put_varint(to, entry);
	}
	return to;
}

static u8 *put_stack(struct sf_dat_encoder *encoder, u8 *to, unsigned int tag,
		     const struct sf_stack *stack)
{
	u8 *list = begin_list(to, tag),
	   *entries = put_varint(list, stack->truncated ? 2U * stack->truncated - 1 : 0);

	if (!stack->depth)
		return end_list(list, entries);
	if (stack->depth == encoder->last_stack.count &&
	    !memcmp(stack->frames, encoder->last_stack.at, stack->depth * sizeof(void *)))
		return end_list(list, mempcpy(entries, encoder->last_entries.at,
					      encoder->last_entries.count));
	to = put_frames(encoder, entries, stack);
	sf_vec_assign(&encoder->last_stack, stack->frames, stack->depth);
	sf_vec_assign(&encoder->last_entries, entries, to - entries);
	return end_list(list, to);
}

static bool is_tracepoint(const struct sf_record *record)
{
	return sf_record_has(record, SF_HAS_RAW) && record->event->tracepoint &&
	       record->raw_size >= SF_DAT_COMMON_SIZE;
}

static void note_function(void *context, struct tep_handle *tep, u64 address)
{
	struct sf_dat_encoder *encoder = context;
	struct sf_out *out = &encoder->lines[SF_DAT_CHUNK_FUNCTIONS];
	struct sf_map *functions = &encoder->functions;
	bool kernel = address >> (tep_get_long_size(tep) == 4 ? 31 : 63);
	const char *name;

	if (!kernel || address >= SF_DAT_BASE || functions->count >= MAX_FUNCTIONS ||
	    sf_map_get(functions, address))
		return;
	name = tep_find_function(tep, address);
	if (name)
		address = tep_find_function_address(tep, address);
	if (sf_map_get(functions, address))
		return;
	sf_map_add(functions, address, encoder);
	sf_out_printf(out, "%llx ", address);
	/* Without a line of its own, an unknown address would get the name of the line below. */
	if (name)
		sf_dat_escape(out, name, strlen(name));
	else
		sf_out_printf(out, "0x%llx", address);
	sf_out_char(out, '\n');
}

/*
 * trace-cmd's plugins and bprint show functions that no print format tells of, so any word may be
 * one. A word without a name matters only where the line of a function would lie below it.
 */
static void note_words(struct sf_dat_encoder *encoder, const struct sf_record *record)
{
	struct tep_handle *tep = record->event->tracepoint->tep;
	size_t size = tep_get_long_size(tep) == 4 ? 4 : 8;

	for (size_t at = SF_DAT_COMMON_SIZE; at + size <= record->raw_size; at += 4) {
		u64 word = sf_dat_load((const u8 *)record->raw + at, size, encoder->swap);

		if (word >> (8 * size - 1) && tep_find_function(tep, word))
			encoder->lowest_function = sf_min(encoder->lowest_function ?: word, word);
		if (encoder->lowest_function && word >= encoder->lowest_function)
			note_function(encoder, tep, word);
	}
}

static u8 *copy_raw(struct sf_dat_encoder *encoder, u8 *to, const struct sf_record *record)
{
	const struct tep_event *tracepoint = record->event->tracepoint;

	if (record->raw_size)
		memcpy(to, record->raw, record->raw_size);
	if (is_tracepoint(record)) {
		sf_dat_store(to, sf_dat_tracepoint_type(encoder, tracepoint), 2, encoder->swap);
		sf_tracepoint_functions(tracepoint, record->raw, record->raw_size, note_function,
					encoder);
		if (sf_record_has(record, SF_HAS_TEXT))
			note_words(encoder, record);
	}
	return to + record->raw_size;
}

static u8 *put_raw(struct sf_dat_encoder *encoder, u8 *to, const struct sf_record *record)
{
	u8 *list = begin_list(to, SF_DAT_TAG_RAW);

	to = put_varint(list, record->event->raw | encoder->ibs_quirks * SF_DAT_RAW_QUIRKS);
	return end_list(list, copy_raw(encoder, to, record));
}

static u8 *put_branches(u8 *to, const struct sf_record *record)
{
	u8 *list = to = begin_list(to, SF_DAT_TAG_BRANCHES);

	for (u32 i = 0; i < record->nr_branches; i++) {
		to = put_varint(to, record->branches[i].from);
		to = put_varint(to, record->branches[i].to);
		to = put_varint(to, record->branches[i].flags);
	}
	return end_list(list, to);
}

static u8 *put_evds(u8 *to, const struct sf_record *record)
{
	u8 *list = to = begin_list(to, SF_DAT_TAG_EVDS);

	for (u32 i = 0; i < record->evt.nr_evds; i++)
		to = put_varint(put_varint(to, record->evt.evds[i].type),
				record->evt.evds[i].payload);
	return end_list(list, to);
}

static u8 *put_buckets(u8 *to, const struct sf_histogram *histogram)
{
	u8 *list = to = begin_list(to, SF_DAT_TAG_BUCKETS);

	for (u32 i = 0; i < histogram->count; i++)
		to = put_varint(put_varint(to, histogram->buckets[i].number),
				histogram->buckets[i].count);
	return end_list(list, to);
}

static u8 *put_values(u8 *to, const struct sf_record *record, u64 which)
{
	SF_UNROLL
	for (u32 id = 0; id < SF_FIELDS; id++) {
		const struct sf_field *field = &sf_field_table[id];

		if (field->tag && which & field->needs)
			to = put_number(to, field->tag, sf_field_load(field, record));
	}
	return to;
}

static u8 *put_trace(struct sf_dat_encoder *encoder, u8 *to, const struct sf_record *record)
{
	if (sf_record_has(record, SF_HAS_INSTANCE))
		to = put_name(encoder, to, SF_DAT_TAG_INSTANCE, record->trace.instance);
	if (!sf_record_has(record, SF_HAS_TEXT))
		return to;
	to = put_number(to, SF_DAT_TAG_TEXT, record->trace.text_size);
	return mempcpy(to, record->trace.text, record->trace.text_size);
}

static u8 *put_items_of_kind(struct sf_dat_encoder *encoder, u8 *to, const struct sf_record *record)
{
	if (record->kind == SF_KIND_TRACE)
		return put_trace(encoder, to, record);
	if (record->kind == SF_KIND_GAP)
		return put_name(encoder, to, SF_DAT_TAG_DETAIL, record->gap.detail);
	if (record->kind == SF_KIND_HISTOGRAM)
		return put_buckets(to, &record->histogram);
	if (record->kind == SF_KIND_EVT && record->evt.nr_evds)
		return put_evds(to, record);
	if (record->kind == SF_KIND_OFFCPU && sf_record_has(record, SF_HAS_WAKER)) {
		to = put_comm(to, SF_DAT_TAG_WAKER_COMM, record->wait.waker.comm);
		return put_stack(encoder, to, SF_DAT_TAG_WAKER_STACK, &record->wait.waker.stack);
	}
	return to;
}

/* @left is the values that no field holds. */
static u8 *put_tail(struct sf_dat_encoder *encoder, u8 *to, const struct sf_record *record,
		    u64 left)
{
	if (left & SF_HAS_PROCESS)
		to = put_comm(to, SF_DAT_TAG_PROCESS, record->v.process);
	if (left & SF_HAS_MAPPING) {
		to = put_name(encoder, to, SF_DAT_TAG_MAPPING, record->mapping);
		to = put_name(encoder, to, SF_DAT_TAG_DATA_SYM, record->data_sym);
	}
	if (left & SF_HAS_STACK)
		to = put_stack(encoder, to, SF_DAT_TAG_STACK, &record->stack);
	if (left & SF_HAS_RAW)
		to = put_raw(encoder, to, record);
	if (left & SF_HAS_SPAN)
		to = put_name(encoder, to, SF_DAT_TAG_SPAN, record->span);
	if (left & SF_HAS_BRANCHES)
		to = put_branches(to, record);
	if (left & SF_HAS_TIME)
		to = put_number(to, SF_DAT_TAG_TIME, record->v.time);
	if (left & ~(SF_HAS_PROCESS | SF_HAS_MAPPING | SF_HAS_STACK | SF_HAS_RAW))
		to = put_values(to, record, left);
	if (record->target)
		to = put_number(to, SF_DAT_TAG_TARGET, frame_entry(encoder, record->target));
	to = put_name(encoder, to, SF_DAT_TAG_CGROUP_PATH, record->cgroup_path);
	to = put_name(encoder, to, SF_DAT_TAG_CMDLINE, record->cmdline);
	return put_items_of_kind(encoder, to, record);
}

static sf_always_inline void put_head(struct sf_dat_encoder *encoder, u8 *head,
				      const struct sf_record *record, bool swap)
{
	const struct sf_frame *frame = sf_record_has(record, SF_HAS_FRAME) ? record->frame : NULL;
	u32 event = encoder->events.at[record->event->index];
	u32 place = frame ? frame_entry(encoder, frame) : 0;
	u32 sym = !frame ? 0 : frame->unnamed_in ? place - 1 : name_entry(encoder, frame->sym);
	const struct sf_values *v = &record->v;
	u64 has = v->has;

	memset(head, 0, SF_DAT_HEAD_SIZE);
	sf_dat_store(head + SF_DAT_COMMON_TYPE, sf_kinds[record->kind].id, 2, swap);
	sf_dat_store(head + SF_DAT_COMMON_PID, has & SF_HAS_TID ? v->tid : (u32)-1, 4, swap);
	sf_dat_store(head + SF_DAT_EVENT, SF_DAT_BASE + event, 8, swap);
	sf_dat_store(head + SF_DAT_HAS, has, 8, swap);
	sf_dat_store(head + SF_DAT_IP, has & SF_HAS_IP ? v->ip : 0, 8, swap);
	sf_dat_store(head + SF_DAT_SYM, SF_DAT_BASE + sym, 8, swap);
	if (has & SF_HAS_COMM)
		memcpy(head + SF_DAT_COMM, v->comm, SF_COMM_LEN);
	sf_dat_store(head + SF_DAT_PID, has & SF_HAS_TID ? v->pid : (u32)-1, 4, swap);
	sf_dat_store(head + SF_DAT_FRAME, place, 4, swap);
	sf_dat_store(head + SF_DAT_FLAGS, record->flags, 4, swap);
	head[SF_DAT_MODE] = has & SF_HAS_MODE ? v->mode : 0;
}

/* Takes what it stores out of *@left. */
static sf_always_inline u8 *put_field(u8 *to, const struct sf_field *field,
				      const struct sf_record *record, bool swap, u64 *left)
{
	*left &= ~field->needs;
	sf_dat_store(to, sf_record_has(record, field->needs) ? sf_field_load(field, record) : 0,
		     field->size, swap);
	return to + field->size;
}

static u8 *pad(const u8 *start, u8 *end)
{
	memset(end, 0, 4);
	return end + (-(end - start) & 3);
}

static u8 *put_record(struct sf_dat_encoder *encoder, u8 *head, const struct sf_record *record,
		      u64 left)
{
	const struct sf_field_list *sample = &sf_kind_table[SF_KIND_SAMPLE].fixed;
	const struct sf_field_list *fixed = &sf_kinds[record->kind].fixed;
	u8 *to = head + SF_DAT_HEAD_SIZE;

	if (record->kind == SF_KIND_SAMPLE && !encoder->swap) {
		put_head(encoder, head, record, false);
		SF_UNROLL
		for (u32 i = 0; i < sample->count; i++)
			to = put_field(to, &sf_field_table[sample->at[i]], record, false, &left);
	} else {
		put_head(encoder, head, record, encoder->swap);
		for (u32 i = 0; i < fixed->count; i++)
			to = put_field(to, &sf_fields[fixed->at[i]], record, encoder->swap, &left);
	}
	sf_dat_store(head + SF_DAT_TAIL, to - head, 2, encoder->swap);
	return pad(head, put_tail(encoder, to, record, left));
}

/* trace-cmd takes all that follows for frames of a stack, up to a ULONG_MAX. */
static u8 *end_callers(u8 *to, const struct tep_event *tracepoint)
{
	size_t size = tep_get_long_size(tracepoint->tep) == 4 ? 4 : 8;

	if (!sf_tracepoint_callers(tracepoint) || !memcmp(to - size, &(u64){ UINT64_MAX }, size))
		return to;
	return (u8 *)memset(to, 0xff, size) + size;
}

/* Stock tools see the tracepoint's own record, and ignore ours behind it. */
static u8 *put_native(struct sf_dat_encoder *encoder, u8 *start, const struct sf_record *record,
		      u64 left)
{
	u8 *to = copy_raw(encoder, start, record);
	size_t size;

	if (sf_unlikely(record->event->fields & SF_HAS_STACK))
		to = end_callers(to, record->event->tracepoint);
	size = to - start;
	to = pad(start, to);
	if (sf_record_has(record, SF_HAS_TID))
		sf_dat_store(start + SF_DAT_COMMON_PID, record->v.tid, 4, encoder->swap);
	to = put_record(encoder, to, record, left & ~SF_HAS_RAW);
	sf_dat_store(to, size, 4, encoder->swap);
	return to + 4;
}

static size_t largest_size(const struct sf_record *record)
{
	size_t size = FIXED_MAX + record->raw_size + record->stack.depth * ENTRY_MAX +
		      record->nr_branches * 3 * VARINT_MAX;

	if (record->kind == SF_KIND_EVT)
		size += record->evt.nr_evds * 2 * VARINT_MAX;
	else if (record->kind == SF_KIND_HISTOGRAM)
		size += record->histogram.count * 2 * VARINT_MAX;
	else if (record->kind == SF_KIND_OFFCPU)
		size += record->wait.waker.stack.depth * ENTRY_MAX;
	else if (sf_record_has(record, SF_HAS_TEXT))
		size += record->trace.text_size;
	return size;
}

void sf_dat_encode(struct sf_dat_encoder *encoder, const struct sf_record *record, u64 stamp)
{
	u64 left = record->v.has & ~SF_DAT_HEAD_HAS;
	u8 *start, *end;

	if (sf_unlikely(record->v.time != stamp))
		left |= record->v.has & SF_HAS_TIME;
	encoder->bytes.len = 0;
	start = (u8 *)sf_out_reserve(&encoder->bytes, largest_size(record));
	if (record->kind == SF_KIND_TRACE && is_tracepoint(record))
		end = put_native(encoder, start, record, left);
	else
		end = put_record(encoder, start, record, left);
	encoder->bytes.len = end - start;
}
