// SPDX-License-Identifier: LGPL-2.1
#include "print/tracepoint.h"

#include "base/cursor.h"
#include "base/json.h"
#include "model/syscall-args.h"

/* How far libtraceevent may read past a field's start without asking how long the field is. */
#define SLACK 512

const struct tep_format_field *sf_tracepoint_callers(const struct tep_event *tracepoint)
{
	if (strcmp(tracepoint->system, "ftrace") != 0 ||
	    (strcmp(tracepoint->name, "kernel_stack") != 0 &&
	     strcmp(tracepoint->name, "user_stack") != 0))
		return NULL;
	return tep_find_field((struct tep_event *)tracepoint, "caller");
}

/* A kernel_stack has as many callers as fit before its end or a ULONG_MAX, not the declared eight.
 */
static struct sf_cursor callers_of(struct sf_cursor cur, size_t step)
{
	size_t size = 0;

	while (size + step <= sf_cursor_left(&cur) &&
	       memcmp(cur.data + cur.pos + size, &(u64){ UINT64_MAX }, step) != 0)
		size += step;
	return sf_cursor_slice(&cur, size);
}

/* The bytes of @field, in a cursor that is overrun if they are not all in the record. */
static struct sf_cursor bytes_of(const struct tep_format_field *field, const void *raw, size_t size)
{
	struct tep_handle *tep = field->event->tep;
	bool swap = tep_is_file_bigendian(tep) != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	struct sf_cursor cur = sf_cursor_over(raw, size, 0, swap);
	u32 place, start;

	sf_cursor_bytes(&cur, (u32)field->offset);
	if (field->flags & TEP_FIELD_IS_ARRAY && field == sf_tracepoint_callers(field->event))
		return callers_of(cur, tep_get_long_size(tep) == 4 ? 4 : 8);
	if (!(field->flags & TEP_FIELD_IS_DYNAMIC))
		return sf_cursor_slice(&cur, field->size ? (u32)field->size : sf_cursor_left(&cur));
	place = field->size == 2 ? sf_cursor_u16(&cur) : sf_cursor_u32(&cur);
	start = (place & 0xffff) + (field->flags & TEP_FIELD_IS_RELATIVE ? cur.pos : 0);
	cur.pos = 0;
	sf_cursor_bytes(&cur, start);
	return sf_cursor_slice(&cur, place >> 16);
}

static bool is_number_size(size_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static u64 get_number(struct sf_cursor *cur, size_t size)
{
	if (size == 8)
		return sf_cursor_u64(cur);
	if (size == 4)
		return sf_cursor_u32(cur);
	return size == 2 ? sf_cursor_u16(cur) : sf_cursor_u8(cur);
}

/* Walks the conversions of a print format. */
struct conversion {
	const char *letters; /* from the one that ends it on, such as "pS ..." */
	bool starred;	     /* its width or precision is an argument too */
	const struct tep_print_arg *arg;
	const struct tep_print_arg *next_arg;
};

static bool next_conversion(struct conversion *at)
{
	const char *text = at->letters ? strchr(at->letters, '%') : NULL;

	while (text && text[1] == '%')
		text = strchr(text + 2, '%');
	if (!text)
		return false;
	at->letters = text + 1 + strspn(text + 1, "0123456789#+-.* hlLzZ");
	at->starred = memchr(text, '*', at->letters - text);
	at->arg = at->starred && at->next_arg ? at->next_arg->next : at->next_arg;
	at->next_arg = at->arg ? at->arg->next : NULL;
	return true;
}

static struct conversion conversions(const struct tep_event *tracepoint)
{
	return (struct conversion){ tracepoint->print_fmt.format,
				    .next_arg = tracepoint->print_fmt.args };
}

/* The name of the field that a conversion shows as a pointer, or NULL. */
static const char *pointer_field(const struct conversion *at)
{
	const struct tep_print_arg *arg = *at->letters == 'p' ? at->arg : NULL;

	while (arg && arg->type == TEP_PRINT_TYPE)
		arg = arg->typecast.item;
	return arg && arg->type == TEP_PRINT_FIELD ? arg->field.name : NULL;
}

static bool is_address(const struct tep_format_field *field)
{
	if (field->flags & TEP_FIELD_IS_POINTER)
		return true;
	if (field->size < tep_get_long_size(field->event->tep))
		return false;
	for (struct conversion at = conversions(field->event); next_conversion(&at);)
		if (pointer_field(&at) && !strcmp(pointer_field(&at), field->name))
			return true;
	return false;
}

static void put_number(struct sf_json *json, const struct tep_format_field *field,
		       struct sf_cursor *cur, size_t size)
{
	unsigned int declared = sf_signed_syscall_arg(field), spare = 64 - 8 * (declared ?: size);
	u64 value = get_number(cur, size);

	if (declared || field->flags & TEP_FIELD_IS_SIGNED)
		sf_json_s64(json, NULL, (s64)(value << spare) >> spare);
	else
		sf_json_u64(json, NULL, value);
}

static void put_array(struct sf_json *json, const struct tep_format_field *field,
		      struct sf_cursor *cur)
{
	size_t step = is_number_size(field->elementsize) ? field->elementsize : 1;

	sf_json_begin(json, NULL, '[');
	while (sf_cursor_left(cur) >= step)
		put_number(json, field, cur, step);
	sf_json_end(json, ']');
}

/* libtraceevent takes any array of bytes for a string. */
static bool is_string(const struct tep_format_field *field)
{
	return (field->flags & TEP_FIELD_IS_STRING || !field->size) &&
	       strstr(field->type, "char") && !strstr(field->type, "signed char") &&
	       !strchr(field->type, '*');
}

/* With @as_text, strings and addresses have no quotes. Numbers and arrays are the same. */
static void put_value(struct sf_json *json, const struct tep_format_field *field,
		      struct sf_cursor cur, bool as_text)
{
	if (is_string(field)) {
		const char *text = cur.data ? (const char *)cur.data : "";

		if (as_text)
			sf_out_text(json->out, text, strnlen(text, cur.size));
		else
			sf_json_text(json, NULL, text, strnlen(text, cur.size));
	} else if (field->flags & TEP_FIELD_IS_ARRAY || !is_number_size(cur.size)) {
		put_array(json, field, &cur);
	} else if (cur.size < 4 || !is_address(field)) {
		put_number(json, field, &cur, cur.size);
	} else if (as_text) {
		sf_out_printf(json->out, "0x%llx", get_number(&cur, cur.size));
	} else {
		sf_json_hex(json, NULL, get_number(&cur, cur.size));
	}
}

/* NAME=VALUE for each field, in place of a print format that libtraceevent cannot safely use. */
static void put_fields(struct sf_out *out, const struct tep_format_field *field, const void *raw,
		       size_t size)
{
	for (const char *space = ""; field; field = field->next) {
		struct sf_cursor cur = bytes_of(field, raw, size);

		if (cur.overrun)
			continue;
		sf_out_str(out, space);
		sf_out_text(out, field->name, strlen(field->name));
		sf_out_char(out, '=');
		put_value(&(struct sf_json){ .out = out }, field, cur, true);
		space = " ";
	}
}

void sf_tracepoint_json(struct sf_out *out, const struct tep_event *tracepoint, const void *raw,
			size_t size)
{
	const struct tep_format_field *field = tracepoint->format.fields;
	struct sf_json json = { .out = out };

	sf_json_begin(&json, NULL, '{');
	for (; field; field = field->next) {
		struct sf_cursor cur = bytes_of(field, raw, size);

		if (cur.overrun)
			continue;
		sf_json_key(&json, field->name);
		put_value(&json, field, cur, false);
	}
	sf_json_end(&json, '}');
}

/* The value of @arg if it is a constant, else 0. */
static u64 constant(const struct tep_print_arg *arg)
{
	return arg && arg->type == TEP_PRINT_ATOM ? strtoull(arg->atom.atom, NULL, 0) : 0;
}

/* Whether libtraceevent can evaluate @arg without a length, index or divisor from the record. */
static bool is_safe(const struct tep_print_arg *arg)
{
	if (!arg)
		return true;
	switch (arg->type) {
	case TEP_PRINT_HEX:
	case TEP_PRINT_HEX_STR:
	case TEP_PRINT_INT_ARRAY:
		return false;
	case TEP_PRINT_TYPE:
		return is_safe(arg->typecast.item);
	case TEP_PRINT_FLAGS:
		return is_safe(arg->flags.field);
	case TEP_PRINT_SYMBOL:
		return is_safe(arg->symbol.field);
	case TEP_PRINT_OP:
		if (arg->op.op[0] == '/' || arg->op.op[0] == '%')
			return constant(arg->op.right) && is_safe(arg->op.left);
		if (arg->op.op[0] == '[')
			return arg->op.right && arg->op.right->type == TEP_PRINT_ATOM &&
			       constant(arg->op.right) < SLACK / sizeof(u64);
		return is_safe(arg->op.left) && is_safe(arg->op.right);
	default:
		return true;
	}
}

static bool fits(const struct tep_format_field *field, const void *raw, size_t size)
{
	for (; field; field = field->next)
		if (bytes_of(field, raw, size).overrun)
			return false;
	return true;
}

static bool is_printable(const struct tep_event *tracepoint, const void *raw, size_t size)
{
	if (tracepoint->flags & (TEP_EVENT_FL_FAILED | TEP_EVENT_FL_ISBPRINT) || size < 2)
		return false;
	for (struct conversion at = conversions(tracepoint); next_conversion(&at);)
		if (!at.arg || (at.starred && *at.letters == 'p') || !is_safe(at.arg))
			return false;
	/* libtraceevent picks the format by the record's first field. */
	return (int)tep_read_number(tracepoint->tep, raw, 2) == tracepoint->id &&
	       fits(tracepoint->format.common_fields, raw, size) &&
	       fits(tracepoint->format.fields, raw, size);
}

void sf_tracepoint_text(struct sf_out *out, struct tep_event *tracepoint, const void *raw,
			size_t size)
{
	/* The copy is aligned, and its zeros end any string. */
	sf_cleanup(free) void *copy = memcpy(sf_alloc(size + SLACK, 1), raw, size);
	struct tep_record record = { .data = copy, .size = (int)size };
	struct trace_seq text;

	if (!is_printable(tracepoint, copy, size)) {
		put_fields(out, tracepoint->format.fields, raw, size);
		return;
	}
	trace_seq_init(&text);
	tep_print_event(tracepoint->tep, &text, &record, "%s", TEP_PRINT_INFO);
	if (text.len)
		sf_out_text(out, text.buffer, text.len - (text.buffer[text.len - 1] == '\n'));
	trace_seq_destroy(&text);
}

void sf_tracepoint_functions(const struct tep_event *tracepoint, const void *raw, size_t size,
			     sf_function_visit_fn *visit, void *context)
{
	for (struct conversion at = conversions(tracepoint); next_conversion(&at);) {
		const char *name = pointer_field(&at);
		const struct tep_format_field *field;
		struct sf_cursor cur;

		if (!name || !at.letters[1] || !strchr("sSfF", at.letters[1]))
			continue;
		field = tep_find_field((struct tep_event *)tracepoint, name);
		cur = field ? bytes_of(field, raw, size) : (struct sf_cursor){ 0 };
		if (cur.size == 4 || cur.size == 8)
			visit(context, tracepoint->tep, get_number(&cur, cur.size));
	}
}
