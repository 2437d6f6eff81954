/* SPDX-License-Identifier: LGPL-2.1 */
/* The filter language: parse once, bind to each event, then evaluate in C or compile to BPF. */
#ifndef SF_FILTER_FILTER_H
#define SF_FILTER_FILTER_H

#include "base/error.h"
#include "model/session.h"

struct bpf_insn;
struct sf_filter;	/* parsed, and tied to no event */
struct sf_bound_filter; /* checked against one event */

/*
 * Parses @text, or the file that "@FILE" names, and ANDs it onto *@filter, which starts as NULL.
 * Errors here and from binding are usage errors, and show a caret.
 */
int sf_filter_parse(struct sf_filter **filter, const char *text, struct sf_error *err);
/* Makes the filter that keeps what has one of @count @names, which may be any text, as @field. */
int sf_filter_of_names(struct sf_filter **filter, const char *field, const char *const *names,
		       size_t count, struct sf_error *err);
void sf_filter_free(struct sf_filter *filter);

enum sf_bind_mode {
	/* A field that the event lacks is refused, as is a user, cgroup or CPU that is not here. */
	SF_BIND_LIVE,
	/* The recording may be another machine's, and a field that the event lacks is unknown. */
	SF_BIND_FILE,
};

/*
 * Reads the event's name, kind, fields and tracepoint. @filter and @event must outlive the result.
 */
int sf_filter_bind(const struct sf_filter *filter, const struct sf_event *event,
		   enum sf_bind_mode mode, struct sf_bound_filter **result, struct sf_error *err);
void sf_bound_filter_free(struct sf_bound_filter *bound);

/* Refuses a filter that names a field, or an event, that nothing in the recording has. */
int sf_filter_check_session(const struct sf_filter *filter, const struct sf_session *session,
			    struct sf_error *err);

/* Warns of each field in the filter that is among @sparse (SF_HAS_*), ending with @hint. */
void sf_bound_filter_warn_sparse(const struct sf_bound_filter *bound, u64 sparse, const char *hint);

/* SF_HAS_*: what it reads. */
u64 sf_bound_filter_needs(const struct sf_bound_filter *bound);
bool sf_bound_filter_reads_waker_stack(const struct sf_bound_filter *bound);
/* Whether it names @event, which is of one kind of core, by the name that all kinds share. */
bool sf_bound_filter_joins_cores(const struct sf_bound_filter *bound, const struct sf_event *event);
/* The filter as it is understood, on one line. Parsing that gives the same filter. */
const char *sf_bound_filter_text(const struct sf_bound_filter *bound);

/* The top-level AND terms, as verdicts number them. */
size_t sf_bound_filter_terms(const struct sf_bound_filter *bound);
const char *sf_bound_filter_term_text(const struct sf_bound_filter *bound, size_t term);
/* Whether BPF alone decides @term, given the values in @available (SF_HAS_*). */
bool sf_bound_filter_term_in_bpf(const struct sf_bound_filter *bound, size_t term, u64 available);

/* Whether BPF can drop any record for @term, be it only some of those that C would. */
bool sf_bound_filter_term_drops(const struct sf_bound_filter *bound, size_t term, u64 available);

/* Calls @visit with each name that a comparison of sym or stack gives in full. */
void sf_bound_filter_functions(const struct sf_bound_filter *bound,
			       void (*visit)(void *context, const char *name), void *context);

/* Returns SF_KEEP or an SF_REJECT(). Not const, because matches on names are remembered. */
unsigned int sf_bound_filter_test(struct sf_bound_filter *bound, const struct sf_record *record);
/* Forgets those matches, as it must when the session forgets its frames. Accepts NULL. */
void sf_bound_filter_forget(struct sf_bound_filter *bound);

/*
 * Whether the @verdict just given to @record could change if the fields in @unnamed (SF_HAS_*) were
 * known. There, SF_HAS_WAKER stands for the waker's stack.
 */
bool sf_bound_filter_rests_on(struct sf_bound_filter *bound, const struct sf_record *record,
			      unsigned int verdict, u64 unnamed);

/* Warns that nothing was kept, with the terms at fault. Silent if nothing was rejected either. */
void sf_bound_filter_explain(const struct sf_bound_filter *bound, const struct sf_event *event,
			     const u64 rejected[SF_VERDICTS]);

struct sf_bpf_code {
	struct bpf_insn *insns; /* the caller frees it */
	size_t count;
	u64 reads;     /* SF_HAS_*: the values that the code loads, and that must be initialised */
	u64 code_bits; /* the SF_NOT_* bits that it tests in ruled_out */
};

/*
 * Compiles the body of the BPF function "u32 filter(const struct sf_values *)", which returns a
 * verdict. It has no loop, call or map. A comparison that needs more than @available, or that BPF
 * cannot make, is left for C: the record is kept unless the rest rules it out.
 */
void sf_bound_filter_compile(const struct sf_bound_filter *bound, u64 available,
			     struct sf_bpf_code *code);

/*
 * For a tracepoint: the terms that ftrace's filter can decide with the very same meaning, in its
 * syntax, for the caller to free; or NULL if there is none. Sets bit n of *@terms for term n.
 */
char *sf_bound_filter_to_ftrace(const struct sf_bound_filter *bound, u64 *terms);

SF_DEFINE_CLEANUP(struct sf_filter *, sf_filter_free)
SF_DEFINE_CLEANUP(struct sf_bound_filter *, sf_bound_filter_free)

#endif
