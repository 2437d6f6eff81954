/* SPDX-License-Identifier: LGPL-2.1 */
/* Writes JSON as it goes. The functions are inline so that a constant key costs one copy. */
#ifndef SF_BASE_JSON_H
#define SF_BASE_JSON_H

#include "base/out.h"

/* Set out, and zero the rest. */
struct sf_json {
	struct sf_out *out;
	bool spaced; /* a space follows each comma and colon */
	bool comma;  /* a value has just ended */
};

/*
 * In each function @key is a word of ours, which needs no escapes. It is NULL for an element of a
 * list, for the outermost value, and after sf_json_key().
 */

/* Starts a value that the caller then writes to the result. */
static sf_always_inline struct sf_out *sf_json_value(struct sf_json *json, const char *key)
{
	size_t len = key ? strlen(key) : 0;
	struct sf_out *out = json->out;
	char *start = sf_out_reserve(out, len + strlen(", \"\": ")), *to = start;

	to[0] = ',';
	to[1] = ' ';
	to += json->comma ? 1 + json->spaced : 0;
	if (key) {
		*to = '"';
		to = mempcpy(mempcpy(to + 1, key, len), "\": ", 3);
		to -= !json->spaced;
	}
	out->len += to - start;
	json->comma = true;
	return out;
}

/* For a key that may hold any bytes. */
static inline void sf_json_key(struct sf_json *json, const char *key)
{
	sf_out_json_str(sf_json_value(json, NULL), key);
	sf_out_str(json->out, json->spaced ? ": " : ":");
	json->comma = false;
}

/* Puts the next value on a line of its own. */
static inline void sf_json_newline(struct sf_json *json)
{
	sf_out_str(json->out, json->comma ? ",\n" : "\n");
	json->comma = false;
}

static sf_always_inline void sf_json_begin(struct sf_json *json, const char *key, char bracket)
{
	sf_out_char(sf_json_value(json, key), bracket);
	json->comma = false;
}

static sf_always_inline void sf_json_end(struct sf_json *json, char bracket)
{
	sf_out_char(json->out, bracket);
	json->comma = true;
}

static sf_always_inline void sf_json_u64(struct sf_json *json, const char *key, u64 value)
{
	sf_out_u64(sf_json_value(json, key), value);
}

static sf_always_inline void sf_json_s64(struct sf_json *json, const char *key, s64 value)
{
	sf_out_s64(sf_json_value(json, key), value);
}

/* As a string, since many readers hold only 53 bits of a number. */
static sf_always_inline void sf_json_hex(struct sf_json *json, const char *key, u64 value)
{
	struct sf_out *out = sf_json_value(json, key);

	sf_out_str(out, "\"0x");
	sf_out_hex(out, value);
	sf_out_char(out, '"');
}

static sf_always_inline void sf_json_bool(struct sf_json *json, const char *key, bool value)
{
	sf_out_str(sf_json_value(json, key), value ? "true" : "false");
}

static sf_always_inline void sf_json_text(struct sf_json *json, const char *key, const char *text,
					  size_t len)
{
	sf_out_json(sf_json_value(json, key), text, len);
}

/* A NULL @text writes nothing. */
static sf_always_inline void sf_json_str(struct sf_json *json, const char *key, const char *text)
{
	if (text)
		sf_json_text(json, key, text, strlen(text));
}

/* For a word of ours, which needs no escapes. */
static sf_always_inline void sf_json_word(struct sf_json *json, const char *key, const char *word)
{
	struct sf_out *out = sf_json_value(json, key);

	sf_out_char(out, '"');
	sf_out_str(out, word);
	sf_out_char(out, '"');
}

#endif
