/* SPDX-License-Identifier: LGPL-2.1 */
/* Fields and their values, as a filter spells them. */
#ifndef SF_FILTER_SHOW_H
#define SF_FILTER_SHOW_H

#include "base/out.h"
#include "model/fields.h"

/* Prints a key as a filter accepts it. Only text needs @session, and comes out in quotes. */
void sf_field_print(struct sf_out *out, const struct sf_field *field,
		    const struct sf_session *session, u64 key);

/* Prints a string constant of the language. */
void sf_filter_quote(struct sf_out *out, const char *text);

/* What "list fields" prints; as JSON, an array. */
void sf_filter_list_fields(struct sf_out *out, bool as_json);

#endif
