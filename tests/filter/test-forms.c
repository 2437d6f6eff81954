// SPDX-License-Identifier: LGPL-2.1
/* The names that a function answers to. Those on the left are as real symbol tables have them. */
#include "filter/forms.h"
#include "unit.h"

struct pair {
	const char *symbol;
	const char *typed;
};

static bool is_typed(void *typed, const char *form, size_t len)
{
	return len == strlen(typed) && !memcmp(form, typed, len);
}

static void check(const struct pair *pairs, size_t count, bool expected)
{
	for (const struct pair *pair = pairs; pair < pairs + count; pair++)
		if (sf_function_forms(pair->symbol, strlen(pair->symbol), is_typed,
				      (void *)pair->typed) != expected)
			fail_msg("%s and %s", pair->symbol, pair->typed);
}

static void a_function_answers_to_its_plain_name(void **state)
{
	static const struct pair pairs[] = {
		{ "pthread_cond_wait@@GLIBC_2.3.2", "pthread_cond_wait" },
		{ "pthread_cond_wait@@GLIBC_2.3.2", "pthread_cond_wait@@GLIBC_2.3.2" },
		{ "clock_nanosleep@GLIBC_2.2.5", "clock_nanosleep" },
		{ "finish_task_switch.isra.0", "finish_task_switch" },
		{ "parse.constprop.0.isra.0", "parse" },
		{ "parse.part.0.cold", "parse.part.0" },
		{ "parse.cold.3", "parse" },
		{ "parse.lto_priv.0", "parse" },
		{ "parse.llvm.1234567890", "parse" },
		{ "runtime.goexit.abi0", "runtime.goexit" },
		{ "__GI___libc_malloc", "malloc" },
		{ "___pthread_cond_wait", "pthread_cond_wait" },
		{ "__memmove_avx512_unaligned_erms", "memmove" },
		{ "shop::pay(int)", "shop::pay" },
		{ "shop::total(void (*)(int)) const &", "shop::total" },
		{ "shop::pay(int) [clone .isra.0] [clone .cold]", "shop::pay(int)" },
		{ "shop::pay(int)@@SHOP_1", "shop::pay" },
		{ "unsigned long shop::sum<std::pair<int, int> >(int)", "shop::sum" },
		{ "void shop::sum<int>(int)", "shop::sum<int>" },
		{ "std::vector<int, std::allocator<int> >::push_back(int&&)",
		  "std::vector::push_back" },
		{ "shop::name[abi:cxx11]() const", "shop::name" },
		{ "(anonymous namespace)::hidden(int)", "hidden" },
		{ "operator new(unsigned long)", "operator new" },
		{ "cart<int>::operator()(int)", "cart::operator()" },
		{ "cart<int>::operator[](int)", "cart::operator[]" },
		{ "bool cart::operator<(cart const&)", "cart::operator<" },
	};

	check(pairs, ARRAY_SIZE(pairs), true);
}

static void other_functions_do_not(void **state)
{
	static const struct pair pairs[] = {
		{ "memcpy@plt", "memcpy" },
		{ "_exit", "exit" },
		{ "_int_malloc", "malloc" },
		{ "__schedule", "schedule" },
		{ "__do_fault_avx", "do_fault" },
		{ "main.part", "main" },
		{ "main.main.func1", "main.main" },
		{ "main.(*cart).add", "main." },
		{ "shop::pay(int)", "pay" },
		{ "shop::pay(int)", "shop::pay(long)" },
		{ "shop::pay(int)::{lambda()#1}::operator()() const", "shop::pay" },
		{ "operator new(unsigned long)", "new" },
		{ "JS:*run /app/@scope/main.js:1", "JS:*run /app/" },
		{ "", "a" },
	};

	check(pairs, ARRAY_SIZE(pairs), false);
}

UNIT_MAIN(cmocka_unit_test(a_function_answers_to_its_plain_name),
	  cmocka_unit_test(other_functions_do_not))
