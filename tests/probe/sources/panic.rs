// Calls attempt(i) for each i below 10. An odd one panics. Prints the others' sum.
#[inline(never)]
fn attempt(i: i64) -> i64 {
    if i % 2 == 1 {
        panic!("odd");
    }
    unsafe { std::ptr::read_volatile(&i) }
}

fn main() {
    let results = (0..10).map(|i| std::panic::catch_unwind(|| attempt(i)));
    println!("{}", results.flatten().sum::<i64>());
}
