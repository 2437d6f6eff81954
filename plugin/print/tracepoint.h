/* SPDX-License-Identifier: LGPL-2.1 */
/* The fields of a tracepoint's record, whose bytes may be damaged. */
#ifndef SF_PRINT_TRACEPOINT_H
#define SF_PRINT_TRACEPOINT_H

#include <event-parse.h>

#include "base/out.h"

/* Appends the fields as the tracepoint's own print format has them, on one safe line. */
void sf_tracepoint_text(struct sf_out *out, struct tep_event *tracepoint, const void *raw,
			size_t size);

/* Appends a JSON object, without the common fields and those that lie outside the record. */
void sf_tracepoint_json(struct sf_out *out, const struct tep_event *tracepoint, const void *raw,
			size_t size);

/* The array of addresses in ftrace's kernel_stack or user_stack; NULL for any other event. */
const struct tep_format_field *sf_tracepoint_callers(const struct tep_event *tracepoint);

typedef void sf_function_visit_fn(void *context, struct tep_handle *tep, u64 address);

/* Calls @visit with each value that the print format shows as the name of a function. */
void sf_tracepoint_functions(const struct tep_event *tracepoint, const void *raw, size_t size,
			     sf_function_visit_fn *visit, void *context);

#endif
