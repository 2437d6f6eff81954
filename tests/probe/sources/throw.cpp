// Calls shop::attempt(i) for each i below 10. An odd one throws. Prints the others' sum.
#include <cstdio>
#include <stdexcept>

namespace shop
{
__attribute__((noinline)) long attempt(long i)
{
	if (i % 2)
		throw std::runtime_error("odd");
	asm volatile("" : "+r"(i));
	return i;
}
} // namespace shop

int main()
{
	long sum = 0;

	for (long i = 0; i < 10; i++) {
		try {
			sum += shop::attempt(i);
		} catch (const std::exception &) {
		}
	}
	std::printf("%ld\n", sum);
}
