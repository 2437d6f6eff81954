// SPDX-License-Identifier: LGPL-2.1
#include "output/script/stamp.h"

#include "output/script/columns.h"
#include "output/script/fields.h"
#include "print/print.h"

#define SHOWN (SF_HAS_COMM | SF_HAS_TID | SF_HAS_CPU | SF_HAS_TIME)

static void put_id(struct sf_out *out, const struct sf_stamp_key *key, u32 id)
{
	if (!(key->has & SF_HAS_TID) || id == (u32)-1)
		sf_out_str(out, "     -1");
	else
		sf_column_decimal(out, id, 7, ' ');
}

static void put_comm(struct sf_out *out, const struct sf_stamp_key *key)
{
	size_t width = key->style.comm_width, len = strnlen(key->comm, SF_COMM_LEN);
	char number[16];

	if (key->has & SF_HAS_COMM) {
		sf_column_fill(out, 0, width - sf_min(len, width), ' ');
		sf_print_comm(out, key->comm);
	} else {
		snprintf(number, sizeof(number), ":%d", key->has & SF_HAS_TID ? (int)key->tid : -1);
		sf_out_printf(out, "%*s", (int)width, number);
	}
	sf_out_char(out, ' ');
}

static void put_ids(struct sf_out *out, const struct sf_stamp_key *key)
{
	u32 fields = key->style.fields;

	put_id(out, key, fields & SF_F_PID ? key->pid : key->tid);
	if (fields & SF_F_PID && fields & SF_F_TID) {
		size_t start = out->len + 1;

		sf_out_char(out, '/');
		sf_out_s64(out, key->has & SF_HAS_TID ? (s32)key->tid : -1);
		sf_column_fill(out, 0, 7 - sf_min(out->len - start, 7), ' ');
	}
	sf_out_char(out, ' ');
}

static void make_text(struct sf_out *out, const struct sf_stamp_key *key)
{
	u32 fields = key->style.fields;

	out->fd = SF_OUT_MEMORY;
	out->len = 0;
	sf_out_reserve(out, 1);
	if (fields & SF_F_COMM)
		put_comm(out, key);
	if (fields & (SF_F_PID | SF_F_TID))
		put_ids(out, key);
	if (fields & SF_F_CPU && key->has & SF_HAS_CPU) {
		sf_out_char(out, '[');
		sf_column_decimal(out, key->cpu, 3, '0');
		sf_out_str(out, "] ");
	} else if (key->style.asked & SF_F_CPU) {
		sf_out_str(out, "[-01] ");
	}
	if (fields & SF_F_MISC)
		sf_out_printf(out, "%-6c", key->has & SF_HAS_MODE ? "UKH"[key->mode] : '-');
	if (fields & SF_F_TIME && key->has & SF_HAS_TIME) {
		sf_column_decimal(out, key->seconds, key->style.decimals ? 5 : 12, ' ');
		sf_out_str(out, key->style.decimals ? "." : "");
	} else if (key->style.asked & SF_F_TIME) {
		sf_out_str(out, "           -: ");
	}
}

static void put_thousandths(char *to, u32 value)
{
	to[0] = (char)('0' + value / 100);
	to[1] = (char)('0' + value / 10 % 10);
	to[2] = (char)('0' + value % 10);
}

void sf_stamps_put(struct sf_stamps *stamps, struct sf_out *out, struct sf_stamp_style style,
		   const struct sf_values *v)
{
	struct sf_stamp_key key = {
		.style = style,
		.seconds = style.decimals ? v->time / NSEC_PER_SEC : v->time,
		.has = v->has & (SHOWN | (style.fields & SF_F_MISC ? SF_HAS_MODE : 0)),
		.pid = v->pid,
		.tid = v->tid,
		.cpu = v->cpu,
		.mode = style.fields & SF_F_MISC ? v->mode : 0,
	};
	struct sf_stamp *stamp = &stamps->by_cpu[v->cpu % ARRAY_SIZE(stamps->by_cpu)];
	u32 nanoseconds = v->time % NSEC_PER_SEC;
	char *to;

	memcpy(key.comm, v->comm, SF_COMM_LEN);
	if (sf_unlikely(!stamp->text.data || memcmp(&stamp->key, &key, sizeof(key)) != 0)) {
		stamp->key = key;
		make_text(&stamp->text, &key);
	}
	sf_out_bytes(out, stamp->text.data, stamp->text.len);
	if (!(style.fields & SF_F_TIME && v->has & SF_HAS_TIME))
		return;
	to = sf_out_reserve(out, 11);
	put_thousandths(to, nanoseconds / 1000000);
	put_thousandths(to + 3, nanoseconds / 1000 % 1000);
	put_thousandths(to + 6, nanoseconds % 1000);
	to[style.decimals] = ':';
	to[style.decimals + 1] = ' ';
	out->len += style.decimals + 2;
}

void sf_stamps_release(struct sf_stamps *stamps)
{
	for (size_t i = 0; i < ARRAY_SIZE(stamps->by_cpu); i++)
		sf_out_release(&stamps->by_cpu[i].text);
}
