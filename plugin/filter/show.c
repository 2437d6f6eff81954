// SPDX-License-Identifier: LGPL-2.1
#include "filter/show.h"

#include "base/json.h"
#include "filter/words.h"
#include "utf8.h"

static const char *const type_names[] = {
	[SF_TYPE_NUMBER] = "number",	 [SF_TYPE_CPU] = "number",    [SF_TYPE_ADDRESS] = "number",
	[SF_TYPE_SIZE] = "size",	 [SF_TYPE_TIME] = "time",     [SF_TYPE_USER] = "user",
	[SF_TYPE_DURATION] = "duration", [SF_TYPE_GROUP] = "group",   [SF_TYPE_VECTOR] = "number",
	[SF_TYPE_BOOL] = "boolean",	 [SF_TYPE_MEM] = "word",      [SF_TYPE_STATE] = "word",
	[SF_TYPE_EVT] = "word",		 [SF_TYPE_COMM] = "text",     [SF_TYPE_EVENT] = "text",
	[SF_TYPE_SYM] = "text",		 [SF_TYPE_DSO] = "path",      [SF_TYPE_STACK] = "text",
	[SF_TYPE_MAPPING] = "path",	 [SF_TYPE_CGROUP] = "cgroup", [SF_TYPE_INTEGER] = "number",
	[SF_TYPE_SPAN] = "text",	 [SF_TYPE_INSTANCE] = "text",
};

void sf_filter_quote(struct sf_out *out, const char *text)
{
	const char *end = text + strlen(text);

	sf_out_char(out, '"');
	while (text < end) {
		size_t len = sf_printable_length(text, end - text);

		if (*text == '"' || *text == '\\')
			sf_out_char(out, '\\');
		if (len)
			sf_out_bytes(out, text, len);
		else
			sf_out_printf(out, "\\x%02x", (unsigned char)*text);
		text += len ?: 1;
	}
	sf_out_char(out, '"');
}

static const char *word_of(const struct sf_field *field, u64 key)
{
	struct sf_words words;

	sf_field_words(field, &words);
	for (size_t i = 0; i < words.count; i++)
		if (words.at[i].value == key)
			return words.at[i].name;
	return "na";
}

void sf_field_print(struct sf_out *out, const struct sf_field *field,
		    const struct sf_session *session, u64 key)
{
	if (sf_field_is_text(field))
		sf_filter_quote(out, session->names.at[key]->text);
	else if (sf_field_has_words(field))
		sf_out_str(out, word_of(field, key));
	else if (sf_field_is_signed(field))
		sf_out_s64(out, (s64)key);
	else
		sf_number_print(out, field->type, key);
}

static void list_as_json(struct sf_json *json, const struct sf_field *field)
{
	struct sf_words words;

	sf_json_begin(json, NULL, '{');
	sf_json_word(json, "name", field->name);
	sf_json_word(json, "type", type_names[field->type]);
	sf_json_str(json, "description", field->help);
	sf_json_begin(json, "aliases", '[');
	for (size_t i = 0; field->aliases[i]; i++)
		sf_json_word(json, NULL, field->aliases[i]);
	sf_json_end(json, ']');
	if (sf_field_has_words(field)) {
		sf_field_words(field, &words);
		sf_json_begin(json, "values", '[');
		for (size_t i = 0; i < words.count; i++)
			if (!words.at[i].alias)
				sf_json_word(json, NULL, words.at[i].name);
		sf_json_word(json, NULL, "na");
		sf_json_end(json, ']');
	}
	sf_json_end(json, '}');
}

static void list_as_text(struct sf_out *out, const struct sf_field *field)
{
	sf_out_printf(out, "%-13s %-9s %s", field->name, type_names[field->type], field->help);
	for (size_t i = 0; field->aliases[i]; i++)
		sf_out_printf(out, "%s%s", i ? ", " : "; also called ", field->aliases[i]);
	if (sf_field_has_words(field) && field->type != SF_TYPE_BOOL) {
		sf_out_printf(out, "\n%26s", "");
		sf_field_print_takes(out, field);
	}
	sf_out_char(out, '\n');
}

void sf_filter_list_fields(struct sf_out *out, bool as_json)
{
	struct sf_json json = { .out = out };

	if (as_json) {
		sf_json_begin(&json, NULL, '[');
		for (size_t i = 0; i < sf_nr_fields; i++)
			list_as_json(&json, &sf_fields[i]);
		sf_json_end(&json, ']');
		return;
	}
	for (size_t i = 0; i < sf_nr_fields; i++)
		list_as_text(out, &sf_fields[i]);
	sf_out_str(
		out,
		"A tracepoint's own fields go by their names, or by args.NAME where one of these has the name.\n");
}
