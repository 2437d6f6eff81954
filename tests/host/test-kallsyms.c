// SPDX-License-Identifier: LGPL-2.1
#include "host/kallsyms.h"
#include "unit.h"

static void lines_are_read_with_and_without_a_module(void **state)
{
	char lines[] = "ffffffff81000000 T _stext\n"
		       "nonsense\n"
		       "ffffffffc0001010 t snd_open\t[snd]\n"
		       "ffffffffc0002000 t cut_sho";
	sf_cleanup(fclose) FILE *list = fmemopen(lines, strlen(lines), "r");
	char text[SF_KSYM_LINE_SIZE];
	struct sf_ksym symbol;

	assert_true(sf_ksym_read(list, text, &symbol));
	assert_int_equal(symbol.addr, 0xffffffff81000000);
	assert_int_equal(symbol.type, 'T');
	assert_true(sf_ksym_is(&symbol, "_stext"));
	assert_false(sf_ksym_is(&symbol, "_stex"));
	assert_null(symbol.module);

	assert_true(sf_ksym_read(list, text, &symbol));
	assert_int_equal(symbol.type, 0);

	assert_true(sf_ksym_read(list, text, &symbol));
	assert_true(sf_ksym_is(&symbol, "snd_open"));
	assert_string_equal(symbol.module, "[snd]\n");

	assert_false(sf_ksym_read(list, text, &symbol));
	assert_false(sf_ksym_read(NULL, text, &symbol));
}

UNIT_MAIN(cmocka_unit_test(lines_are_read_with_and_without_a_module))
