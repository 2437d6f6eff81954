/* SPDX-License-Identifier: LGPL-2.1 */
/* What the files of this directory share. */
#ifndef SF_EVENT_INTERNAL_H
#define SF_EVENT_INTERNAL_H

#include "event/catalog.h"
#include "event/event.h"
#include "event/pmu.h"
#include "model/fields.h"

#define SF_IBS_OP    "ibs_op"
#define SF_IBS_FETCH "ibs_fetch"
#define SF_INTEL_PT  "intel_pt"

/* The fields that come with PERF_SAMPLE_ADDR, and those that sampling loads and stores adds. */
#define SF_FIELDS_ADDR	 (SF_HAS_ADDR | sf_fields_from(SF_FROM_ADDRESS))
#define SF_FIELDS_WEIGHT (SF_HAS_WEIGHT | SF_HAS_WEIGHTS)
#define SF_FIELDS_MEMORY (SF_FIELDS_ADDR | SF_FIELDS_WEIGHT | SF_HAS_DATA_SRC)

/* parse.c. If @ret is an error, puts @name before its message. */
int sf_event_blame(const char *name, int ret, struct sf_error *err);
int sf_event_fail_modifier(const char *name, const char *letters, struct sf_error *err);

/* resolve.c: appends the events that @words names, with their terms but not their modifiers. */
int sf_event_resolve(struct sf_event_specs *specs, const struct sf_event_words *words,
		     struct sf_error *err);

/* terms.c. A name such as "r1a8". */
bool sf_event_raw_code(const char *name, u64 *config);
enum sf_event_class sf_event_pmu_class(const char *pmu);
/* Makes @spec an event of @pmu, with the PMU's defaults. */
int sf_event_set_pmu(struct sf_event_spec *spec, const char *pmu, struct sf_error *err);
/* Applies a name that @spec's PMU knows, which @terms may complete. -ENOENT leaves @err alone. */
int sf_event_set_alias(struct sf_event_spec *spec, const char *name,
		       const struct sf_event_terms *terms, struct sf_error *err);
int sf_event_set_terms(struct sf_event_spec *spec, const struct sf_event_terms *terms,
		       struct sf_error *err);

/* spec.c. Takes @name over. The result holds until the next is added. */
struct sf_event_spec *sf_event_specs_add(struct sf_event_specs *specs, char *name);
/* Releases all from the @count-th on. */
void sf_event_specs_cut(struct sf_event_specs *specs, size_t count);
/* Marks an event that samples loads, or else stores, with their addresses and sources. */
void sf_event_set_access(struct sf_event_spec *spec, bool stores);
void sf_event_imply(struct sf_event_spec *spec, const char *filter);
/* Once terms and modifiers are in: checks them, and fills in the class, fields and unit. */
int sf_event_finish(struct sf_event_spec *spec, struct sf_error *err);
/* Says that this machine has no @what, and which events do work on it. */
int sf_event_fail_absent(const char *name, const char *what, struct sf_error *err);

/* generic.c: the kernel's own software, hardware and cache events. These set type and config. */
bool sf_generic_find(const char *name, struct perf_event_attr *attr);
void sf_generic_list(struct sf_catalog *catalog, bool hardware);

/* tracepoint.c. -ENOENT if nothing matches. */
int sf_tracepoint_resolve(struct sf_event_specs *specs, const struct sf_event_words *words,
			  struct sf_error *err);

/* vendor.c: libpfm4's names. -ENOENT leaves @err alone. */
#define SF_VENDOR_ADVICE \
	"the vendors' names are libpfm4's, which has its own for AMD and may not know a recent CPU; give the code that 'perf list --details' shows, as cpu/event=0xNN,umask=0xNN/"
int sf_vendor_find(const char *name, struct perf_event_attr *attr, struct sf_error *err);
void sf_vendor_list(struct sf_catalog *catalog);

/* ibs.c. Changes the class of a core event that the kernel would hand to IBS. */
int sf_ibs_claim(struct sf_event_spec *spec, struct sf_error *err);
/* Undoes that, for an event that may_leave_ibs. */
int sf_ibs_leave(struct sf_event_spec *spec, struct sf_error *err);
int sf_ibs_finish(struct sf_event_spec *spec, struct sf_error *err);
int sf_ibs_check_period(const struct sf_event_spec *spec, u64 period, struct sf_error *err);

/* cpuid.c */
bool sf_event_cpu_is_amd(void);

/* intel-pt.c */
int sf_intel_pt_set_defaults(struct sf_event_spec *spec, struct sf_error *err);
int sf_intel_pt_finish(struct sf_event_spec *spec, struct sf_error *err);

#endif
