/* SPDX-License-Identifier: LGPL-2.1 */
/* The plainer names that a function answers to, besides the one that its symbol has. */
#ifndef SF_FILTER_FORMS_H
#define SF_FILTER_FORMS_H

#include "base/util.h"

/* @form is not terminated. Returning true ends the search. */
typedef bool sf_form_fn(void *context, const char *form, size_t len);

/*
 * Gives @visit the name itself, then without its version, without the marks of a compiler's copies
 * and parts, as libc exports it, and without what C++ adds. Returns whether @visit ended that.
 */
bool sf_function_forms(const char *name, size_t len, sf_form_fn *visit, void *context);
/* Whether each form of @name is a stretch of it. */
bool sf_forms_are_parts(const char *name, size_t len);

#endif
