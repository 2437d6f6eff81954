// SPDX-License-Identifier: LGPL-2.1
/* What the code that goes by the tables takes for granted, so that a bad row fails here. */
#include "model/shape.h"
#include "model/tables.h"
#include "unit.h"

static bool is_number(const struct sf_field *field)
{
	return field->size <= 8 && __builtin_popcount(field->size) == 1;
}

static void every_field_has_a_row_and_a_tag_of_its_own(void **state)
{
	bool taken[256] = { 0 };

	for (size_t id = 0; id < SF_FIELDS; id++) {
		const struct sf_field *field = &sf_fields[id];

		assert_non_null(field->name);
		assert_int_equal(field->help != NULL, id < sf_nr_fields);
		if (field->help)
			assert_ptr_equal(sf_field_find(field->name), field);
		if (!field->tag)
			continue;
		assert_true(field->tag >= 32 && field->tag % 2 == 0 && is_number(field));
		assert_false(taken[field->tag]);
		taken[field->tag] = true;
	}
}

static void every_kind_has_an_id_of_its_own_and_fixed_fields_that_are_numbers(void **state)
{
	bool taken[64] = { 0 };

	for (size_t kind = 0; kind < SF_KINDS; kind++) {
		const struct sf_kind_info *info = &sf_kinds[kind];

		assert_non_null(info->name);
		assert_in_range(info->id, 1, 63);
		assert_false(taken[info->id]);
		taken[info->id] = true;
		assert_int_equal(info->table != NULL, info->columns.count > 0);
		for (u32 i = 0; i < info->fixed.count; i++)
			assert_true(is_number(&sf_fields[info->fixed.at[i]]));
	}
}

static bool lists(const struct sf_field_list *list, size_t id)
{
	return memchr(list->at, (int)id, list->count);
}

/* The row alone would let a value be filtered on and stored, and then never printed. */
static void every_stored_value_is_printed_as_json(void **state)
{
	for (size_t id = 0; id < SF_FIELDS; id++) {
		bool printed = lists(&sf_json_task, id) || lists(&sf_json_values, id) ||
			       lists(&sf_of_probe, id) || lists(&sf_in_span, id);

		for (size_t kind = 0; kind < SF_KINDS; kind++)
			printed |= lists(&sf_kinds[kind].json,
					 id == FIELD_VECTOR ? FIELD_VECTOR_BYTE : id);
		if (sf_fields[id].tag && !printed)
			fail_msg("%s is in no list of JSON keys", sf_fields[id].name);
	}
}

UNIT_MAIN(cmocka_unit_test(every_field_has_a_row_and_a_tag_of_its_own),
	  cmocka_unit_test(every_kind_has_an_id_of_its_own_and_fixed_fields_that_are_numbers),
	  cmocka_unit_test(every_stored_value_is_printed_as_json))
