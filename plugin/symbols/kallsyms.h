/* SPDX-License-Identifier: LGPL-2.1 */
/* A kernel's symbols, in the text of /proc/kallsyms. */
#ifndef SF_SYMBOLS_KALLSYMS_H
#define SF_SYMBOLS_KALLSYMS_H

#include "host/kallsyms.h"
#include "symbols/symtab.h"

struct sf_kallsyms;

/* The running kernel's. NULL if it hides its addresses. */
struct sf_kallsyms *sf_kallsyms_running(void);
/* A copy's, or NULL. */
struct sf_kallsyms *sf_kallsyms_open(const char *path);
void sf_kallsyms_free(struct sf_kallsyms *kallsyms);

/* The address of the kernel's own symbol @name, or 0. */
u64 sf_kallsyms_address_of(const struct sf_kallsyms *kallsyms, const char *name);

/* A symbol of the kernel itself. */
struct sf_hit sf_kallsyms_find(const struct sf_kallsyms *kallsyms, struct sf_session *session,
			       u64 addr);
/* A symbol of a module or of generated code, and in *@module "[its name]". */
struct sf_hit sf_kallsyms_find_loaded(struct sf_kallsyms *kallsyms, struct sf_session *session,
				      u64 addr, const struct sf_name **module);
/* @end is where a loaded symbol ends, and 0 for the kernel's own, which end at the next. */
typedef void sf_ksym_fn(void *context, const struct sf_ksym *symbol, u64 end);
/* Visits the kernel's own lines in order, with type 0 where they name nothing, then the others. */
void sf_kallsyms_for_each(struct sf_kallsyms *kallsyms, sf_ksym_fn *visit, void *context);

/* For the running kernel: returns whether modules have come or gone since they were read. */
bool sf_kallsyms_refresh(struct sf_kallsyms *kallsyms);

#endif
