// SPDX-License-Identifier: LGPL-2.1
#include "files/tracedat/schema.h"

#include <ctype.h>

#include "model/shape.h"
#include "model/tables.h"
#include "utf8.h"

/* libtraceevent ends a name at a space, so a space is written as one that does not break. */
#define NO_BREAK_SPACE "\302\240"

int sf_dat_kind(const char *name)
{
	for (int kind = 0; kind < SF_KINDS; kind++)
		if (!strcmp(name, sf_kind_name(kind)))
			return kind;
	return -1;
}

static void declare(struct sf_out *out, const char *what, size_t offset, size_t size)
{
	sf_out_printf(out, "\tfield:%s;\toffset:%zu;\tsize:%zu;\tsigned:%d;\n", what, offset, size,
		      !strncmp(what, "int ", 4) || !strncmp(what, "s64 ", 4));
}

static void declare_fields(struct sf_out *out, const struct sf_field_list *fixed)
{
	size_t offset = SF_DAT_HEAD_SIZE;

	declare(out, "unsigned short common_type", SF_DAT_COMMON_TYPE, 2);
	declare(out, "unsigned char common_flags", 2, 1);
	declare(out, "unsigned char common_preempt_count", 3, 1);
	declare(out, "int common_pid", SF_DAT_COMMON_PID, 4);
	sf_out_char(out, '\n');
	/* "trace-cmd report -F" compares a pointer with a string by looking its name up. */
	declare(out, "void * event", SF_DAT_EVENT, 8);
	declare(out, "u64 has", SF_DAT_HAS, 8);
	declare(out, "u64 ip", SF_DAT_IP, 8);
	declare(out, "void * sym", SF_DAT_SYM, 8);
	declare(out, "char comm[16]", SF_DAT_COMM, SF_COMM_LEN);
	declare(out, "int pid", SF_DAT_PID, 4);
	declare(out, "u32 frame", SF_DAT_FRAME, 4);
	declare(out, "u32 flags", SF_DAT_FLAGS, 4);
	declare(out, "u16 tail", SF_DAT_TAIL, 2);
	declare(out, "u8 mode", SF_DAT_MODE, 1);
	for (u32 i = 0; i < fixed->count; i++) {
		const struct sf_field *field = &sf_fields[fixed->at[i]];
		char what[64];

		snprintf(what, sizeof(what), "%c%d %s", sf_field_is_signed(field) ? 's' : 'u',
			 field->size * 8, field->name);
		declare(out, what, offset, field->size);
		offset += field->size;
	}
}

/* A print format in the making. */
struct print_format {
	struct sf_out text;
	struct sf_out args;
};

/* An absent value is stored as 0, which prints as nothing when the precision is 0 too. */
static void print_field(struct print_format *format, const struct sf_field *field)
{
	bool hex = field->shape == SF_AS_HEX;
	char test[64] = "1";

	if (field->sparse)
		snprintf(test, sizeof(test), "REC->%s", field->name);
	else if (field->needs)
		snprintf(test, sizeof(test), "(REC->has & 0x%llx)", field->needs);
	if (strcmp(test, "1") != 0) {
		sf_out_printf(&format->text, "%%s%%.*ll%c",
			      hex			? 'x' :
			      sf_field_is_signed(field) ? 'd' :
							  'u');
		sf_out_printf(&format->args, ", %s ? \" %s=%s\" : \"\", %s ? 1 : 0", test,
			      field->name, hex ? "0x" : "", test);
	} else {
		sf_out_printf(&format->text, " %s=%s", field->name, hex ? "0x%llx" : "%llu");
	}
	sf_out_printf(&format->args, ", REC->%s", field->name);
}

/* libtraceevent has no %c. */
static void print_state(struct print_format *format)
{
	sf_out_str(&format->text, " state=%s");
	sf_out_str(&format->args, ", __print_symbolic(REC->state, { 0, \"?\" }");
	for (const char *letter = "RSDTtXZPI"; *letter; letter++)
		sf_out_printf(&format->args, ", { %d, \"%c\" }", *letter, *letter);
	sf_out_char(&format->args, ')');
}

/* The word for each of the first @count values of a field. */
static void print_words(struct print_format *format, enum sf_field_id id, unsigned int count)
{
	const struct sf_field *field = &sf_fields[id];

	sf_out_str(&format->text, " %s");
	sf_out_printf(&format->args, ", __print_symbolic(REC->%s", field->name);
	for (unsigned int i = 0; i < count; i++)
		sf_out_printf(&format->args, ", { %u, \"%s\" }", i,
			      sf_shape_word(field, &(struct sf_record){ 0 }, i));
	sf_out_char(&format->args, ')');
}

static void compose(struct print_format *format, enum sf_kind kind)
{
	const struct sf_field_list *fixed = &sf_kinds[kind].fixed;

	sf_out_str(&format->text, "%ps");
	sf_out_str(&format->args, ", REC->event");
	if (kind == SF_KIND_EVT)
		print_words(format, FIELD_EVT_TYPE, SF_CFE_SYSCALL + 1);
	else if (kind == SF_KIND_POWER)
		print_words(format, FIELD_POWER_TYPE, SF_POWER_TYPES);
	else if (kind == SF_KIND_GAP)
		print_words(format, FIELD_REASON, SF_GAP_REASONS);
	if (sf_kind_is_data(kind) && kind != SF_KIND_SPAN) {
		sf_out_str(&format->text, " %ps");
		sf_out_str(&format->args, ", REC->sym");
		print_field(format, &sf_fields[FIELD_IP]);
	}
	for (u32 i = 0; i < fixed->count; i++)
		if (!sf_fields[fixed->at[i]].hidden)
			print_field(format, &sf_fields[fixed->at[i]]);
	if (kind == SF_KIND_OFFCPU)
		print_state(format);
}

void sf_dat_describe(struct sf_out *out, enum sf_kind kind)
{
	struct print_format format;

	sf_out_printf(out, "name: %s\nID: %d\nformat:\n", sf_kind_name(kind), sf_kinds[kind].id);
	declare_fields(out, &sf_kinds[kind].fixed);
	sf_out_init(&format.text, SF_OUT_MEMORY);
	sf_out_init(&format.args, SF_OUT_MEMORY);
	compose(&format, kind);
	sf_out_printf(out, "\nprint fmt: \"%.*s\"%.*s\n", (int)format.text.len, format.text.data,
		      (int)format.args.len, format.args.data);
	sf_out_release(&format.text);
	sf_out_release(&format.args);
}

void sf_dat_escape(struct sf_out *out, const char *text, size_t len)
{
	if (!len)
		sf_out_str(out, "\\x00");
	for (size_t at = 0, step; at < len; at += step ? step : 1) {
		step = sf_printable_length(text + at, len - at);
		/* libtraceevent skips a name that starts with a dollar sign. */
		if (text[at] == '\\' || (text[at] == '$' && !at) ||
		    (step == 2 && !memcmp(text + at, NO_BREAK_SPACE, 2)))
			step = 0;
		if (text[at] == ' ')
			sf_out_str(out, NO_BREAK_SPACE);
		else if (step)
			sf_out_bytes(out, text + at, step);
		else
			sf_out_printf(out, "\\x%02x", (u8)text[at]);
	}
}

const struct sf_name *sf_dat_unescape(struct sf_session *session, const char *word, size_t len)
{
	sf_cleanup(free) char *text = sf_alloc(len + 1, 1);
	size_t used = 0;

	for (size_t at = 0; at < len; at++) {
		if (len - at >= 4 && !memcmp(word + at, "\\x", 2) && isxdigit((u8)word[at + 2]) &&
		    isxdigit((u8)word[at + 3])) {
			char digits[] = { word[at + 2], word[at + 3], '\0' };

			text[used++] = (char)strtoul(digits, NULL, 16);
			at += 3;
		} else if (len - at >= 2 && !memcmp(word + at, NO_BREAK_SPACE, 2)) {
			text[used++] = ' ';
			at++;
		} else {
			text[used++] = word[at];
		}
	}
	return sf_session_name(session, text, used);
}
