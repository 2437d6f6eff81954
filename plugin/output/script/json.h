/* SPDX-License-Identifier: LGPL-2.1 */
/* The part of script's JSON that exports use too. */
#ifndef SF_SCRIPT_JSON_H
#define SF_SCRIPT_JSON_H

#include "base/out.h"
#include "model/session.h"

/* Appends a tracepoint's or a power event's fields as an object, and nothing for other records. */
void sf_json_fields(struct sf_out *out, const struct sf_record *record);

#endif
