// SPDX-License-Identifier: LGPL-2.1
#include "model/text-map.h"

const struct sf_name *sf_text_map_name(struct sf_session *session, const struct sf_text_map *map)
{
	sf_cleanup(free) char *text =
		sf_format("%llx,%llx,%s", map->pgoff, map->size, map->build_id);

	return sf_session_str(session, text);
}

bool sf_text_map_of(const struct sf_frame *frame, struct sf_text_map *map)
{
	char *rest;

	*map = (struct sf_text_map){ 0 };
	if (!frame->text_map)
		return false;
	map->pgoff = strtoull(frame->text_map->text, &rest, 16);
	if (*rest == ',')
		map->size = strtoull(rest + 1, &rest, 16);
	sscanf(rest, ",%40[0-9a-f]", map->build_id);
	return frame->file_offset - map->pgoff < map->size;
}
