// SPDX-License-Identifier: LGPL-2.1
#include "output/script/snippets.h"

void sf_snippets_make(struct sf_snippets *snippets, u32 id, sf_snippet_fn *make, const void *object,
		      const void *context)
{
	struct sf_out *text = &snippets->text;
	size_t start = text->len;

	text->fd = SF_OUT_MEMORY;
	sf_out_reserve(text, 1);
	make(text, object, context);
	while (snippets->by_id.count <= id)
		sf_vec_add(&snippets->by_id);
	snippets->by_id.at[id] = (struct sf_snippet){ start, text->len - start, true };
}

void sf_snippets_release(struct sf_snippets *snippets)
{
	sf_out_release(&snippets->text);
	free(snippets->by_id.at);
}
