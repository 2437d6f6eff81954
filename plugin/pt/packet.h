/* SPDX-License-Identifier: LGPL-2.1 */
/* Intel PT's packets. The parser is inline: it runs for every few bytes of a trace. */
#ifndef SF_PT_PACKET_H
#define SF_PT_PACKET_H

#include <endian.h>

#include "base/util.h"

#define SF_PT_PSB_BYTES "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"
#define SF_PT_PSB_SIZE	16
/* The parser checks no bounds: this many zeros must follow the data. */
#define SF_PT_SLACK 16

enum sf_pt_type {
	SF_PT_BAD,
	/* These may come anywhere, also inside a block of PEBS items. */
	SF_PT_PAD,
	SF_PT_TSC,
	SF_PT_TMA,
	SF_PT_MTC,
	SF_PT_CYC,
	SF_PT_CBR,
	SF_PT_MNT,
	SF_PT_FUP,
	SF_PT_EXSTOP,
	SF_PT_PWRE,
	SF_PT_PWRX,
	SF_PT_BIP,
	/* These end a block. */
	SF_PT_BBP,
	SF_PT_BEP,
	SF_PT_TNT,
	SF_PT_TIP,
	SF_PT_PGE,
	SF_PT_PGD,
	SF_PT_MODE_EXEC,
	SF_PT_MODE_TSX,
	SF_PT_PIP,
	SF_PT_VMCS,
	SF_PT_PSB,
	SF_PT_PSBEND,
	SF_PT_OVF,
	SF_PT_STOP,
	SF_PT_PTWRITE,
	SF_PT_MWAIT,
	SF_PT_CFE,
	SF_PT_EVD,
};

#define SF_PT_EXEC_IF	4 /* in MODE.Exec's payload */
#define SF_PT_TSX_IN	1 /* in MODE.TSX's */
#define SF_PT_TSX_ABORT 2
#define SF_PT_PIP_GUEST 1

struct sf_pt_packet {
	enum sf_pt_type type;
	u32 size; /* more than the data has left: the packet is incomplete, whatever its type */
	/*
	 * TNT: how many outcomes, the oldest in the highest bit. TIP and FUP: the compression, 0
	 * for no address. TMA: the fast counter. BBP: its items' size. BIP: the id. CFE, EVD: the
	 * type.
	 */
	u32 detail;
	bool ip; /* the IP bit: a FUP of its own follows */
	u64 payload;
};

/* What the second byte of a packet that starts with 02 tells. */
struct sf_pt_extended {
	u8 type;
	u8 size;
	u8 payload_at;
	u8 payload_size;
};

extern const struct sf_pt_extended sf_pt_extended[256];

static inline u64 sf_pt_load(const u8 *at, unsigned int size)
{
	u64 value;

	memcpy(&value, at, sizeof(value));
	return size < 8 ? le64toh(value) & ((1ULL << 8 * size) - 1) : le64toh(value);
}

static inline struct sf_pt_packet sf_pt_parse_tnt(u64 bits, u32 size)
{
	u32 count = 63 - __builtin_clzll(bits | 1);

	return (struct sf_pt_packet){ SF_PT_TNT, size, count, false, bits & ((1ULL << count) - 1) };
}

static inline struct sf_pt_packet sf_pt_parse_extended(const u8 *at)
{
	const struct sf_pt_extended *form = &sf_pt_extended[at[1]];
	struct sf_pt_packet packet = { form->type, sf_max(form->size, 2), 0, at[1] >> 7,
				       sf_pt_load(at + form->payload_at, form->payload_size) };

	switch (packet.type) {
	case SF_PT_CFE:
		packet.ip = at[2] >> 7;
		packet.detail = at[2] & 0x1f;
		break;
	case SF_PT_EVD:
		packet.detail = at[2] & 0x3f;
		break;
	case SF_PT_TNT:
		return sf_pt_parse_tnt(packet.payload, packet.size);
	case SF_PT_TMA:
		packet.detail = sf_pt_load(at + 5, 2) & 0x1ff;
		break;
	case SF_PT_BBP:
		packet.detail = at[2] >> 7 ? 4 : 8;
		packet.payload &= 0x1f;
		break;
	case SF_PT_PSB:
		if (memcmp(at, SF_PT_PSB_BYTES, SF_PT_PSB_SIZE) != 0)
			packet.type = SF_PT_BAD;
		break;
	case SF_PT_MNT:
		if (at[2] != 0x88)
			return (struct sf_pt_packet){ SF_PT_BAD, 3 };
		break;
	default:
		break;
	}
	return packet;
}

static inline struct sf_pt_packet sf_pt_parse_cyc(const u8 *at)
{
	struct sf_pt_packet packet = { SF_PT_CYC, 1, 0, false, at[0] >> 3 };

	for (bool more = at[0] & 4; more; more = at[packet.size++] & 1) {
		if (packet.size == 10)
			return (struct sf_pt_packet){ SF_PT_BAD, 10 };
		packet.payload |= (u64)(at[packet.size] >> 1) << (7 * packet.size - 2);
	}
	return packet;
}

static inline struct sf_pt_packet sf_pt_parse_ip(enum sf_pt_type type, const u8 *at)
{
	static const u8 sizes[8] = { 0, 2, 4, 6, 6, 0, 8, 0 };
	u32 form = at[0] >> 5;

	if (form == 5 || form == 7)
		return (struct sf_pt_packet){ SF_PT_BAD, 1 };
	return (struct sf_pt_packet){ type, 1 + sizes[form], form, false,
				      sf_pt_load(at + 1, sizes[form]) };
}

static inline struct sf_pt_packet sf_pt_parse_mode(u8 byte)
{
	enum sf_pt_type type = byte >> 5 ? SF_PT_MODE_TSX : SF_PT_MODE_EXEC;

	if (byte >> 6 || (byte & 3) == 3)
		type = SF_PT_BAD;
	return (struct sf_pt_packet){ type, 2, 0, false, byte & 0x1f };
}

/* The packet at @at. @item_size is 0 at first, and then what sf_pt_item_size() gives. */
static inline __attribute__((always_inline)) struct sf_pt_packet sf_pt_parse(const u8 *at,
									     u32 item_size)
{
	u8 first = at[0];

	if (first == 2)
		return sf_pt_parse_extended(at);
	if (!first)
		return (struct sf_pt_packet){ SF_PT_PAD, 1 };
	if (sf_unlikely(item_size && (first & 7) == 4))
		return (struct sf_pt_packet){ SF_PT_BIP, 1 + item_size, first >> 3, false,
					      sf_pt_load(at + 1, item_size) };
	if (!(first & 1))
		return sf_pt_parse_tnt(first >> 1, 1);
	if (first & 2)
		return sf_pt_parse_cyc(at);
	if (first == 0x59)
		return (struct sf_pt_packet){ SF_PT_MTC, 2, 0, false, at[1] };
	if (first == 0x99)
		return sf_pt_parse_mode(at[1]);
	if (first == 0x19)
		return (struct sf_pt_packet){ SF_PT_TSC, 8, 0, false, sf_pt_load(at + 1, 7) };
	switch (first & 0x1f) {
	case 0x1d:
		return sf_pt_parse_ip(SF_PT_FUP, at);
	case 0x0d:
		return sf_pt_parse_ip(SF_PT_TIP, at);
	case 0x11:
		return sf_pt_parse_ip(SF_PT_PGE, at);
	case 0x01:
		return sf_pt_parse_ip(SF_PT_PGD, at);
	default:
		return (struct sf_pt_packet){ SF_PT_BAD, 1 };
	}
}

/* Inside a block, what would be a TNT is an item. This follows the blocks from packet to packet. */
static inline u32 sf_pt_item_size(const struct sf_pt_packet *packet, u32 before)
{
	if (packet->type < SF_PT_BBP)
		return before;
	return packet->type == SF_PT_BBP ? packet->detail : 0;
}

/* The address in a TIP or FUP that has one, given the address in the one before. */
static inline u64 sf_pt_address(const struct sf_pt_packet *packet, u64 last)
{
	static const u64 kept[8] = { [1] = ~0ULL << 16, [2] = ~0ULL << 32, [4] = ~0ULL << 48 };

	if (packet->detail == 3)
		return packet->payload | (packet->payload >> 47 ? ~0ULL << 48 : 0);
	return packet->payload | (last & kept[packet->detail]);
}

/* 16, 32 or 64, from a MODE.Exec. */
static inline u8 sf_pt_exec_bits(const struct sf_pt_packet *packet)
{
	return packet->payload & 1 ? 64 : packet->payload & 2 ? 32 : 16;
}

#endif
