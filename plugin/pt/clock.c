// SPDX-License-Identifier: LGPL-2.1
#include "pt/clock.h"

#define TSC_PACKET_BITS 56
#define TMA_CTC_BITS	16
/* A cycle that seems this much longer than the CBR says spans a pause of the core's clock. */
#define MAX_SLOWDOWN 1.25

static u64 crystal_to_tsc(const struct sf_pt_config *config, u64 ticks)
{
	u32 n = config->ctc_numerator, d = config->ctc_denominator;

	if (ticks >> 32)
		return ticks / d * n + ticks % d * n / d;
	return ticks * n / d;
}

static double nominal_scale(const struct sf_pt_clock *clock, const struct sf_pt_config *config)
{
	return clock->cbr ? (double)config->nonturbo_ratio / clock->cbr : 0;
}

static void restart_cycles(struct sf_pt_clock *clock)
{
	clock->cycle_base = clock->now;
	clock->cycles = 0;
	clock->measured_scale = 0;
}

static void advance(struct sf_pt_clock *clock, u64 tsc)
{
	clock->now = sf_max(clock->now, tsc);
	if (clock->after_cyc)
		restart_cycles(clock);
}

static void take_tsc(struct sf_pt_clock *clock, u64 low, u64 reference)
{
	const u64 span = 1ULL << TSC_PACKET_BITS;
	u64 near = clock->now ?: reference;
	u64 tsc = (near & ~(span - 1)) | low;

	if (tsc < near && near - tsc > span / 2)
		tsc += span;
	else if (tsc > near && tsc - near > span / 2 && tsc >= span)
		tsc -= span;
	clock->tsc = tsc;
	clock->has_crystal = false;
	advance(clock, tsc);
}

static void take_tma(struct sf_pt_clock *clock, const struct sf_pt_config *config, u64 ctc,
		     u32 fast_counter)
{
	if (!config->ctc_denominator || !clock->tsc)
		return;
	clock->crystal_base = clock->tsc - fast_counter -
			      crystal_to_tsc(config, ctc & ((1U << config->mtc_shift) - 1));
	clock->crystal_ticks = 0;
	clock->mtc = ctc >> config->mtc_shift;
	clock->has_crystal = clock->first_mtc = true;
}

/* Counts the crystal up to an MTC, and returns the time of that. */
static u64 take_mtc(struct sf_pt_clock *clock, const struct sf_pt_config *config, u8 mtc)
{
	/* With a long period, a TMA holds only the low bits of the count that MTCs carry. */
	u32 known_bits = clock->first_mtc ? sf_min(TMA_CTC_BITS - config->mtc_shift, 8) : 8;
	u32 periods = ((mtc - clock->mtc - 1U) & ((1U << known_bits) - 1)) + 1;

	clock->first_mtc = false;
	clock->mtc = mtc;
	clock->crystal_ticks += (u64)periods << config->mtc_shift;
	return clock->crystal_base + crystal_to_tsc(config, clock->crystal_ticks);
}

static void take_cyc(struct sf_pt_clock *clock, const struct sf_pt_config *config, u64 cycles)
{
	double ticks;

	clock->cycles += cycles;
	ticks = (double)clock->cycles * (clock->measured_scale ?: nominal_scale(clock, config));
	if (clock->cycle_base && ticks < (double)(1ULL << TSC_PACKET_BITS))
		clock->now = sf_max(clock->now, clock->cycle_base + (u64)ticks);
}

void sf_pt_clock_update(struct sf_pt_clock *clock, const struct sf_pt_config *config,
			const struct sf_pt_packet *packet, u64 reference)
{
	if (packet->type == SF_PT_MTC) {
		if (clock->has_crystal)
			advance(clock, take_mtc(clock, config, packet->payload));
	} else if (packet->type == SF_PT_CYC) {
		take_cyc(clock, config, packet->payload);
	} else if (packet->type == SF_PT_TSC) {
		take_tsc(clock, packet->payload, reference);
	} else if (packet->type == SF_PT_TMA) {
		take_tma(clock, config, packet->payload, packet->detail);
	} else if (clock->cbr != (u8)packet->payload) {
		clock->cbr = packet->payload;
		restart_cycles(clock);
	}
	clock->after_cyc = packet->type == SF_PT_CYC;
}

/* After these, cycles and time may no longer go together. */
static bool upsets_cycles(const struct sf_pt_clock *clock, const struct sf_pt_packet *packet)
{
	const u32 types = 1U << SF_PT_BAD | 1U << SF_PT_TSC | 1U << SF_PT_TMA | 1U << SF_PT_PGD |
			  1U << SF_PT_STOP | 1U << SF_PT_OVF | 1U << SF_PT_MWAIT |
			  1U << SF_PT_PWRE | 1U << SF_PT_EXSTOP | 1U << SF_PT_PWRX;

	return (types >> packet->type & 1) ||
	       (packet->type == SF_PT_CBR && clock->cbr != (u8)packet->payload);
}

void sf_pt_clock_calibrate(struct sf_pt_clock *clock, const struct sf_pt_config *config,
			   const u8 *ahead, size_t len)
{
	struct sf_pt_clock later = *clock;
	u64 cycles = 0, tsc = 0;
	u32 item_size = 0;
	double scale;

	for (size_t at = 0; !tsc;) {
		struct sf_pt_packet packet = sf_pt_parse(ahead + at, item_size);

		at += packet.size;
		if (at > len || upsets_cycles(clock, &packet))
			return;
		item_size = sf_pt_item_size(&packet, item_size);
		if (packet.type == SF_PT_CYC) {
			cycles += packet.payload;
		} else if (packet.type == SF_PT_MTC) {
			u64 time = take_mtc(&later, config, packet.payload);

			tsc = later.after_cyc ? time : 0;
		}
		if (packet.type != SF_PT_PAD)
			later.after_cyc = packet.type == SF_PT_CYC;
	}
	if (!cycles || tsc < clock->now)
		return;
	scale = (double)(tsc - clock->now) / (double)cycles;
	if (!clock->cbr || scale <= MAX_SLOWDOWN * nominal_scale(clock, config))
		clock->measured_scale = scale;
}
