/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Binds the packets that tell of one thing into a step. This needs neither code nor tasks, so it
 * can run ahead of the side-band records, and the step's time tells when to act on it.
 */
#ifndef SF_PT_STEP_H
#define SF_PT_STEP_H

#include "pt-names.h"
#include "pt/clock.h"
#include "pt/input.h"

enum sf_step_kind {
	SF_STEP_NOTE,  /* no branch: only notes, perhaps at an address */
	SF_STEP_TNT,   /* outcomes of the next conditional branches and returns */
	SF_STEP_TIP,   /* where the next indirect branch went */
	SF_STEP_ASYNC, /* an interrupt or the like, between two instructions */
	SF_STEP_BEGIN,
	SF_STEP_GAP,
};

/* What a step tells beside control flow. The first are a bit for each enum sf_power_type. */
enum sf_step_note {
	SF_NOTE_POWER = (1 << SF_POWER_TYPES) - 1,
	SF_NOTE_EVENT = 1 << SF_POWER_TYPES,
	SF_NOTE_PTWRITE = SF_NOTE_EVENT << 1,
	SF_NOTE_TRANSACTION = SF_NOTE_EVENT << 2,
	SF_NOTE_BLOCK = SF_NOTE_EVENT << 3, /* of PEBS items */
};

struct sf_pt_state {
	u8 bits; /* 16, 32 or 64 */
	bool iflag;
	bool iflag_known;
	bool in_transaction;
	bool guest;
};

struct sf_pt_step {
	enum sf_step_kind kind;
	u32 notes;
	u64 tsc;
	u64 from; /* from a FUP */
	u64 to;	  /* from a TIP */
	bool has_from;
	bool has_to;
	bool on;      /* branches are traced after it */
	bool aborted; /* it ends a transaction early */
	struct sf_pt_state before;
	struct sf_pt_state after;

	u64 outcomes;
	u32 nr_outcomes;
	enum sf_gap_reason reason;
	const char *cause;

	u64 power[SF_POWER_TYPES];
	u64 ptwrite;
	u8 event_type;
	u8 vector;
	u32 nr_evds;
	struct sf_evd evds[SF_MAX_EVDS];
};

struct sf_pt_binder {
	const struct sf_pt_config *config;
	struct sf_pt_input input;
	struct sf_pt_clock clock;
	struct sf_pt_state next; /* what MODE and PIP packets have announced */
	u64 last_ip;
	u32 item_size;
	bool synced;	 /* a PSB has shown where packets start */
	bool psb_only;	 /* skip from each PSB+ to the next */
	bool in_psb;	 /* inside PSB+ */
	bool overflowed; /* a FUP now tells where tracing resumes */
	bool owns_fup;	 /* the next FUP gives the notes an address, and has no TIP */
	bool after_mode; /* likewise for a MODE packet */
	bool done;	 /* the step has been handed out */
	struct sf_pt_step step;
};

void sf_pt_binder_init(struct sf_pt_binder *binder, const struct sf_pt_config *config,
		       bool psb_only);

/*
 * Returns 1 with the next step in binder->step, 0 if that needs more data, or a negative errno.
 * @final says that no more will come.
 */
int sf_pt_next_step(struct sf_pt_binder *binder, bool final, struct sf_error *err);

static inline bool sf_step_toggles(const struct sf_pt_step *step)
{
	return step->before.iflag_known && step->before.iflag != step->after.iflag;
}

#endif
