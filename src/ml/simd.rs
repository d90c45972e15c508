//! Vector instructions for plain loops, chosen at run time.

use rten_simd::{Isa, SimdOp};

/// Compiles `work` once for each instruction set, and runs the widest that the processor has.
/// `work` must be marked `#[inline(always)]`.
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    struct Work<F>(F);
    impl<T, F: FnOnce() -> T> SimdOp for Work<F> {
        type Output = T;

        #[inline(always)]
        fn eval<I: Isa>(self, _: I) -> T {
            self.0()
        }
    }
    Work(work).dispatch()
}
