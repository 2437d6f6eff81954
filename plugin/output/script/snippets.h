/* SPDX-License-Identifier: LGPL-2.1 */
/* Text that is made once for each frame or event, and then only copied. */
#ifndef SF_SCRIPT_SNIPPETS_H
#define SF_SCRIPT_SNIPPETS_H

#include "base/out.h"

struct sf_snippet {
	size_t start;
	size_t len;
	bool made;
};

/* A zeroed one is empty. */
struct sf_snippets {
	struct sf_out text;
	SF_VEC(struct sf_snippet) by_id;
};

typedef void sf_snippet_fn(struct sf_out *out, const void *object, const void *context);

void sf_snippets_make(struct sf_snippets *snippets, u32 id, sf_snippet_fn *make, const void *object,
		      const void *context);
void sf_snippets_release(struct sf_snippets *snippets);

/* Appends what @make prints for @object, which has @id. */
static inline void sf_snippets_put(struct sf_snippets *snippets, struct sf_out *out, u32 id,
				   sf_snippet_fn *make, const void *object, const void *context)
{
	const struct sf_snippet *snippet;

	if (sf_unlikely(id >= snippets->by_id.count || !snippets->by_id.at[id].made))
		sf_snippets_make(snippets, id, make, object, context);
	snippet = &snippets->by_id.at[id];
	sf_out_bytes(out, snippets->text.data + snippet->start, snippet->len);
}

#endif
