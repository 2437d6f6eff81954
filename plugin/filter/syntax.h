/* SPDX-License-Identifier: LGPL-2.1 */
/* A filter as it was typed: its text, its tokens and its tree. Nothing here has a type yet. */
#ifndef SF_FILTER_SYNTAX_H
#define SF_FILTER_SYNTAX_H

#include "base/out.h"
#include "filter/filter.h"
#include "model/fields.h"

#define SF_FILTER_MAX_BYTES	  (1 << 20)
#define SF_FILTER_MAX_DEPTH	  64
#define SF_FILTER_MAX_COMPARISONS 1024
#define SF_FILTER_MAX_VALUES	  16384
#define SF_FILTER_MAX_WORD	  4096

/* One --filter argument. */
struct sf_filter_text {
	char *text;
	char *path; /* NULL unless it came from a file */
};

struct sf_span {
	const struct sf_filter_text *source;
	const char *start;
	const char *end;
};

struct sf_token {
	struct sf_span span;
	char *text; /* without quotes and escapes; NULL where a token is optional and absent */
	bool quoted;
};

enum sf_op {
	SF_OP_EQ,
	SF_OP_NE,
	SF_OP_LE,
	SF_OP_GE,
	SF_OP_LT,
	SF_OP_GT,
	SF_OP_MATCH,
	SF_OP_NO_MATCH,
	SF_OP_IN,
	SF_OP_NOT_IN,
	SF_OP_NONE, /* "kernel", or "addr & 0xfff" */
};

extern const char *const sf_op_names[SF_OP_NONE];

/* A constant, or a range of them. */
struct sf_item {
	struct sf_token low;
	struct sf_token high;
	bool inclusive;
};

struct sf_comparison {
	struct sf_token field;
	struct sf_token mask;
	enum sf_op op;
	struct sf_span op_span;
	SF_VEC(struct sf_item) items;
};

enum sf_node_kind {
	SF_NODE_AND,
	SF_NODE_OR,
	SF_NODE_NOT,
	SF_NODE_LEAF,
};

struct sf_node {
	enum sf_node_kind kind;
	struct sf_span span;
	SF_VEC(struct sf_node *) children; /* of an AND or an OR, none is of the same kind */
	size_t first_leaf;		   /* the comparisons under it are numbered from here */
	size_t end_leaf;		   /* to just before here */
	struct sf_comparison comparison;
};

struct sf_filter {
	SF_VEC(struct sf_filter_text *) sources;
	SF_VEC(struct sf_node *) nodes; /* all but the root, to free them */
	SF_VEC(struct sf_node *) leaves;
	struct sf_node root; /* an AND, perhaps of one child */
	size_t nr_values;
};

/* Whether, for @node to come out as @want, every child must; else one is enough. */
static inline bool sf_node_needs_all(const struct sf_node *node, bool want)
{
	return node->kind == SF_NODE_NOT || (node->kind == SF_NODE_AND) == want;
}

/* The result that @node's children must have for it to come out as @want. */
static inline bool sf_node_passes_down(const struct sf_node *node, bool want)
{
	return want != (node->kind == SF_NODE_NOT);
}

/* source.c */

/* Copies @argument, or reads the file that "@FILE" names. */
int sf_filter_text_load(struct sf_filter_text *source, const char *argument, struct sf_error *err);

/* Sets a usage error: the message, the line with a caret under @span, and @hint if not NULL. */
void sf_span_error(const struct sf_span *span, struct sf_error *err, const char *hint,
		   const char *fmt, ...) sf_printf_like(4, 5);
#define sf_span_fail(...) (sf_span_error(__VA_ARGS__), -EINVAL)

/* lex.c. What a token is depends on where it stands, so the parser asks for what it expects. */

struct sf_lexer {
	const struct sf_filter_text *source;
	const char *at;	     /* past any space and comments */
	struct sf_span last; /* the token before it */
};

void sf_lex_start(struct sf_lexer *lexer, const struct sf_filter_text *source);
/* Takes @token, in any letter case, if it is next. */
bool sf_lex_take(struct sf_lexer *lexer, const char *token);
/* Takes a field's name, if one is next. */
bool sf_lex_name(struct sf_lexer *lexer, struct sf_token *token);
/* Takes a constant for @field, which is NULL for a tracepoint's. It may be @in_range. */
int sf_lex_value(struct sf_lexer *lexer, const struct sf_field *field, bool in_range,
		 struct sf_token *token, struct sf_error *err);
/* Fails with "expected @what", and says what stands there instead. */
int sf_lex_expected(const struct sf_lexer *lexer, const char *what, const char *hint,
		    struct sf_error *err);

#endif
