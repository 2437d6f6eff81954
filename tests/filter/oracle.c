// SPDX-License-Identifier: LGPL-2.1
#include "filter/oracle.h"

#include <ctype.h>

#include "filter/known-words.h"

#define ALL_SAMPLES   ((1ULL << ORACLE_SAMPLES) - 1)
#define below(n)      (oracle_random(oracle) % (n))
#define one_of(array) ((array)[below(ARRAY_SIZE(array))])
#define spell(...)    one_of(((const char *[]){ __VA_ARGS__ }))

/* Bit n is about sample n. Where it is in neither, the answer is unknown. */
struct truth {
	u64 yes;
	u64 no;
};

enum sort {
	UNSIGNED,
	SIGNED,
	NANOSECONDS,
	BYTES,
	WORD,
	FLAG,
	TEXT
};

#define V(member) \
	offsetof(struct oracle_sample, record.v.member), sizeof(((struct sf_values *)NULL)->member)
#define A(member) \
	offsetof(struct oracle_sample, args.member), sizeof(((struct rig_args *)NULL)->member)

static const struct subject {
	const char *name;
	enum sort sort;
	u64 has;
	size_t offset; /* or which of the words of a data_src */
	size_t size;
	const char *words; /* in the manual's order */
} subjects[] = {
	{ "ip", UNSIGNED, SF_HAS_IP, V(ip) },
	{ "addr", UNSIGNED, SF_HAS_ADDR, V(addr) },
	{ "phys_addr", UNSIGNED, SF_HAS_PHYS_ADDR, V(phys_addr) },
	{ "id", UNSIGNED, SF_HAS_ID, V(id) },
	{ "txn", UNSIGNED, SF_HAS_TXN, V(txn) },
	{ "time", UNSIGNED, SF_HAS_TIME, V(time) },
	{ "period", UNSIGNED, SF_HAS_PERIOD, V(period) },
	{ "pid", UNSIGNED, SF_HAS_TID, V(pid) },
	{ "tid", UNSIGNED, SF_HAS_TID, V(tid) },
	{ "cpu", UNSIGNED, SF_HAS_CPU, V(cpu) },
	{ "uid", UNSIGNED, SF_HAS_UID, V(uid) },
	{ "gid", UNSIGNED, SF_HAS_UID, V(gid) },
	{ "weight", UNSIGNED, SF_HAS_WEIGHT, V(weight) },
	{ "ins_lat", UNSIGNED, SF_HAS_WEIGHTS, V(weight2) },
	{ "retire_lat", UNSIGNED, SF_HAS_WEIGHTS, V(weight3) },
	{ "vector", UNSIGNED, SF_HAS_VECTOR, V(vector) },
	{ "code_pgsz", BYTES, SF_HAS_CODE_PGSZ, V(code_pgsz) },
	{ "data_pgsz", BYTES, SF_HAS_DATA_PGSZ, V(data_pgsz) },
	{ "elapsed", NANOSECONDS, SF_HAS_TIME, V(elapsed) },
	{ "duration", NANOSECONDS, SF_HAS_DURATION, V(duration) },
	{ "runnable", NANOSECONDS, SF_HAS_RUNNABLE, V(runnable) },
	{ "size", UNSIGNED, SF_HAS_RAW, A(size) },
	{ "code", SIGNED, SF_HAS_RAW, A(code) },
	{ "args.errno", SIGNED, SF_HAS_RAW, A(error) },
	{ "mem_op", WORD, SF_HAS_DATA_SRC, 0, 0, "load store pfetch exec" },
	{ "mem_lvl", WORD, SF_HAS_DATA_SRC, 1, 0,
	  "l0 l1 l1_miss lfb l2 l2_miss l2_mhb l3 l3_miss l4 any_cache msc ram pmem cxl io uncached" },
	{ "mem_remote", WORD, SF_HAS_DATA_SRC, 2, 0, "local remote" },
	{ "mem_snoop", WORD, SF_HAS_DATA_SRC, 3, 0, "none miss hit fwd peer hitm" },
	{ "mem_dtlb", WORD, SF_HAS_DATA_SRC, 4, 0,
	  "any_hit l1_hit l1_miss any_miss l2_hit l2_miss walk fault" },
	{ "mem_lock", WORD, SF_HAS_DATA_SRC, 5, 0, "unlocked locked" },
	{ "mem_blk", WORD, SF_HAS_DATA_SRC, 6, 0, "by_data by_addr by_both" },
	{ "mem_hops", WORD, SF_HAS_DATA_SRC, 7, 0, "hops0 hops1 hops2 hops3" },
	{ "state", WORD, SF_HAS_STATE, 0, 0, "R S D T t" },
	{ "evt_type", WORD, SF_HAS_EVT_TYPE, 0, 0, "INTR IRET SMI" },
	{ "kernel", FLAG, SF_HAS_MODE },
	{ "user", FLAG, SF_HAS_MODE },
	{ "iflag", FLAG, SF_HAS_IFLAG },
	{ "comm", TEXT, SF_HAS_COMM, V(comm) },
	{ "process", TEXT, SF_HAS_PROCESS, V(process) },
	{ "args.comm", TEXT, SF_HAS_RAW, A(comm) },
	{ "path", TEXT, SF_HAS_RAW, offsetof(struct oracle_sample, args.strings) },
	{ "event", TEXT },
	{ "sym", TEXT, SF_HAS_FRAME },
	{ "dso", TEXT, SF_HAS_FRAME },
	{ "stack", TEXT, SF_HAS_STACK },
	{ "mapping", TEXT, SF_HAS_MAPPING },
};

/* Few, so that filters and samples meet, and at the edges of each width. */
static const u64 numbers[] = {
	0,
	1,
	2,
	3,
	14,
	255,
	256,
	4096,
	65535,
	5000000,
	0x200000,
	0x7fffffff,
	0x80000000,
	0xffffffff,
	0x100000000,
	0x100000001,
	INT64_MAX,
	1ULL << 63,
	0xffffffff80000000,
	UINT64_MAX - 1,
	UINT64_MAX,
};

static const char *const names[] = {
	"a",
	"ab",
	"worker",
	"worker-1",
	"eightchr",
	"eightchr9",
	"fifteen-letters",
	"/lib/worker",
	"two words",
	"9lives",
	"!x",
	"caf\xc3\xa9\xff",
	"heap",
	"test:probe",
	"fifteen-letters+more",
};

static const char *const globs[] = {
	"*", "a*", "worker*", "eightchr*", "*er", "w*r*1", "a?", "*/w*", "9*", "!*", "test:*", "ab",
};

/* What a word is equal to, beside itself. */
static const char *const wider_words[][2] = {
	{ "any_hit", "l1_hit l2_hit" },
	{ "any_miss", "l1_miss l2_miss walk fault" },
	{ "l1_miss", "any_miss l2_hit l2_miss walk fault" },
	{ "l2_miss", "walk" },
	{ "walk", "l2_miss" },
	{ "by_data", "by_both" },
	{ "by_addr", "by_both" },
};

void oracle_start(struct oracle *oracle)
{
	*oracle = (struct oracle){ .state = strtoull(getenv("SF_SEED") ?: "1", NULL, 0) };
	print_message("SF_SEED=%llu\n", oracle->state);
}

unsigned int oracle_rounds(unsigned int usual)
{
	const char *rounds = getenv("SF_FILTERS");

	return rounds ? strtoul(rounds, NULL, 0) : usual;
}

u64 oracle_random(struct oracle *oracle)
{
	oracle->state += 0x9e3779b97f4a7c15ULL;
	return sf_hash_mix(sf_hash_mix(0, oracle->state), 1);
}

static u64 cut_to(const struct subject *subject, u64 value)
{
	unsigned int spare = 64 - 8 * subject->size;

	return subject->sort == SIGNED ? (u64)((s64)(value << spare) >> spare) :
					 value << spare >> spare;
}

static void *low_bytes(u64 *value, size_t size)
{
	return (char *)value + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 8 - size : 0);
}

static const struct sf_frame *new_frame(struct oracle *oracle, struct sf_session *session)
{
	struct sf_inline inlined = { sf_session_str(session, one_of(names)) };
	struct sf_frame frame = { .inlines = &inlined, .nr_inlines = !below(3) };

	frame.sym = below(6) ? sf_session_str(session, one_of(names)) : NULL;
	frame.dso = below(6) ? sf_session_str(session, one_of(names)) : NULL;
	return sf_session_frame(session, &frame);
}

static void new_sample(struct oracle *oracle, struct rig *rig, struct oracle_sample *sample)
{
	const struct known_word *known = &one_of(known_words);
	struct sf_record *record = &sample->record;

	*sample = (struct oracle_sample){ .record.event = rig->event, .mem = known->words };
	for (const struct subject *s = subjects; s < subjects + ARRAY_SIZE(subjects); s++) {
		u64 value = one_of(numbers);

		if (s->sort < WORD)
			memcpy((char *)sample + s->offset, low_bytes(&value, s->size), s->size);
		else if (s->sort == TEXT && s->offset)
			snprintf((char *)sample + s->offset, s->size ?: 32, "%s", one_of(names));
	}
	sample->args.path = offsetof(struct rig_args, strings) | 32 << 16;
	record->raw = &sample->args;
	record->raw_size = sizeof(sample->args);
	record->v.data_src = known->data_src;
	record->v.mode = below(3);
	record->v.iflag = below(2);
	record->v.state = "RSDTt"[below(5)];
	record->v.evt_type = 1 + below(3);
	for (size_t i = 0; i < ARRAY_SIZE(sample->frames); i++)
		sample->frames[i] = new_frame(oracle, &rig->session);
	record->frame = sample->frames[0];
	record->stack = (struct sf_stack){ sample->frames, 1 + below(3) };
	record->mapping = sf_session_str(&rig->session, one_of(names));
}

void oracle_new_samples(struct oracle *oracle, struct rig *rig, bool complete)
{
	for (size_t i = 0; i < ORACLE_SAMPLES; i++) {
		u64 *has = &oracle->samples[i].record.v.has;

		new_sample(oracle, rig, &oracle->samples[i]);
		for (int n = 0; n < 3; n++)
			*has |= complete ? UINT64_MAX : oracle_random(oracle);
	}
}

/* Copies the nth of a list's words, or returns false. */
static bool nth_word(const char *list, size_t n, char word[16])
{
	for (; n && list; n--)
		list = strchr(list, ' ') ? strchr(list, ' ') + 1 : NULL;
	return list && sscanf(list, "%15s", word) == 1;
}

static int place_in(const char *list, const char *word)
{
	char other[16];

	for (int n = 0; nth_word(list, n, other); n++)
		if (!strcmp(word, other))
			return n;
	return -1;
}

static bool is(const struct subject *subject, const char *name)
{
	return !strcmp(subject->name, name);
}

/* A sample's value: a number, a word's place in its order, or some texts. */
struct value {
	bool present;
	u64 number;
	const char *texts[8];
	size_t nr_texts;
};

static void add_name(struct value *value, const struct sf_name *name)
{
	if (name)
		value->texts[value->nr_texts++] = name->text;
}

static void find_texts(const struct subject *subject, const struct oracle_sample *sample,
		       struct value *value)
{
	const struct sf_record *record = &sample->record;

	if (subject->offset || is(subject, "event")) {
		value->texts[value->nr_texts++] = subject->offset ?
							  (const char *)sample + subject->offset :
							  record->event->name;
	} else if (is(subject, "stack")) {
		for (u32 i = 0; i < record->stack.depth; i++) {
			add_name(value, sample->frames[i]->sym);
			if (sample->frames[i]->nr_inlines)
				add_name(value, sample->frames[i]->inlines->sym);
		}
	} else {
		add_name(value, is(subject, "sym") ? record->frame->sym :
				is(subject, "dso") ? record->frame->dso :
						     record->mapping);
		value->present &= value->nr_texts;
		if (value->present && !is(subject, "sym") && strchr(value->texts[0], '/'))
			value->texts[value->nr_texts++] = strrchr(value->texts[0], '/') + 1;
	}
}

static struct value value_of(const struct subject *subject, const struct oracle_sample *sample)
{
	const struct sf_values *v = &sample->record.v;
	struct value value = { .present = (v->has & subject->has) == subject->has };
	char word[16] = { (char)v->state };

	if (subject->sort < WORD) {
		memcpy(low_bytes(&value.number, subject->size),
		       (const char *)sample + subject->offset, subject->size);
		value.number = cut_to(subject, value.number);
	} else if (subject->sort == TEXT) {
		find_texts(subject, sample, &value);
	} else if (subject->sort == FLAG) {
		value.number =
			is(subject, "iflag") ?
				v->iflag :
				v->mode == (is(subject, "user") ? SF_MODE_USER : SF_MODE_KERNEL);
	} else if (is(subject, "evt_type")) {
		value.number = v->evt_type - 1;
	} else {
		if (subject->has == SF_HAS_DATA_SRC)
			nth_word(sample->mem, subject->offset, word);
		value.present &= strcmp(word, "na") != 0;
		value.number = place_in(subject->words, word);
	}
	return value;
}

static bool glob_matches(const char *glob, const char *text)
{
	if (*glob == '*')
		return glob_matches(glob + 1, text) || (*text && glob_matches(glob, text + 1));
	if (!*glob || !*text)
		return *glob == *text;
	return (*glob == '?' || *glob == *text) && glob_matches(glob + 1, text + 1);
}

/* One comparison in the making. */
struct draft {
	struct oracle *oracle;
	struct sf_out *out;
	const struct subject *subject;
	struct value values[ORACLE_SAMPLES];
	bool masked;
};

#define samples_where(draft, condition)                                   \
	({                                                                \
		u64 bits_ = 0;                                            \
		for (size_t i_ = 0; i_ < ORACLE_SAMPLES; i_++) {          \
			const struct value *it = &(draft)->values[i_];    \
			bits_ |= (u64)(it->present && (condition)) << i_; \
		}                                                         \
		bits_;                                                    \
	})

static void print_word(struct oracle *oracle, struct sf_out *out, const char *word)
{
	bool upper = !below(5) && word[1];

	for (; *word; word++)
		sf_out_char(out, (char)(upper ? toupper(*word) : *word));
}

static u64 new_constant(struct draft *draft)
{
	const struct subject *subject = draft->subject;
	struct oracle *oracle = draft->oracle;
	u64 n = subject->sort < WORD ? one_of(numbers) + !below(8) : 0;
	char word[16];

	if (subject->sort == WORD) {
		do
			n = below(17);
		while (!nth_word(subject->words, n, word));
		print_word(oracle, draft->out, word);
		return n;
	}
	n = cut_to(subject, n);
	if (draft->masked)
		n &= subject->size == 8 ? UINT64_MAX : UINT32_MAX;
	if (subject->sort == SIGNED && !draft->masked)
		sf_out_s64(draft->out, (s64)n);
	else if (subject->sort == NANOSECONDS && !draft->masked && below(2))
		sf_out_printf(draft->out, "%llu.%06llums", n / 1000000, n % 1000000);
	else if (subject->sort == NANOSECONDS && !draft->masked)
		sf_out_printf(draft->out, "%llu_%03lluNS", n / 1000, n % 1000);
	else if (subject->sort == BYTES && n % 1024 == 0)
		sf_out_printf(draft->out, "%lluK", n / 1024);
	else
		sf_out_printf(draft->out, below(2) ? "%llu" : "0x%llX", n);
	return n;
}

static u64 less_than(const struct draft *draft, u64 n)
{
	bool sign = draft->subject->sort == SIGNED && !draft->masked;

	return samples_where(draft, sign ? (s64)it->number < (s64)n : it->number < n);
}

static u64 exactly(const struct draft *draft, u64 n)
{
	return samples_where(draft, it->number == n);
}

static bool is_a_case_of(const struct subject *subject, u64 value, u64 constant)
{
	char word[16], other[16];

	if (!is(subject, "mem_dtlb") && !is(subject, "mem_blk"))
		return false;
	nth_word(subject->words, constant, word);
	nth_word(subject->words, value, other);
	for (size_t i = 0; i < ARRAY_SIZE(wider_words); i++)
		if (!strcmp(word, wider_words[i][0]))
			return place_in(wider_words[i][1], other) >= 0;
	return false;
}

static bool has_text(const struct value *value, const char *text, bool glob, size_t room)
{
	for (size_t i = 0; i < value->nr_texts; i++)
		if (glob ? glob_matches(text, value->texts[i]) :
			   !strncmp(text, value->texts[i], room - 1))
			return true;
	return false;
}

/* Prints a constant, and returns the samples that are equal to it. */
static u64 new_equal(struct draft *draft, bool glob)
{
	struct oracle *oracle = draft->oracle;
	const char *text = glob ? one_of(globs) : one_of(names);
	u64 n;

	if (!below(10)) {
		print_word(oracle, draft->out, "na");
		return ALL_SAMPLES & ~samples_where(draft, true);
	}
	if (draft->subject->sort == TEXT) {
		sf_out_printf(draft->out, strpbrk(text, " !\xff") || below(2) ? "\"%s\"" : "%s",
			      text);
		return samples_where(draft, has_text(it, text, glob, draft->subject->size));
	}
	n = new_constant(draft);
	return samples_where(draft, it->number == n || is_a_case_of(draft->subject, it->number, n));
}

static bool has_order(const struct subject *subject)
{
	return subject->sort < WORD || subject->has == SF_HAS_DATA_SRC;
}

static u64 new_set(struct draft *draft)
{
	struct oracle *oracle = draft->oracle;
	u64 members = 0;

	sf_out_char(draft->out, '{');
	for (u64 left = 1 + below(below(4) ? 3 : 12); left--;
	     sf_out_char(draft->out, left ? ',' : '}')) {
		bool inclusive = below(2);
		u64 low, high;

		if (!has_order(draft->subject) || below(5)) {
			members |= new_equal(draft, false);
			continue;
		}
		low = new_constant(draft);
		sf_out_str(draft->out, inclusive ? "-" : "..");
		high = new_constant(draft);
		members |= ~less_than(draft, low) &
			   (less_than(draft, high) | (inclusive ? exactly(draft, high) : 0));
	}
	return members;
}

static struct truth negate(struct truth truth)
{
	return (struct truth){ truth.no, truth.yes };
}

static struct truth known(const struct draft *draft, u64 yes, bool negated)
{
	struct truth truth = { yes, samples_where(draft, true) & ~yes };

	return negated ? negate(truth) : truth;
}

static struct truth new_operation(struct draft *draft)
{
	struct oracle *oracle = draft->oracle;
	bool negated = below(2), strict = below(2);
	u64 choice = below(3), n;

	if (choice == 0) {
		sf_out_str(draft->out, negated ? " not in " : spell(" in ", " IN"));
		return known(draft, new_set(draft), negated);
	}
	if (choice == 1 && draft->subject->sort == TEXT) {
		sf_out_str(draft->out, negated ? "!~" : " ~ ");
		return known(draft, new_equal(draft, true), negated);
	}
	if (choice == 1 && has_order(draft->subject)) {
		sf_out_str(draft->out,
			   strict ? (negated ? ">=" : " < ") : (negated ? " > " : "<="));
		n = new_constant(draft);
		return known(draft, less_than(draft, n) | (strict ? 0 : exactly(draft, n)),
			     negated);
	}
	sf_out_str(draft->out, negated ? spell("!=", " != ") : spell("==", " == "));
	return known(draft, new_equal(draft, false), negated);
}

static bool is_allowed(const struct oracle *oracle, const struct subject *subject)
{
	for (const char *const *name = oracle->only; name && *name; name++)
		if (is(subject, *name))
			return true;
	return !oracle->only;
}

static struct truth new_comparison(struct oracle *oracle, struct sf_out *out)
{
	struct draft draft = { oracle, out };
	u64 mask;

	do
		draft.subject = &one_of(subjects);
	while (!is_allowed(oracle, draft.subject));
	for (size_t i = 0; i < ORACLE_SAMPLES; i++)
		draft.values[i] = value_of(draft.subject, &oracle->samples[i]);
	print_word(oracle, out, draft.subject->name);
	if (draft.subject->sort == FLAG)
		return known(&draft, exactly(&draft, 1), false);
	if (draft.subject->sort >= WORD || below(5))
		return new_operation(&draft);

	sf_out_str(out, spell("&", " & "));
	draft.masked = true;
	mask = new_constant(&draft);
	for (size_t i = 0; i < ORACLE_SAMPLES; i++)
		draft.values[i].number &= mask;
	return below(2) ? new_operation(&draft) : known(&draft, exactly(&draft, 0), true);
}

/* The levels are the comma, then "or", "and", and the operand. */
static struct truth new_level(struct oracle *oracle, struct sf_out *out, int level, int depth)
{
	struct truth all, next;

	if (level == 3 && !below(5)) {
		sf_out_str(out, spell("!", "not ", "NOT\t"));
		return negate(new_level(oracle, out, level, depth));
	}
	if (level == 3 && (!depth || below(4)))
		return new_comparison(oracle, out);
	if (level == 3) {
		sf_out_char(out, '(');
		all = new_level(oracle, out, 0, depth - 1);
		sf_out_char(out, ')');
		return all;
	}
	all = new_level(oracle, out, level + 1, depth);
	while (below(10) < (level == 1 ? 4 : 2)) {
		sf_out_str(out, level == 0 ? spell(",", " ,\r\n") :
				level == 1 ? spell("||", " or ", " || # why\n") :
					     spell("&&", " And "));
		next = new_level(oracle, out, level + 1, depth);
		all = level == 1 ? (struct truth){ all.yes | next.yes, all.no & next.no } :
				   (struct truth){ all.yes & next.yes, all.no | next.no };
	}
	return all;
}

char *oracle_new_filter(struct oracle *oracle, u64 *kept)
{
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	*kept = new_level(oracle, &out, 0, 2).yes;
	return sf_out_take(&out);
}
