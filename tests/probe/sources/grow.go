// Four goroutines call descend(999), which calls itself down to 0, so that their stacks move.
// Prints the sum of the results.
package main

import "fmt"

//go:noinline
func descend(n int) int {
	if n == 0 {
		return 0
	}
	return descend(n-1) + 1
}

func main() {
	results, sum := make(chan int), 0
	for i := 0; i < 4; i++ {
		go func() { results <- descend(999) }()
	}
	for i := 0; i < 4; i++ {
		sum += <-results
	}
	fmt.Println(sum)
}
