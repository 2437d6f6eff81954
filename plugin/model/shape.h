/* SPDX-License-Identifier: LGPL-2.1 */
/* Reads a field of a record as the number or the text that is written out for it. */
#ifndef SF_MODEL_SHAPE_H
#define SF_MODEL_SHAPE_H

#include "data-src.h"
#include "model/fields.h"
#include "pt-names.h"

struct sf_shaped {
	u64 number;
	const char *text; /* NULL for a number. It may have no zero after it. */
	size_t len;
	char letters[SF_FLAGS_TEXT_SIZE]; /* what @text points to for SF_AS_FLAGS */
};

static inline bool sf_shape_is_text(enum sf_shape shape)
{
	return shape >= SF_AS_COMM;
}

/* The word of ours for @number, or NULL if it has none. */
static sf_always_inline const char *sf_shape_word(const struct sf_field *field,
						  const struct sf_record *record, u64 number)
{
	static const char *const modes[] = { "user", "kernel", "other" };

	switch (field->shape) {
	case SF_AS_KIND:
		return sf_kind_name(number);
	case SF_AS_MODE:
		return number < ARRAY_SIZE(modes) ? modes[number] : NULL;
	case SF_AS_MEM:
		return number ? sf_mem_word(sf_field_mem_part(field), number) : NULL;
	case SF_AS_CUT:
		return sf_cut_name(number);
	case SF_AS_EVT_TYPE:
		return sf_cfe_name(number);
	case SF_AS_VECTOR_NAME:
		return sf_cfe_vector_name(record->v.evt_type, number);
	case SF_AS_POWER_TYPE:
		return sf_power_layout(number)->name;
	default:
		return sf_gap_reason_name(number);
	}
}

/* False if @record has no such value. It is not for frames, stacks and SF_AS_ARGS. */
static sf_always_inline bool sf_field_shape(const struct sf_field *field,
					    const struct sf_record *record, struct sf_shaped *to)
{
	const char *member = sf_field_member(field, record);
	const struct sf_name *name;

	to->number = 0;
	to->text = NULL;
	to->len = 0;
	if (!sf_record_has(record, field->needs))
		return false;
	switch (field->shape) {
	case SF_AS_DECIMAL:
	case SF_AS_HEX:
	case SF_AS_BOOL:
		to->number = sf_field_load(field, record);
		return true;
	case SF_AS_SIGNED:
		to->number = sf_field_load(field, record);
		if (field->size < sizeof(u64))
			to->number = (s32)to->number;
		return true;
	case SF_AS_WAIT_START:
		to->number = record->v.time - sf_min(record->v.time, record->v.duration);
		return true;
	case SF_AS_COMM:
	case SF_AS_STATE:
		to->text = member;
		to->len = strnlen(member, field->size);
		return field->shape == SF_AS_COMM || to->len;
	case SF_AS_NAME:
		name = *(const struct sf_name *const *)member;
		to->text = name ? name->text : NULL;
		to->len = name ? name->len : 0;
		return name;
	case SF_AS_FLAGS:
		to->text = to->letters;
		to->len = sf_flags_letters(record->flags, to->letters);
		return true;
	default:
		to->text = sf_shape_word(field, record, sf_field_load(field, record));
		to->len = to->text ? strlen(to->text) : 0;
		return to->text;
	}
}

#endif
