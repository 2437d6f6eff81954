// SPDX-License-Identifier: LGPL-2.1
/* C++ names, inlined templates, and C names that look like mangled types. */
#include <algorithm>
#include <vector>

#include "touch.h"

namespace shop
{
template <typename T> struct Cart {
	NOINLINE void add(T, const char *)
	{
		touch(2);
	}
};

NOINLINE void pay(int)
{
	touch(3);
}

NOINLINE void pay(double)
{
	touch(4);
}
}

extern "C" NOINLINE void f(void)
{
	touch(5);
}

int main(int argc, char **argv)
{
	std::vector<int> numbers(argc + 20, argc);

	std::sort(numbers.begin(), numbers.end(), [](int a, int b) { return a > b; });
	shop::Cart<long>().add(numbers[0], argv[0]);
	shop::pay(argc);
	shop::pay(argc * 0.5);
	f();
	return 0;
}
