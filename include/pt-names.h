/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * The words for Intel PT's numbers, shared by everything that prints or parses them.
 * The formatter plugin includes this, so it needs libc alone.
 */
#ifndef SF_PT_NAMES_H
#define SF_PT_NAMES_H

#include <stdbool.h>
#include <stddef.h>

/* The types of a Control Flow Event packet. */
enum sf_cfe_type {
	SF_CFE_INTR = 1,
	SF_CFE_IRET = 2,
	SF_CFE_SMI = 3,
	SF_CFE_RSM = 4,
	SF_CFE_SIPI = 5,
	SF_CFE_INIT = 6,
	SF_CFE_VMENTRY = 7,
	SF_CFE_VMEXIT = 8,
	SF_CFE_VMEXIT_INTR = 9,
	SF_CFE_SHUTDOWN = 10,
	SF_CFE_UINTR = 12,
	SF_CFE_UIRET = 13,
	SF_CFE_SWINTR = 14,
	SF_CFE_SYSCALL = 15,
	SF_CFE_TYPES = 32,
};

/* Never NULL. A type that perf has no name for is its number, as perf prints it. */
static inline const char *sf_cfe_name(unsigned int type)
{
	static const char names[SF_CFE_TYPES][12] = {
		"0",	  "INTR",	 "IRET",     "SMI", "RSM",   "SIPI",  "INIT", "VMENTRY",
		"VMEXIT", "VMEXIT_INTR", "SHUTDOWN", "11",  "UINTR", "UIRET", "14",   "15",
		"16",	  "17",		 "18",	     "19",  "20",    "21",    "22",   "23",
		"24",	  "25",		 "26",	     "27",  "28",    "29",    "30",   "31",
	};

	return names[type % SF_CFE_TYPES];
}

/* The others carry a zero in its place, which perf prints. */
static inline bool sf_cfe_has_vector(unsigned int type)
{
	return type == SF_CFE_INTR || type == SF_CFE_SIPI || type == SF_CFE_VMEXIT_INTR ||
	       type == SF_CFE_UINTR || type == SF_CFE_SWINTR;
}

/* The architecture's name for an entry of the interrupt table, such as "#PF", or NULL. */
static inline const char *sf_vector_name(unsigned int vector)
{
	static const char names[32][4] = {
		[0] = "#DE",  [1] = "#DB",  [2] = "NMI",  [3] = "#BP",	[4] = "#OF",
		[5] = "#BR",  [6] = "#UD",  [7] = "#NM",  [8] = "#DF",	[10] = "#TS",
		[11] = "#NP", [12] = "#SS", [13] = "#GP", [14] = "#PF", [16] = "#MF",
		[17] = "#AC", [18] = "#MC", [19] = "#XM", [20] = "#VE", [21] = "#CP",
	};

	return vector < 32 && names[vector][0] ? names[vector] : NULL;
}

/* The name of an event's vector, or NULL: those of SIPI and UINTR index no interrupt table. */
static inline const char *sf_cfe_vector_name(unsigned int type, unsigned int vector)
{
	if (type == SF_CFE_INTR || type == SF_CFE_VMEXIT_INTR || type == SF_CFE_SWINTR)
		return sf_vector_name(vector);
	return NULL;
}

#define SF_EVD_TYPES	 64
#define SF_EVD_NAME_SIZE 8

/* The name of an Event Data type. It may be in @buf. */
static inline const char *sf_evd_name(unsigned int type, char buf[SF_EVD_NAME_SIZE])
{
	static const char names[][5] = { "PFA", "VMXQ", "VMXR" };

	type %= SF_EVD_TYPES;
	if (type < sizeof(names) / sizeof(names[0]))
		return names[type];
	buf[0] = 'E';
	buf[1] = 'V';
	buf[2] = 'D';
	buf[3] = '_';
	buf[4] = (char)('0' + (type < 10 ? type : type / 10));
	buf[5] = (char)(type < 10 ? 0 : '0' + type % 10);
	buf[6] = 0;
	return buf;
}

/* Room for either form of a record's flags. */
#define SF_FLAGS_TEXT_SIZE 32

/* Writes enum sf_flag bits as perf's letters ("bcyit"), and returns their length. */
static inline int sf_flags_letters(unsigned int flags, char buf[SF_FLAGS_TEXT_SIZE])
{
	int len = 0;

	for (flags &= 0x7fff; flags; flags &= flags - 1)
		buf[len++] = "bcrosyiABExghDt"[__builtin_ctz(flags)];
	buf[len] = 0;
	return len;
}

/* perf's word for exactly these flags, or NULL. */
static inline const char *sf_flags_word(unsigned int flags)
{
	static const struct {
		unsigned short flags;
		char word[8];
	} words[] = {
		{ 0x0003, "call" },   { 0x0005, "return" },  { 0x0009, "jcc" },
		{ 0x0001, "jmp" },    { 0x0063, "hw int" },  { 0x0045, "iret" },
		{ 0x0043, "int" },    { 0x0013, "syscall" }, { 0x0015, "sysret" },
		{ 0x0021, "async" },  { 0x0081, "tx abrt" }, { 0x0101, "tr strt" },
		{ 0x0201, "tr end" }, { 0x0803, "vmentry" }, { 0x1003, "vmexit" },
	};

	for (size_t i = 0; i < sizeof(words) / sizeof(words[0]); i++)
		if (words[i].flags == flags)
			return words[i].word;
	return NULL;
}

/*
 * Writes flags in perf's words without its padding ("hw int (t)", "tr end syscall"), or as letters
 * where it has no word. Returns their length.
 */
static inline int sf_flags_words(unsigned int flags, char buf[SF_FLAGS_TEXT_SIZE])
{
	const unsigned int begin = 0x0100, end = 0x0200, states = 0x6400; /* B, E; x, D and t */
	const char *edge = "", *word;
	char letters[SF_FLAGS_TEXT_SIZE];
	char *to = buf;

	if (!(flags & 1))
		return sf_flags_letters(flags, buf);
	word = sf_flags_word(flags & ~states);
	if (!word && (flags & (begin | end))) {
		edge = flags & begin ? "tr strt " : "tr end ";
		word = sf_flags_word(flags & ~(states | (flags & begin ? begin : end)));
	}
	if (!word)
		return sf_flags_letters(flags, buf);

	while (*edge)
		*to++ = *edge++;
	while (*word)
		*to++ = *word++;
	if (sf_flags_letters(flags & states, letters)) {
		*to++ = ' ';
		*to++ = '(';
		for (word = letters; *word;)
			*to++ = *word++;
		*to++ = ')';
	}
	*to = 0;
	return (int)(to - buf);
}

/* Some bits of a power record's payload. */
struct sf_power_field {
	const char *name; /* NULL after the last */
	unsigned char shift;
	unsigned char bits;
	bool hex; /* how it reads best */
};

struct sf_power_layout {
	const char *name; /* of the event, as in perf */
	struct sf_power_field fields[4];
};

#define SF_POWER_TYPES 6

static const struct sf_power_layout sf_power_layouts[SF_POWER_TYPES] = {
	{ "cbr",
	  { { "cbr", 0, 8, false },
	    { "max_nonturbo", 16, 8, false },
	    { "freq_mhz", 32, 32, false } } },
	{ "mwait", { { "hints", 0, 8, true }, { "extensions", 32, 2, true } } },
	{ "pwre",
	  { { "hw", 7, 1, false }, { "cstate", 12, 4, false }, { "sub_cstate", 8, 4, false } } },
	{ "exstop", { { "has_ip", 0, 1, false } } },
	{ "pwrx",
	  { { "deepest_cstate", 0, 4, false },
	    { "last_cstate", 4, 4, false },
	    { "wake_reason", 8, 4, true } } },
	{ "psb", { { "offset", 0, 64, true } } },
};

/*
 * The layout for an enum sf_power_type, or NULL. A payload is its packet's, except that the decoder
 * adds the ratio and frequency to a CBR's, and a PSB's is its offset in the stream.
 */
static inline const struct sf_power_layout *sf_power_layout(unsigned int type)
{
	return type < SF_POWER_TYPES ? &sf_power_layouts[type] : NULL;
}

static inline unsigned long long sf_power_value(const struct sf_power_field *field,
						unsigned long long payload)
{
	return payload >> field->shift & (~0ULL >> (64 - field->bits));
}

#endif
