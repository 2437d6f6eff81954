// SPDX-License-Identifier: LGPL-2.1
#include "filter/words.h"

#include "pt-names.h"

#define TLB(name)  (1U << SF_MEM_DTLB_##name)
#define TLB_WALKED (TLB(L2_MISS) | TLB(WALK))

struct mem_word {
	enum sf_mem_part part;
	struct sf_word word; /* data-src.h has the name of all but the aliases */
};

#define WORD(part, value, number, ...)                                            \
	{                                                                         \
		SF_MEM_##part,                                                    \
		{                                                                 \
			NULL, SF_MEM_##part##_##value, number, false, __VA_ARGS__ \
		}                                                                 \
	}
#define ALIAS(part, value, name)                                          \
	{                                                                 \
		SF_MEM_##part,                                            \
		{                                                         \
			name, SF_MEM_##part##_##value, SF_NO_NUMBER, true \
		}                                                         \
	}

/* clang-format off */
static const struct mem_word mem_words[] = {
	WORD(OP, LOAD, 0x02), WORD(OP, STORE, 0x04), WORD(OP, PREFETCH, 0x08), WORD(OP, EXEC, 0x10),
	ALIAS(OP, PREFETCH, "prefetch"),

	WORD(LVL, L0, 7),
	WORD(LVL, L1, 1), WORD(LVL, L1_MISS, SF_NO_NUMBER), WORD(LVL, LFB, 12), WORD(LVL, L2, 2),
	WORD(LVL, L2_MISS, SF_NO_NUMBER), WORD(LVL, L2_MHB, 5), WORD(LVL, L3, 3),
	WORD(LVL, L3_MISS, SF_NO_NUMBER), WORD(LVL, L4, 4), WORD(LVL, ANY_CACHE, 11), WORD(LVL, MSC, 6),
	WORD(LVL, RAM, 13), WORD(LVL, PMEM, 14), WORD(LVL, CXL, 9), WORD(LVL, IO, 10),
	WORD(LVL, UNCACHED, 8), ALIAS(LVL, LFB, "mab"), ALIAS(LVL, RAM, "dram"),

	WORD(REMOTE, LOCAL, 0), WORD(REMOTE, REMOTE, 1),

	WORD(SNOOP, NONE, 0x02), WORD(SNOOP, MISS, 0x08), WORD(SNOOP, HIT, 0x04),
	WORD(SNOOP, FWD, 0x20), WORD(SNOOP, PEER, 0x40), WORD(SNOOP, HITM, 0x10),

	WORD(DTLB, L1_HIT, 0x0a),
	WORD(DTLB, L1_MISS, 0x0c, TLB(ANY_MISS) | TLB(L2_HIT) | TLB_WALKED | TLB(FAULT)),
	WORD(DTLB, L2_HIT, 0x12),
	WORD(DTLB, L2_MISS, 0x14, TLB_WALKED),
	WORD(DTLB, ANY_HIT, 0x02, TLB(L1_HIT) | TLB(L2_HIT)),
	WORD(DTLB, ANY_MISS, 0x04, TLB(L1_MISS) | TLB_WALKED | TLB(FAULT)),
	WORD(DTLB, WALK, 0x20, TLB_WALKED),
	WORD(DTLB, FAULT, 0x40), ALIAS(DTLB, FAULT, "os"),

	WORD(LOCK, UNLOCKED, 0), WORD(LOCK, LOCKED, 2),

	WORD(BLK, BY_DATA, 2, 1U << SF_MEM_BLK_BY_BOTH), WORD(BLK, BY_ADDR, 4, 1U << SF_MEM_BLK_BY_BOTH),
	WORD(BLK, BY_BOTH, 6),

	WORD(HOPS, 0, 1), WORD(HOPS, 1, 2), WORD(HOPS, 2, 3), WORD(HOPS, 3, 4),
};
/* clang-format on */

static const char *const states[] = { "R", "S", "D", "T", "t", "X", "Z", "P", "I" };

static const char *const takes[] = {
	[SF_TYPE_NUMBER] = "a whole number, such as 100 or 0x64",
	[SF_TYPE_CPU] = "a CPU's number",
	[SF_TYPE_ADDRESS] = "a number, such as 0x7f0000000000",
	[SF_TYPE_SIZE] = "a size, such as 4096, 4K, 2M or 1G",
	[SF_TYPE_TIME] = "nanoseconds, or a time with a unit, such as 1234.5s",
	[SF_TYPE_DURATION] = "a time with a unit (ns, us, ms, s, min, h), such as 5ms",
	[SF_TYPE_USER] = "a user's name or number",
	[SF_TYPE_GROUP] = "a group's name or number",
	[SF_TYPE_VECTOR] = "a number up to 255, or an exception's name, such as PF or NMI",
	[SF_TYPE_INTEGER] = "a whole number, such as 100, 0x64, 0644 (octal) or 4K",
	[SF_TYPE_COMM] = "a name, or a pattern after ~",
	[SF_TYPE_EVENT] = "a name, or a pattern after ~",
	[SF_TYPE_SYM] = "a name, or a pattern after ~",
	[SF_TYPE_DSO] = "a file's name or path, or a pattern after ~",
	[SF_TYPE_STACK] = "a name, or a pattern after ~",
	[SF_TYPE_MAPPING] = "heap, stack, anon, a file's name or path, or a pattern after ~",
	[SF_TYPE_CGROUP] = "a cgroup's path or id, or a pattern after ~",
	[SF_TYPE_INSTANCE] = "an instance's name, or a pattern after ~",
	[SF_TYPE_SPAN] = "a span's event or function, or a pattern after ~",
	[SF_TYPE_STRING] = "text, or a pattern after ~",
};

static void add_word(struct sf_words *words, const char *name, u8 value, u8 number, bool alias)
{
	words->at[words->count++] = (struct sf_word){ name, value, number, alias };
}

static void add_mem_words(struct sf_words *words, enum sf_mem_part part)
{
	for (size_t i = 0; i < ARRAY_SIZE(mem_words); i++) {
		struct sf_word word = mem_words[i].word;

		if (mem_words[i].part != part)
			continue;
		word.name = word.name ?: sf_mem_word(part, word.value);
		words->at[words->count++] = word;
	}
}

static void add_vector_words(struct sf_words *words)
{
	for (unsigned int vector = 0; vector <= UINT8_MAX; vector++) {
		const char *name = sf_vector_name(vector);

		if (name)
			add_word(words, name + (name[0] == '#'), vector, vector, false);
	}
}

void sf_field_words(const struct sf_field *field, struct sf_words *words)
{
	words->count = 0;
	switch (field->type) {
	case SF_TYPE_BOOL:
		add_word(words, "false", 0, 0, false);
		add_word(words, "true", 1, 1, false);
		break;
	case SF_TYPE_MEM:
		add_mem_words(words, sf_field_mem_part(field));
		break;
	case SF_TYPE_STATE:
		for (size_t i = 0; i < ARRAY_SIZE(states); i++)
			add_word(words, states[i], states[i][0], SF_NO_NUMBER, false);
		break;
	case SF_TYPE_EVT:
		for (unsigned int type = 0; type < SF_CFE_TYPES; type++)
			add_word(words, sf_cfe_name(type), type, type, sf_cfe_name(type)[0] <= '9');
		break;
	case SF_TYPE_VECTOR:
		add_vector_words(words);
		break;
	default:
		break;
	}
}

const struct sf_word *sf_words_find(const struct sf_words *words, const char *name)
{
	const struct sf_word *any_case = NULL;

	for (const struct sf_word *word = words->at; word < words->at + words->count; word++) {
		if (!strcmp(name, word->name))
			return word;
		if (!strcasecmp(name, word->name))
			any_case = word;
	}
	return any_case;
}

void sf_field_print_takes(struct sf_out *out, const struct sf_field *field)
{
	struct sf_words words;

	if (!sf_field_has_words(field)) {
		sf_out_str(out, takes[field->type]);
		return;
	}
	sf_field_words(field, &words);
	for (size_t i = 0; i < words.count; i++)
		if (!words.at[i].alias)
			sf_out_printf(out, "%s, ", words.at[i].name);
	sf_out_str(out, "na");
}

char *sf_field_takes(const struct sf_field *field)
{
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	sf_out_printf(&out, "%s takes: ", field->name);
	sf_field_print_takes(&out, field);
	return sf_out_take(&out);
}
