/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/* What a CPU or a kernel gets wrong in an event's samples, or leaves out of them. */
#ifndef SF_QUIRKS_H
#define SF_QUIRKS_H

enum sf_quirk {
	/* These three are of the CPU's IBS, and their numbers are in users' files. */
	SF_QUIRK_EARLY_ZEN3 = 1 << 0, /* errata 1238, 1293 and 1347 */
	SF_QUIRK_NO_HIT_STATE = 1 << 1,
	SF_QUIRK_FETCH_NEEDS_PHYS = 1 << 2,
	SF_QUIRK_NO_WEIGHT3 = 1 << 3,	  /* the driver leaves it uninitialised */
	SF_QUIRK_ONLY_REGISTERS = 1 << 4, /* the access may have to be derived from those of IBS */
};

#endif
