// SPDX-License-Identifier: LGPL-2.1
#include "perf/quirks.h"

#include <endian.h>

#include "ibs-access.h"
#include "print/ibs.h"

/* PEBS first fills in the third weight in Linux 6.3, and 6.1 had stopped clearing it. */
static bool has_stale_pebs_weight(const char *cpuid, const char *release)
{
	return cpuid && release && strstr(cpuid, "GenuineIntel") &&
	       strverscmp(release, "6.1") >= 0 && strverscmp(release, "6.3") < 0;
}

u8 sf_perf_quirks(const char *cpuid, const char *release, bool ibs_op)
{
	if (ibs_op)
		return sf_ibs_quirks(cpuid) | SF_QUIRK_NO_WEIGHT3 | SF_QUIRK_ONLY_REGISTERS;
	return has_stale_pebs_weight(cpuid, release) ? SF_QUIRK_NO_WEIGHT3 : 0;
}

static u64 word_at(const struct sf_record *record, size_t offset)
{
	u64 word;

	memcpy(&word, (const u8 *)record->raw + offset, sizeof(word));
	return le64toh(word);
}

static void add_address(struct sf_record *record, u64 field, u64 *member, u64 addr)
{
	if (addr && record->event->fields & ~record->v.has & field) {
		*member = addr;
		record->v.has |= field;
	}
}

/* What the driver gave stands. */
static void derive_access(struct sf_record *record)
{
	u64 data3 = word_at(record, SF_IBS_OFFSET(DATA3));
	u32 caps = word_at(record, 0);
	u64 phys_valid = SF_IBS_PHYS_VALID | (caps & SF_IBS_CAP_ZEN4 ? SF_IBS_LIN_VALID : 0);
	struct sf_values *v = &record->v;

	if (!(v->data_src & (SF_SRC_LOAD | SF_SRC_STORE)) &&
	    (data3 & SF_IBS_ACCESS || !v->data_src))
		v->data_src = sf_ibs_data_src(caps, record->event->quirks,
					      word_at(record, SF_IBS_OFFSET(DATA2)), data3);
	if (!v->weight)
		sf_ibs_set_weights(v, word_at(record, SF_IBS_OFFSET(DATA)), data3);
	v->has |= record->event->fields & (SF_HAS_DATA_SRC | SF_HAS_WEIGHT | SF_HAS_WEIGHTS);
	add_address(
		record, SF_HAS_ADDR, &v->addr,
		sf_ibs_address(data3, SF_IBS_LIN_VALID, word_at(record, SF_IBS_OFFSET(LIN_ADDR))));
	add_address(record, SF_HAS_PHYS_ADDR, &v->phys_addr,
		    sf_ibs_address(data3, phys_valid, word_at(record, SF_IBS_OFFSET(PHYS_ADDR))));
}

void sf_perf_mend(struct sf_record *record)
{
	const struct sf_event *event = record->event;

	if (event->quirks & SF_QUIRK_NO_WEIGHT3)
		record->v.weight3 = 0;
	if (!(event->quirks & SF_QUIRK_ONLY_REGISTERS) || !record->raw)
		return;
	if (record->raw_size >= SF_IBS_OFFSET(BRANCH_TARGET))
		derive_access(record);
	/* They may have been sampled for that alone. */
	if (!(event->fields & SF_HAS_RAW)) {
		record->v.has &= ~SF_HAS_RAW;
		record->raw = NULL;
		record->raw_size = 0;
	}
}
