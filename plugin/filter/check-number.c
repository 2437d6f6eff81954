// SPDX-License-Identifier: LGPL-2.1
/* Type checking of the constants that come down to numbers. */
#include <ctype.h>
#include <grp.h>
#include <pwd.h>

#include "base/cpus.h"
#include "filter/bound.h"
#include "filter/show.h"
#include "filter/words.h"
#include "model/syscall-args.h"

#define PRESENT_CPUS "/sys/devices/system/cpu/present"

struct constant {
	u64 value;
	u32 also; /* as struct sf_word has it */
};

void sf_check_domain(struct sf_test *test)
{
	const struct sf_field *field = &test->field;
	u64 most = field->size && field->size < 8 ? (1ULL << 8 * field->size) - 1 : UINT64_MAX;

	test->mask = UINT64_MAX;
	test->domain = sf_field_is_text(field) ? SF_EVERY_NUMBER : (struct sf_interval){ 0, most };
	if (sf_field_is_signed(field)) {
		test->bias = SF_SIGN_BIAS;
		test->domain.low = SF_SIGN_BIAS - most / 2 - 1;
		test->domain.high = SF_SIGN_BIAS + most / 2;
	} else if (field->type == SF_TYPE_MEM) {
		test->domain.low = test->domain.high = 1;
		while (sf_mem_word(sf_field_mem_part(field), test->domain.high + 1))
			test->domain.high++;
	}
}

void sf_check_add_truth(struct sf_test *test, bool truth)
{
	u64 value = test->field.truth;

	if (test->field.mask) {
		sf_set_add(&test->ranges, truth, truth ? test->field.mask : 0);
		return;
	}
	if (truth) {
		sf_set_add(&test->ranges, value, value);
		return;
	}
	if (value)
		sf_set_add(&test->ranges, 0, value - 1);
	sf_set_add(&test->ranges, value + 1, UINT8_MAX);
}

static const struct sf_field *field_with_word(const char *name)
{
	struct sf_words words;

	for (size_t i = 0; !isdigit((u8)*name) && i < sf_nr_fields; i++) {
		sf_field_words(&sf_fields[i], &words);
		if (sf_fields[i].type != SF_TYPE_BOOL && sf_words_find(&words, name))
			return &sf_fields[i];
	}
	return NULL;
}

static int not_a_value(const struct sf_checker *checker, const struct sf_token *token)
{
	const struct sf_field *field = &checker->test->field;
	const struct sf_field *owner = field_with_word(token->text);
	sf_cleanup(free) char *hint = sf_field_takes(field);
	const char *names[SF_MAX_WORDS], *nearest;
	struct sf_words words;

	if (owner && strcmp(owner->name, field->name) != 0)
		return sf_span_fail(&token->span, checker->err, hint,
				    "'%s' is a value of %s, not of %s", token->text, owner->name,
				    field->name);
	if (isdigit((u8)*token->text) && (strstr(token->text, "..") || strchr(token->text, '-')))
		return sf_span_fail(&token->span, checker->err, "a range goes after 'in'",
				    "'%s' is not one value", token->text);
	sf_field_words(field, &words);
	for (size_t i = 0; i < words.count; i++)
		names[i] = words.at[i].name;
	nearest = words.count ? sf_nearest_word(token->text, names, words.count) : NULL;
	if (nearest && !isdigit((u8)*token->text))
		return sf_span_fail(&token->span, checker->err, hint,
				    "'%s' is not a value of %s; did you mean '%s'?", token->text,
				    field->name, nearest);
	return sf_span_fail(&token->span, checker->err, hint, "'%s' is not a value of %s",
			    token->text, field->name);
}

static int read_number(const struct sf_checker *checker, enum sf_type type,
		       const struct sf_token *token, u64 *value)
{
	const struct sf_test *test = checker->test;
	bool negative = *token->text == '-';
	/* A probe's argument may be an address in the kernel. */
	bool is_pointer = !test->field.arg && !strncasecmp(token->text, "0x", 2);
	int ret = sf_number_parse(type, token->text + negative, value);
	sf_cleanup(free) char *hint = ret ? sf_field_takes(&test->field) : NULL;

	if (ret == -EINVAL)
		return not_a_value(checker, token);
	if (negative && !test->bias)
		return sf_span_fail(&token->span, checker->err, NULL, "%s is never negative",
				    test->field.name);
	if (ret == -ENODATA)
		return sf_span_fail(&token->span, checker->err, hint,
				    "'%s' needs a unit, as in %sms", token->text, token->text);
	if (ret == -EDOM)
		return sf_span_fail(&token->span, checker->err, hint,
				    "'%s' does not come to a whole number", token->text);
	/* trace-cmd shows such an argument as it is stored, and so it may be given. */
	if (!ret && !negative && test->bias && test->field.arg &&
	    sf_signed_syscall_arg(test->field.arg)) {
		*value = test->field.size == sizeof(u32) && *value <= UINT32_MAX ?
				 (u64)(s32)*value :
				 *value;
		return 0;
	}
	if (ret || (test->bias && !is_pointer && *value > SF_SIGN_BIAS - !negative))
		return sf_span_fail(&token->span, checker->err, NULL,
				    "'%s' does not fit in %s64 bits", token->text,
				    test->bias ? "a signed " : "");
	*value = negative ? -*value : *value;
	return 0;
}

static bool find_account(enum sf_type type, const char *name, u64 *id)
{
	const struct passwd *user = type == SF_TYPE_USER ? getpwnam(name) : NULL;
	const struct group *group = type == SF_TYPE_GROUP ? getgrnam(name) : NULL;

	if (user || group)
		*id = user ? user->pw_uid : group->gr_gid;
	return user || group;
}

static int read_account(const struct sf_checker *checker, const struct sf_token *token, u64 *id)
{
	enum sf_type type = checker->test->field.type;
	sf_cleanup(free) char *lower = sf_strdup(token->text);

	for (char *at = lower; *at; at++)
		*at = (char)tolower((u8)*at);
	if (!sf_number_parse(type, token->text, id) || find_account(type, token->text, id) ||
	    find_account(type, lower, id))
		return 0;
	return sf_span_fail(&token->span, checker->err,
			    "for one of a container or another machine, give the number",
			    "there is no %s '%s' on this machine",
			    type == SF_TYPE_USER ? "user" : "group", token->text);
}

static const struct sf_word *find_word(const struct sf_words *words, const struct sf_token *token)
{
	const struct sf_word *word = sf_words_find(words, token->text + (*token->text == '#'));
	u64 number;

	if (word || sf_number_parse(SF_TYPE_NUMBER, token->text, &number) || number == SF_NO_NUMBER)
		return word;
	for (word = words->at; word < words->at + words->count; word++)
		if (word->number == number)
			return word;
	return NULL;
}

/* Reads one constant and prints it. */
static int read_constant(struct sf_checker *checker, const struct sf_token *token,
			 struct constant *constant)
{
	const struct sf_test *test = checker->test;
	enum sf_type type = test->masked && !test->field.arg ? SF_TYPE_ADDRESS : test->field.type;
	const struct sf_word *word;
	struct sf_words words;
	int ret = 0;

	*constant = (struct constant){ 0 };
	sf_field_words(&test->field, &words);
	word = find_word(&words, token);
	if (word)
		*constant = (struct constant){ word->value, word->also };
	else if (sf_field_has_words(&test->field))
		ret = not_a_value(checker, token);
	else if (type == SF_TYPE_USER || type == SF_TYPE_GROUP)
		ret = read_account(checker, token, &constant->value);
	else
		ret = read_number(checker, type, token, &constant->value);

	if (test->masked)
		sf_number_print(&checker->text, SF_TYPE_ADDRESS, constant->value);
	else
		sf_field_print(&checker->text, &test->field, NULL, constant->value);
	constant->value ^= test->bias;
	return ret;
}

int sf_check_mask(struct sf_checker *checker)
{
	struct sf_test *test = checker->test;
	u64 most = test->domain.high - test->domain.low;
	struct constant mask;
	int ret;

	test->masked = true;
	test->bias = 0;
	ret = read_constant(checker, &test->typed->mask, &mask);
	test->mask = mask.value & most;
	test->domain = (struct sf_interval){ 0, test->mask };
	return ret;
}

/* A range may reach past the last CPU, as long as it has one that is here. */
static int check_cpus(const struct sf_checker *checker, const struct sf_item *item,
		      struct sf_interval range)
{
	sf_cleanup(free) char *list = NULL, *hint = NULL;
	struct sf_span span = item->low.span;
	struct sf_cpus cpus;
	int first;

	if (checker->test->field.type != SF_TYPE_CPU || checker->test->masked ||
	    checker->bound->mode != SF_BIND_LIVE || sf_cpus_read(&cpus, PRESENT_CPUS))
		return 0;
	first = range.low < SF_MAX_CPUS ? sf_cpus_next(&cpus, (int)range.low) : -1;
	if (first >= 0 && (u64)first <= range.high)
		return 0;
	list = sf_cpus_format(&cpus);
	hint = sf_format("its CPUs are %s", list);
	span.end = item->high.text ? item->high.span.end : span.end;
	return sf_span_fail(&span, checker->err, hint, "this machine has no CPU %llu%s", range.low,
			    range.low == range.high ? "" : " or above");
}

static bool is_level(const struct sf_test *test)
{
	return test->field.type == SF_TYPE_MEM && sf_field_mem_part(&test->field) == SF_MEM_LVL;
}

/* Where @value stands in the order of the field's values. The level l0 takes the place of na. */
static u64 rank_of(const struct sf_test *test, u64 value)
{
	return is_level(test) && value == SF_MEM_LVL_L0 ? 0 : value;
}

static void add_ranks(struct sf_test *test, struct sf_interval ranks)
{
	if (is_level(test)) {
		if (!ranks.low)
			sf_set_add(&test->ranges, SF_MEM_LVL_L0, SF_MEM_LVL_L0);
		ranks = (struct sf_interval){ sf_max(ranks.low, 1),
					      sf_min(ranks.high, SF_MEM_LVL_L0 - 1) };
	}
	if (ranks.low <= ranks.high)
		sf_set_add(&test->ranges, ranks.low, ranks.high);
}

static int check_range(struct sf_checker *checker, const struct sf_item *item, u64 low)
{
	const struct sf_field *field = &checker->test->field;
	struct sf_span span = { item->low.span.source, item->low.span.start, item->high.span.end };
	struct constant high;
	int ret;

	if (sf_field_has_words(field) && field->type != SF_TYPE_MEM)
		return sf_span_fail(&span, checker->err, "list them in braces",
				    "the values of %s have no order", field->name);
	sf_out_str(&checker->text, item->inclusive ? "-" : "..");
	ret = read_constant(checker, &item->high, &high);
	if (ret)
		return ret;
	low = rank_of(checker->test, low);
	high.value = rank_of(checker->test, high.value);
	if (high.value < low || (high.value == low && !item->inclusive))
		return sf_span_fail(
			&span, checker->err,
			"the lower end comes first; a..b leaves b out, and a-b includes it",
			"this range is empty");
	high.value -= !item->inclusive;
	add_ranks(checker->test, (struct sf_interval){ low, high.value });
	return check_cpus(checker, item, (struct sf_interval){ low, high.value });
}

static int check_equal(struct sf_checker *checker, const struct sf_item *item,
		       struct constant constant)
{
	struct sf_test *test = checker->test;

	if (test->field.type == SF_TYPE_BOOL)
		sf_check_add_truth(test, constant.value);
	else if (!(constant.value & ~test->mask))
		sf_set_add(&test->ranges, constant.value, constant.value);
	for (u32 also = constant.also; also; also &= also - 1)
		sf_set_add(&test->ranges, __builtin_ctz(also), __builtin_ctz(also));
	return check_cpus(checker, item, (struct sf_interval){ constant.value, constant.value });
}

int sf_check_number_item(struct sf_checker *checker, enum sf_op op, const struct sf_item *item)
{
	struct sf_interval range = SF_EVERY_NUMBER;
	struct constant constant;
	int ret = read_constant(checker, &item->low, &constant);

	if (ret)
		return ret;
	if (item->high.text)
		return check_range(checker, item, constant.value);
	if (op < SF_OP_LE || op > SF_OP_GT)
		return check_equal(checker, item, constant);
	constant.value = rank_of(checker->test, constant.value);
	if ((op == SF_OP_LT && !constant.value) || (op == SF_OP_GT && constant.value == UINT64_MAX))
		return 0;
	if (op == SF_OP_LT || op == SF_OP_LE)
		range.high = constant.value - (op == SF_OP_LT);
	else
		range.low = constant.value + (op == SF_OP_GT);
	add_ranks(checker->test, range);
	return check_cpus(checker, item, range);
}
