/* SPDX-License-Identifier: LGPL-2.1 */
/* The time of one stream, in TSC ticks, from its timing packets. A zeroed clock knows none. */
#ifndef SF_PT_CLOCK_H
#define SF_PT_CLOCK_H

#include "pt/config.h"
#include "pt/packet.h"

/* How far sf_pt_clock_calibrate() reads ahead. */
#define SF_PT_LOOKAHEAD 4096

struct sf_pt_clock {
	u64 now; /* never steps back */
	u64 tsc; /* of the last TSC packet */

	bool has_crystal; /* a TMA has tied the crystal to the TSC */
	bool first_mtc;	  /* none has come since */
	u8 mtc;
	u64 crystal_base;
	u64 crystal_ticks;

	bool after_cyc; /* the last packet was a CYC, so the count is exact at this one */
	u8 cbr;
	u64 cycle_base;
	u64 cycles;
	double measured_scale; /* TSC ticks in a cycle; 0 to go by the CBR */
};

/* Takes a TSC, TMA, MTC, CYC or CBR. @reference supplies the top byte that a TSC packet lacks. */
void sf_pt_clock_update(struct sf_pt_clock *clock, const struct sf_pt_config *config,
			const struct sf_pt_packet *packet, u64 reference);

/*
 * After an MTC that a CYC came before, measures a cycle against the next such pair in the @len
 * bytes at @ahead. The core's speed drifts from what the CBR says.
 */
void sf_pt_clock_calibrate(struct sf_pt_clock *clock, const struct sf_pt_config *config,
			   const u8 *ahead, size_t len);

#endif
