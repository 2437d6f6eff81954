/* SPDX-License-Identifier: LGPL-2.1 */
/* The constants of each type: its words and its units. */
#ifndef SF_FILTER_WORDS_H
#define SF_FILTER_WORDS_H

#include "base/out.h"
#include "data-src.h"
#include "model/fields.h"

#define SF_MAX_WORDS 40
#define SF_NO_NUMBER 0xff

struct sf_word {
	const char *name;
	u8 value;
	u8 number;  /* that stands for it in a filter; for memory fields, the kernel's own */
	bool alias; /* not listed */
	u32 also;   /* bit n: value n also compares equal to this word */
};

struct sf_words {
	struct sf_word at[SF_MAX_WORDS];
	size_t count;
};

/* In the order that messages list them, without na. Many types have none. */
void sf_field_words(const struct sf_field *field, struct sf_words *words);
/* Exact case first, then any case. */
const struct sf_word *sf_words_find(const struct sf_words *words, const char *name);

/* Prints what @field can be compared with: "load, store, pfetch, exec, na". */
void sf_field_print_takes(struct sf_out *out, const struct sf_field *field);
/* The same as the last line of an error, "mem_op takes: ...", for the caller to free. */
char *sf_field_takes(const struct sf_field *field);

/*
 * Reads an unsigned number with any unit that @type has. Returns 0; -EINVAL if it is no such
 * number; -ENODATA if it lacks its unit; -EDOM if it is not whole; -ERANGE past 64 bits.
 */
int sf_number_parse(enum sf_type type, const char *text, u64 *value);
void sf_number_print(struct sf_out *out, enum sf_type type, u64 value);

#endif
