// SPDX-License-Identifier: LGPL-2.1
#include "pt/dump.h"

#include "pt-names.h"
#include "pt/input.h"
#include "pt/packet.h"

/* perf shows the PADs after a short packet as part of it, up to this size. */
#define PADDED_SIZE 8

static const char *const names[] = {
	[SF_PT_BAD] = "Bad packet!",   [SF_PT_PAD] = "PAD",
	[SF_PT_TSC] = "TSC",	       [SF_PT_TMA] = "TMA",
	[SF_PT_MTC] = "MTC",	       [SF_PT_CYC] = "CYC",
	[SF_PT_CBR] = "CBR",	       [SF_PT_MNT] = "MNT",
	[SF_PT_FUP] = "FUP",	       [SF_PT_EXSTOP] = "EXSTOP",
	[SF_PT_PWRE] = "PWRE",	       [SF_PT_PWRX] = "PWRX",
	[SF_PT_BIP] = "BIP",	       [SF_PT_BBP] = "BBP",
	[SF_PT_BEP] = "BEP",	       [SF_PT_TNT] = "TNT",
	[SF_PT_TIP] = "TIP",	       [SF_PT_PGE] = "TIP.PGE",
	[SF_PT_PGD] = "TIP.PGD",       [SF_PT_MODE_EXEC] = "MODE.Exec",
	[SF_PT_MODE_TSX] = "MODE.TSX", [SF_PT_PIP] = "PIP",
	[SF_PT_VMCS] = "VMCS",	       [SF_PT_PSB] = "PSB",
	[SF_PT_PSBEND] = "PSBEND",     [SF_PT_OVF] = "OVF",
	[SF_PT_STOP] = "TraceSTOP",    [SF_PT_PTWRITE] = "PTWRITE",
	[SF_PT_MWAIT] = "MWAIT",       [SF_PT_CFE] = "CFE",
	[SF_PT_EVD] = "EVD",
};

static u64 power_field(enum sf_power_type type, int field, u64 payload)
{
	return sf_power_value(&sf_power_layout(type)->fields[field], payload);
}

static void describe_power(struct sf_out *out, enum sf_pt_type type, u64 value)
{
	if (type == SF_PT_MWAIT)
		sf_out_printf(out, " 0x%llx Hints 0x%llx Extensions 0x%llx", value,
			      power_field(SF_POWER_MWAIT, 0, value),
			      power_field(SF_POWER_MWAIT, 1, value));
	else if (type == SF_PT_PWRE)
		sf_out_printf(out, " 0x%llx HW:%llu CState:%llu Sub-CState:%llu", value,
			      power_field(SF_POWER_PWRE, 0, value),
			      power_field(SF_POWER_PWRE, 1, value),
			      power_field(SF_POWER_PWRE, 2, value));
	else
		sf_out_printf(
			out, " 0x%llx Last CState:%llu Deepest CState:%llu Wake Reason 0x%llx",
			value, power_field(SF_POWER_PWRX, 1, value),
			power_field(SF_POWER_PWRX, 0, value), power_field(SF_POWER_PWRX, 2, value));
}

static void describe_tnt(struct sf_out *out, const struct sf_pt_packet *packet)
{
	sf_out_char(out, ' ');
	for (u32 i = packet->detail; i--;)
		sf_out_char(out, packet->payload >> i & 1 ? 'T' : 'N');
	sf_out_printf(out, " (%u)", packet->detail);
}

static void describe(struct sf_out *out, const struct sf_pt_packet *packet)
{
	u64 value = packet->payload;

	sf_out_str(out, names[packet->type]);
	switch (packet->type) {
	case SF_PT_BAD:
	case SF_PT_PAD:
	case SF_PT_PSB:
	case SF_PT_PSBEND:
	case SF_PT_OVF:
	case SF_PT_STOP:
		return;
	case SF_PT_TNT:
		return describe_tnt(out, packet);
	case SF_PT_FUP:
	case SF_PT_TIP:
	case SF_PT_PGE:
	case SF_PT_PGD:
		return packet->detail ? sf_out_printf(out, " 0x%llx", value) :
					sf_out_str(out, " no ip");
	case SF_PT_TMA:
		return sf_out_printf(out, " CTC 0x%llx FC 0x%x", value, packet->detail);
	case SF_PT_MODE_EXEC:
		return sf_out_printf(out, " IF:%d %u", !!(value & SF_PT_EXEC_IF),
				     sf_pt_exec_bits(packet));
	case SF_PT_MODE_TSX:
		return sf_out_printf(out, " TXAbort:%d InTX:%d", !!(value & SF_PT_TSX_ABORT),
				     !!(value & SF_PT_TSX_IN));
	case SF_PT_PIP:
		return sf_out_printf(out, " 0x%llx (NR=%llu)", value >> 1, value & SF_PT_PIP_GUEST);
	case SF_PT_PTWRITE:
		return sf_out_printf(out, " 0x%llx IP:%d", value, packet->ip);
	case SF_PT_BEP:
	case SF_PT_EXSTOP:
		return sf_out_printf(out, " IP:%d", packet->ip);
	case SF_PT_MWAIT:
	case SF_PT_PWRE:
	case SF_PT_PWRX:
		return describe_power(out, packet->type, value);
	case SF_PT_BBP:
		return sf_out_printf(out, " SZ %u-byte Type 0x%llx", packet->detail, value);
	case SF_PT_BIP:
		return sf_out_printf(out, " ID 0x%02x Value 0x%llx", packet->detail, value);
	case SF_PT_CFE:
		return sf_out_printf(out, " IP:%d Type 0x%02x Vector 0x%llx", packet->ip,
				     packet->detail, value);
	case SF_PT_EVD:
		return sf_out_printf(out, " Type 0x%02x Payload 0x%llx", packet->detail, value);
	default:
		return sf_out_printf(out, " 0x%llx", value);
	}
}

/* Prints the packet that starts the @len bytes at @at, and returns its size. */
static size_t dump_packet(struct sf_out *out, const u8 *at, size_t len, u64 offset, u32 *item_size)
{
	struct sf_pt_packet packet = sf_pt_parse(at, *item_size);
	char bytes[3 * SF_PT_PSB_SIZE + 1];

	if (packet.type == SF_PT_BAD || packet.size > len)
		packet = (struct sf_pt_packet){ SF_PT_BAD, 1 };
	else
		while (packet.size < sf_min(len, PADDED_SIZE) && !at[packet.size])
			packet.size++;
	*item_size = sf_pt_item_size(&packet, *item_size);
	memset(bytes, ' ', sizeof(bytes));
	for (size_t i = 0; i < packet.size; i++) {
		bytes[3 * i + 1] = "0123456789abcdef"[at[i] >> 4];
		bytes[3 * i + 2] = "0123456789abcdef"[at[i] & 15];
	}
	sf_out_printf(out, ".  %08llx: ", offset);
	sf_out_bytes(out, bytes, sizeof(bytes));
	describe(out, &packet);
	sf_out_char(out, '\n');
	return packet.size;
}

int sf_pt_dump_buffer(void *context, const struct sf_pt_buffer *buffer, struct sf_error *err)
{
	struct sf_pt_input input = { 0 };
	struct sf_out *out = context;
	u32 item_size = 0;
	u64 offset = 0;
	int ret = 0;

	sf_out_printf(
		out,
		"PERF_RECORD_AUXTRACE size: %#llx  offset: %#llx  ref: %#llx  idx: %u  tid: %d  cpu: %d\n",
		buffer->size, buffer->stream_offset, buffer->reference, buffer->stream,
		(int)buffer->tid, (int)buffer->cpu);
	sf_out_printf(out, ". ... Intel Processor Trace data: size %llu bytes\n", buffer->size);
	sf_pt_input_add(&input, buffer);
	while (offset < buffer->size && ret >= 0 && !out->error) {
		size_t left = sf_pt_input_left(&input);

		if (left < sf_min(buffer->size - offset, SF_PT_PSB_SIZE)) {
			ret = sf_pt_input_fill(&input, false, err);
		} else {
			size_t size = dump_packet(out, input.pos, left, offset, &item_size);

			input.pos += size;
			offset += size;
		}
	}
	sf_pt_input_release(&input);
	return sf_min(ret, 0);
}
