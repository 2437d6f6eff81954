// SPDX-License-Identifier: LGPL-2.1
/* Random sequences of events are encoded, cut up, and must come back. */
#include <sys/mman.h>

#include "base/file.h"
#include "pt/config.h"
#include "pt/pt.h"
#include "symbols/machine.h"
#include "unit.h"

#define SEEDS	      200
#define CUT_SEEDS     6 /* these are decoded once for each of their bytes */
#define TID	      77
#define CRYSTAL_TICKS 50 /* of the TSC, in one of the crystal */
#define MTC_SHIFT     2
#define MTC_TICKS     (CRYSTAL_TICKS << MTC_SHIFT)

enum opcode {
	TIP = 0x0d,
	PGE = 0x11,
	PGD = 0x01,
	FUP = 0x1d
};

struct event {
	enum sf_kind kind;
	u64 time;
	u64 ip;
	u64 value; /* type and vector; flag and cause; payload; or reason */
	u64 evds;  /* a hash */
	size_t psb;
	size_t end; /* the offsets of the PSB before it, and of the end of its last packet */
};

struct events {
	SF_VEC(struct event) list;
};

struct encoder {
	u64 random;
	SF_VEC(u8) bytes;
	struct events truth;
	u64 now;
	u64 last_ip;
	size_t psb;
	bool iflag;
};

static u64 draw(struct encoder *enc)
{
	enc->random = sf_hash_mix(enc->random, 1) + 0x632be59bd9b4e019ULL;
	return enc->random;
}

static u32 below(struct encoder *enc, u32 limit)
{
	return draw(enc) % limit;
}

static void put(struct encoder *enc, u64 value, int size)
{
	for (int i = 0; i < size; i++)
		*sf_vec_add(&enc->bytes) = value >> 8 * i;
}

static void put_tsc(struct encoder *enc)
{
	enc->now += below(enc, 1000);
	put(enc, enc->now << 8 | 0x19, 8);
	put(enc, 0x7302, 2);
	put(enc, enc->now / CRYSTAL_TICKS & 0xffff, 3);
	put(enc, enc->now % CRYSTAL_TICKS, 2);
}

/* Padding and time may come between any two packets. */
static void put_noise(struct encoder *enc)
{
	while (below(enc, 3) == 0) {
		u32 choice = below(enc, 8);

		if (choice == 0) {
			put_tsc(enc);
		} else if (choice < 3) {
			put(enc, 0, 1);
		} else {
			enc->now = (enc->now / MTC_TICKS + 1 + below(enc, 256)) * MTC_TICKS;
			put(enc, enc->now / MTC_TICKS << 8 | 0x59, 2);
		}
	}
}

static u64 put_ip(struct encoder *enc, enum opcode opcode)
{
	static const struct {
		u8 form;
		u8 size;
	} forms[] = { { 1, 2 }, { 2, 4 }, { 3, 6 }, { 4, 6 }, { 6, 8 } };
	u32 choice = below(enc, ARRAY_SIZE(forms));
	u64 mask = ~0ULL >> (64 - 8 * forms[choice].size), low = (draw(enc) | 1) & mask;
	u64 high = forms[choice].form != 3 ? enc->last_ip : low >> 47 ? ~0ULL : 0;

	put_noise(enc);
	put(enc, forms[choice].form << 5 | opcode, 1);
	put(enc, low, forms[choice].size);
	enc->last_ip = (high & ~mask) | low;
	return enc->last_ip;
}

static bool put_mode(struct encoder *enc, bool iflag)
{
	bool changes = iflag != enc->iflag;

	put_noise(enc);
	put(enc, (iflag << 2 | 1) << 8 | 0x99, 2);
	enc->iflag = iflag;
	return changes;
}

static void put_psb(struct encoder *enc)
{
	enc->psb = enc->bytes.count;
	enc->last_ip = 0;
	put(enc, 0x8202820282028202ULL, 8);
	put(enc, 0x8202820282028202ULL, 8);
	put_tsc(enc);
	put_mode(enc, enc->iflag);
	put_ip(enc, FUP);
	put(enc, 0x2302, 2);
}

static struct event put_cfe(struct encoder *enc, bool ip)
{
	struct event event = { .kind = SF_KIND_EVT,
			       .value = below(enc, 32) << 8 | below(enc, 256) };

	for (u32 left = below(enc, 40) ? below(enc, 3) : SF_MAX_EVDS; left; left--) {
		u64 type = below(enc, 64), payload = draw(enc);

		put_noise(enc);
		put(enc, type << 16 | 0x5302, 3);
		put(enc, payload, 8);
		event.evds = sf_hash_mix(sf_hash_mix(event.evds, type), payload);
	}
	put_noise(enc);
	put(enc, (event.value & 0xff) << 24 | (ip << 7 | event.value >> 8) << 16 | 0x1302, 4);
	return event;
}

static void expect(struct encoder *enc, struct event event, u64 ip)
{
	event.ip = ip;
	event.time = enc->now;
	event.psb = enc->psb;
	event.end = enc->bytes.count;
	*sf_vec_add(&enc->truth.list) = event;
}

static void expect_iflag(struct encoder *enc, bool changes, bool via_branch, u64 ip)
{
	if (changes)
		expect(enc, (struct event){ SF_KIND_IFLAG, .value = via_branch << 1 | enc->iflag },
		       ip);
}

static void play_instruction(struct encoder *enc)
{
	bool changes = put_mode(enc, below(enc, 2));

	expect_iflag(enc, changes, false, put_ip(enc, FUP));
}

static void play_interrupt(struct encoder *enc)
{
	struct event event = put_cfe(enc, false);
	u64 ip = put_ip(enc, FUP);
	bool changes = below(enc, 2) && put_mode(enc, below(enc, 2));

	put_ip(enc, TIP);
	expect(enc, event, ip);
	expect_iflag(enc, changes, true, ip);
}

static void play_return(struct encoder *enc)
{
	struct event event = put_cfe(enc, true);
	bool changes;

	expect(enc, event, put_ip(enc, FUP));
	changes = below(enc, 2) && put_mode(enc, below(enc, 2));
	expect_iflag(enc, changes, false, put_ip(enc, TIP));
}

static void play_event_without_fup(struct encoder *enc)
{
	struct event event = put_cfe(enc, false);

	put_ip(enc, TIP);
	expect(enc, event, 0);
}

static void play_untraced(struct encoder *enc)
{
	struct event event = put_cfe(enc, false);
	u64 ip = put_ip(enc, FUP);
	bool changes;

	put(enc, PGD, 1);
	expect(enc, event, ip);
	for (u32 left = below(enc, 3); left; left--) {
		bool has_ip = below(enc, 2);

		event = put_cfe(enc, has_ip);
		expect(enc, event, has_ip ? put_ip(enc, FUP) : 0);
	}
	changes = put_mode(enc, below(enc, 2));
	put_ip(enc, PGE);
	expect_iflag(enc, changes, true, 0);
}

static void play_overflow(struct encoder *enc)
{
	if (below(enc, 2))
		put_cfe(enc, below(enc, 2));
	put(enc, 0xf302, 2);
	expect(enc, (struct event){ SF_KIND_GAP, .value = SF_GAP_OVERFLOW }, 0);
	if (below(enc, 2))
		put_mode(enc, below(enc, 2));
	put_ip(enc, FUP);
}

static void play_ptwrite(struct encoder *enc)
{
	u32 has_ip = below(enc, 2), wide = below(enc, 2);
	struct event event = { SF_KIND_PTWRITE, .value = draw(enc) >> (wide ? 0 : 32) };

	put(enc, (has_ip << 7 | wide << 5 | 0x12) << 8 | 2, 2);
	put(enc, event.value, wide ? 8 : 4);
	expect(enc, event, has_ip ? put_ip(enc, FUP) : 0);
}

static struct encoder encode(u64 seed, int plays)
{
	static void (*const deck[])(struct encoder *) = {
		play_instruction, play_interrupt, play_return,	play_event_without_fup,
		play_untraced,	  play_overflow,  play_ptwrite, put_psb,
	};
	struct encoder enc = { .random = seed, .now = 1ULL << 40 };

	put_psb(&enc);
	while (plays--)
		deck[below(&enc, ARRAY_SIZE(deck))](&enc);
	return enc;
}

static void release(struct encoder *enc)
{
	free(enc->bytes.at);
	free(enc->truth.list.at);
}

struct decoder {
	struct sf_sink sink;
	struct events got;
	size_t errors;
};

static int collect(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct decoder *dec = container_of(sink, struct decoder, sink);
	struct event event = { record->kind, record->v.time, record->v.ip };

	assert_int_equal(record->v.tid, TID);
	assert_int_equal(sf_record_has(record, SF_HAS_IP), event.ip != 0);
	if (record->kind == SF_KIND_GAP && record->gap.reason != SF_GAP_OVERFLOW) {
		dec->errors++;
		return 0;
	}
	if (record->kind == SF_KIND_EVT) {
		event.value = record->v.evt_type << 8 | record->v.vector;
		for (u32 i = 0; i < record->evt.nr_evds; i++)
			event.evds = sf_hash_mix(sf_hash_mix(event.evds, record->evt.evds[i].type),
						 record->evt.evds[i].payload);
	} else if (record->kind == SF_KIND_IFLAG) {
		event.value = record->iflag.via_branch << 1 | record->v.iflag;
	} else {
		event.value =
			record->kind == SF_KIND_GAP ? record->gap.reason : record->ptwrite.payload;
	}
	*sf_vec_add(&dec->got.list) = event;
	return 0;
}

static struct sf_pt *open_decoder(struct sf_source *source)
{
	struct perf_event_attr attr = { .config = SF_PT_CTL_TSC | SF_PT_CTL_MTC | MTC_SHIFT << 14 |
						  SF_PT_CTL_EVENT | SF_PT_CTL_NOTNT };
	struct {
		u32 type[2];
		u64 words[SF_PT_INFO_WORDS];
	} info = { { SF_AUXTRACE_INTEL_PT },
		   { [SF_PT_INFO_TIME_MULT] = 1,
		     [SF_PT_INFO_HAS_TIME_ZERO] = 1,
		     [SF_PT_INFO_CTC_NUMERATOR] = 2 * CRYSTAL_TICKS,
		     [SF_PT_INFO_CTC_DENOMINATOR] = 2 } };
	struct sf_cursor cur = sf_cursor_over(&info, sizeof(info), 0, false);
	struct sf_error err;
	struct sf_pt *pt;

	source->machine = sf_machine_new(&source->session, &(struct sf_machine_options){ 0 });
	assert_int_equal(sf_pt_new(source, &attr, &cur, "Iwe", &pt, &err), 0);
	return pt;
}

/* Decodes the pieces between the @count @cuts, and runs the decoder dry after each. */
static struct decoder decode(const struct encoder *enc, const size_t *cuts, size_t count)
{
	struct decoder dec = { .sink.record = collect };
	sf_cleanup(close) int fd = memfd_create("trace", 0);
	struct sf_source source = { 0 };
	struct sf_pt *pt = open_decoder(&source);
	struct sf_error err;

	assert_int_equal(sf_write_all(fd, enc->bytes.at, enc->bytes.count), 0);
	for (size_t i = 1; i < count; i++) {
		sf_pt_add_buffer(pt, &(struct sf_pt_buffer){ fd, cuts[i - 1], cuts[i] - cuts[i - 1],
							     cuts[i - 1], enc->now, 0, TID, -1 });
		assert_int_equal(sf_pt_run(pt, ~1ULL, &dec.sink, &err), 0);
	}
	assert_int_equal(sf_pt_run(pt, ~0ULL, &dec.sink, &err), 0);
	sf_pt_free(pt);
	sf_machine_free(source.machine);
	sf_session_release(&source.session);
	return dec;
}

/* The events that lie wholly inside the pieces must come back, and no others. */
static void check(const struct encoder *enc, const size_t *cuts, size_t count)
{
	struct decoder dec = decode(enc, cuts, count);
	size_t seen = 0;

	sf_vec_for_each(want, &enc->truth.list) {
		const struct event *got;

		if (want->psb < cuts[0] || want->end > cuts[count - 1])
			continue;
		assert_true(seen < dec.got.list.count);
		got = &dec.got.list.at[seen++];
		assert_int_equal(got->kind, want->kind);
		assert_int_equal(got->time, want->time);
		assert_int_equal(got->ip, want->ip);
		assert_int_equal(got->value, want->value);
		assert_int_equal(got->evds, want->evds);
	}
	assert_int_equal(dec.got.list.count, seen);
	assert_in_range(dec.errors, 0, cuts[count - 1] < enc->bytes.count);
	free(dec.got.list.at);
}

static void whole_streams_come_back(void **state)
{
	for (u64 seed = 1; seed <= SEEDS; seed++) {
		struct encoder enc = encode(seed, seed % 10 ? 200 : 5000);

		assert_true(enc.truth.list.count > 100);
		check(&enc, (size_t[]){ 0, enc.bytes.count }, 2);
		release(&enc);
	}
}

enum cut {
	SPLIT,
	END,
	START
};

static void check_every_cut(enum cut cut)
{
	for (u64 seed = 1; seed <= CUT_SEEDS; seed++) {
		struct encoder enc = encode(seed, 50);

		for (size_t at = 0; at <= enc.bytes.count; at++) {
			size_t cuts[] = { 0, at, enc.bytes.count };

			check(&enc, cuts + (cut == START), cut == SPLIT ? 3 : 2);
		}
		release(&enc);
	}
}

static void a_stream_split_at_any_byte_loses_nothing(void **state)
{
	check_every_cut(SPLIT);
}

static void a_stream_that_ends_at_any_byte_keeps_its_whole_events(void **state)
{
	check_every_cut(END);
}

static void a_stream_that_starts_at_any_byte_resumes_at_a_psb(void **state)
{
	check_every_cut(START);
}

static void a_stream_in_single_bytes_loses_nothing(void **state)
{
	struct encoder enc = encode(1, 300);
	size_t *cuts = sf_alloc(enc.bytes.count + 1, sizeof(*cuts));

	for (size_t at = 0; at <= enc.bytes.count; at++)
		cuts[at] = at;
	check(&enc, cuts, enc.bytes.count + 1);
	free(cuts);
	release(&enc);
}

UNIT_MAIN(cmocka_unit_test(whole_streams_come_back),
	  cmocka_unit_test(a_stream_split_at_any_byte_loses_nothing),
	  cmocka_unit_test(a_stream_that_ends_at_any_byte_keeps_its_whole_events),
	  cmocka_unit_test(a_stream_that_starts_at_any_byte_resumes_at_a_psb),
	  cmocka_unit_test(a_stream_in_single_bytes_loses_nothing))
