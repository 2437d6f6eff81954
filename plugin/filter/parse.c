// SPDX-License-Identifier: LGPL-2.1
/* The grammar, by recursive descent. */
#include <ctype.h>

#include "filter/bound.h"

const char *const sf_op_names[SF_OP_NONE] = {
	[SF_OP_EQ] = "==", [SF_OP_NE] = "!=",	      [SF_OP_LE] = "<=",   [SF_OP_GE] = ">=",
	[SF_OP_LT] = "<",  [SF_OP_GT] = ">",	      [SF_OP_MATCH] = "~", [SF_OP_NO_MATCH] = "!~",
	[SF_OP_IN] = "in", [SF_OP_NOT_IN] = "not in",
};

/* Loosest first. perf's comma is an AND that binds looser than its OR. */
static const struct level {
	enum sf_node_kind kind;
	const char *sign;
	const char *word;
} levels[] = {
	{ SF_NODE_AND, ",", "," },
	{ SF_NODE_OR, "||", "or" },
	{ SF_NODE_AND, "&&", "and" },
};

struct parser {
	struct sf_lexer lexer;
	struct sf_filter *filter;
	struct sf_error *err;
	unsigned int depth;
};

static int parse_level(struct parser *parser, size_t level, struct sf_node **node);

static struct sf_node *open_node(struct parser *parser, enum sf_node_kind kind, const char *start)
{
	struct sf_node *node = sf_new(struct sf_node);

	node->kind = kind;
	node->span = (struct sf_span){ parser->lexer.source, start, start };
	*sf_vec_add(&parser->filter->nodes) = node;
	return node;
}

static void adopt(struct sf_node *parent, struct sf_node *child)
{
	if (!parent->children.count)
		parent->first_leaf = child->first_leaf;
	parent->end_leaf = child->end_leaf;
	if (child->kind != parent->kind || child->kind == SF_NODE_NOT) {
		*sf_vec_add(&parent->children) = child;
		return;
	}
	sf_vec_for_each(grandchild, &child->children)
		*sf_vec_add(&parent->children) = *grandchild;
}

static int past_limit(struct parser *parser, const char *what, int limit, const char *hint)
{
	return sf_span_fail(&parser->lexer.last, parser->err, hint,
			    "the filter has more than the limit of %d %s", limit, what);
}

static int parse_item(struct parser *parser, const struct sf_field *field,
		      struct sf_comparison *comparison)
{
	bool ranges = comparison->op == SF_OP_IN || comparison->op == SF_OP_NOT_IN;
	struct sf_item *item = sf_vec_add(&comparison->items);
	int ret = sf_lex_value(&parser->lexer, field, ranges, &item->low, parser->err);

	if (!ret && ++parser->filter->nr_values > SF_FILTER_MAX_VALUES)
		return past_limit(parser, "values", SF_FILTER_MAX_VALUES, NULL);
	if (ret || !ranges)
		return ret;
	item->inclusive = sf_lex_take(&parser->lexer, "-");
	if (item->inclusive || sf_lex_take(&parser->lexer, ".."))
		return sf_lex_value(&parser->lexer, field, true, &item->high, parser->err);
	return 0;
}

/* No field's name starts with a digit, so the comma in "cpu in 0-3,8" is not an AND. */
static bool take_comma_before_digit(struct sf_lexer *lexer)
{
	struct sf_lexer ahead = *lexer;

	if (!sf_lex_take(&ahead, ",") || !isdigit((u8)*ahead.at))
		return false;
	*lexer = ahead;
	return true;
}

static int parse_values(struct parser *parser, const struct sf_field *field,
			struct sf_comparison *comparison)
{
	struct sf_lexer *lexer = &parser->lexer;
	int ret;

	if (*lexer->at == '{' && comparison->op < SF_OP_MATCH)
		return sf_lex_expected(lexer, "a value", "a set goes after 'in' or 'not in'",
				       parser->err);
	if (*lexer->at == '(' && comparison->op >= SF_OP_IN)
		return sf_lex_expected(lexer, "a value", "a set has braces: {1, 2}", parser->err);
	if (!sf_lex_take(lexer, "{")) {
		do
			ret = parse_item(parser, field, comparison);
		while (!ret && comparison->op >= SF_OP_IN && take_comma_before_digit(lexer));
		return ret;
	}
	do
		ret = parse_item(parser, field, comparison);
	while (!ret && sf_lex_take(lexer, ",") && *lexer->at != '}');
	if (!ret && !sf_lex_take(lexer, "}"))
		return sf_lex_expected(lexer, "',' or '}'", NULL, parser->err);
	return ret;
}

static enum sf_op take_op(struct sf_lexer *lexer)
{
	struct sf_lexer ahead = *lexer;

	for (enum sf_op op = 0; op < SF_OP_NOT_IN; op++)
		if (sf_lex_take(lexer, sf_op_names[op]))
			return op;
	if (!sf_lex_take(&ahead, "not") || !sf_lex_take(&ahead, "in"))
		return SF_OP_NONE;
	*lexer = ahead;
	return SF_OP_NOT_IN;
}

static int parse_comparison(struct parser *parser, struct sf_comparison *comparison)
{
	struct sf_lexer *lexer = &parser->lexer;
	const struct sf_field *field;
	int ret;

	if (!sf_lex_name(lexer, &comparison->field))
		return sf_lex_expected(lexer, "a field's name",
				       "a comparison starts with its field, as in 'pid == 1'",
				       parser->err);
	if (parser->filter->leaves.count > SF_FILTER_MAX_COMPARISONS)
		return past_limit(parser, "comparisons", SF_FILTER_MAX_COMPARISONS,
				  "a set, as in 'pid in {1, 2}', counts as one");
	field = sf_field_find(comparison->field.text);
	if (strncmp(lexer->at, "&&", 2) != 0 && sf_lex_take(lexer, "&")) {
		ret = sf_lex_value(lexer, field, false, &comparison->mask, parser->err);
		if (ret)
			return ret;
	}
	comparison->op = take_op(lexer);
	comparison->op_span = lexer->last;
	return comparison->op == SF_OP_NONE ? 0 : parse_values(parser, field, comparison);
}

static int parse_leaf(struct parser *parser, struct sf_node **node)
{
	*node = open_node(parser, SF_NODE_LEAF, parser->lexer.at);
	(*node)->first_leaf = parser->filter->leaves.count;
	(*node)->end_leaf = (*node)->first_leaf + 1;
	*sf_vec_add(&parser->filter->leaves) = *node;
	return parse_comparison(parser, &(*node)->comparison);
}

/* C needs "(addr & 0xfff) == 0", so people write it. */
static int parse_after_mask(struct parser *parser, struct sf_node *node)
{
	struct sf_comparison *comparison = &node->comparison;

	if (node->kind != SF_NODE_LEAF || !comparison->mask.text || comparison->op != SF_OP_NONE)
		return 0;
	comparison->op = take_op(&parser->lexer);
	comparison->op_span = parser->lexer.last;
	if (comparison->op == SF_OP_NONE)
		return 0;
	return parse_values(parser, sf_field_find(comparison->field.text), comparison);
}

static int parse_group(struct parser *parser, struct sf_node **node)
{
	int ret = parse_level(parser, 0, node);

	if (!ret && !sf_lex_take(&parser->lexer, ")"))
		return sf_lex_expected(&parser->lexer, "')'", NULL, parser->err);
	return ret ?: parse_after_mask(parser, *node);
}

static int parse_operand(struct parser *parser, struct sf_node **node)
{
	struct sf_lexer *lexer = &parser->lexer;
	const char *start = lexer->at;
	struct sf_node *operand;
	int ret;

	if (parser->depth++ > SF_FILTER_MAX_DEPTH)
		return past_limit(parser, "levels of nesting", SF_FILTER_MAX_DEPTH, NULL);
	if (sf_lex_take(lexer, "!") || sf_lex_take(lexer, "not")) {
		*node = open_node(parser, SF_NODE_NOT, start);
		ret = parse_operand(parser, &operand);
		if (!ret)
			adopt(*node, operand);
	} else if (sf_lex_take(lexer, "(")) {
		ret = parse_group(parser, node);
	} else {
		ret = parse_leaf(parser, node);
	}
	if (!ret)
		(*node)->span = (struct sf_span){ lexer->source, start, lexer->last.end };
	parser->depth--;
	return ret;
}

static int parse_level(struct parser *parser, size_t level, struct sf_node **node)
{
	struct sf_lexer *lexer = &parser->lexer;
	struct sf_node *joined = NULL;
	int ret;

	if (level == ARRAY_SIZE(levels))
		return parse_operand(parser, node);
	ret = parse_level(parser, level + 1, node);
	while (!ret &&
	       (sf_lex_take(lexer, levels[level].sign) || sf_lex_take(lexer, levels[level].word))) {
		if (!joined) {
			joined = open_node(parser, levels[level].kind, (*node)->span.start);
			adopt(joined, *node);
		}
		ret = parse_level(parser, level + 1, node);
		if (!ret)
			adopt(joined, *node);
		joined->span.end = lexer->last.end;
	}
	if (joined)
		*node = joined;
	return ret;
}

static int refuse_the_rest(const struct parser *parser)
{
	const struct sf_node *leaf = parser->filter->leaves.at[parser->filter->leaves.count - 1];
	const struct sf_lexer *lexer = &parser->lexer;
	const char *what = "'&&', '||' or ','";
	const char *hint = "a value with spaces or punctuation in it needs quotes";

	if (*lexer->at == ')') {
		hint = "no '(' is open here";
	} else if (lexer->last.end + strcspn(lexer->last.end, "\r\n") < lexer->at) {
		hint = "lines are not joined by themselves; end the one before with an operator";
	} else if (leaf->comparison.op == SF_OP_NONE && leaf->span.end == lexer->last.end) {
		what = "an operator";
		hint = "the operators are == != < <= > >= ~ !~ & in && ||";
	}
	return sf_lex_expected(lexer, what, hint, parser->err);
}

static int parse_source(struct sf_filter *filter, const struct sf_filter_text *source,
			struct sf_error *err)
{
	struct parser parser = { .filter = filter, .err = err };
	struct sf_node *node;
	int ret;

	sf_lex_start(&parser.lexer, source);
	if (!*parser.lexer.at)
		return sf_fail_usage(err, "%s is empty; a filter is a condition such as 'pid == 1'",
				     source->path ?: "the filter");
	ret = parse_level(&parser, 0, &node);
	if (ret)
		return ret;
	adopt(&filter->root, node);
	return *parser.lexer.at ? refuse_the_rest(&parser) : 0;
}

int sf_filter_parse(struct sf_filter **filter, const char *text, struct sf_error *err)
{
	sf_cleanup(sf_bound_filter_free) struct sf_bound_filter *trial = NULL;
	struct sf_filter_text *source = sf_new(struct sf_filter_text);
	int ret;

	if (!*filter)
		*filter = sf_new(struct sf_filter);
	*sf_vec_add(&(*filter)->sources) = source;
	ret = sf_filter_text_load(source, text, err) ?: parse_source(*filter, source, err);
	/* Most mistakes do not depend on the event, and are best told before any file is read. */
	return ret ?: sf_filter_bind(*filter, NULL, SF_BIND_FILE, &trial, err);
}

static void free_node(struct sf_node *node)
{
	sf_vec_for_each(item, &node->comparison.items) {
		free(item->low.text);
		free(item->high.text);
	}
	free(node->comparison.items.at);
	free(node->comparison.field.text);
	free(node->comparison.mask.text);
	free(node->children.at);
	free(node);
}

void sf_filter_free(struct sf_filter *filter)
{
	if (!filter)
		return;
	sf_vec_for_each(node, &filter->nodes)
		free_node(*node);
	sf_vec_for_each(source, &filter->sources) {
		free((*source)->text);
		free((*source)->path);
		free(*source);
	}
	free(filter->root.children.at);
	free(filter->leaves.at);
	free(filter->nodes.at);
	free(filter->sources.at);
	free(filter);
}

int sf_filter_of_names(struct sf_filter **filter, const char *field, const char *const *names,
		       size_t count, struct sf_error *err)
{
	struct sf_out out = { .fd = SF_OUT_MEMORY };
	sf_cleanup(free) char *text = NULL;

	for (size_t i = 0; i < count; i++) {
		sf_out_printf(&out, "%s%s == \"", i ? " || " : "", field);
		for (const u8 *byte = (const u8 *)names[i]; *byte; byte++)
			if (*byte < ' ' || *byte > '~')
				sf_out_printf(&out, "\\x%02x", *byte);
			else
				sf_out_printf(&out, "%s%c", strchr("\"\\", *byte) ? "\\" : "",
					      *byte);
		sf_out_char(&out, '"');
	}
	text = sf_out_take(&out);
	return sf_filter_parse(filter, text, err);
}
