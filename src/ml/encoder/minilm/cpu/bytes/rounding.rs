//! Rounds weights and activations to bytes, gently enough that no processor's sums overflow.
//!
//! x86 without VNNI adds products in 16 bits: one sum takes the first two of every four inputs,
//! and another the last two. Both sides keep each such half of a block within a length of 181, so
//! by Cauchy-Schwarz its sum is within 181² < 2¹⁵. Every kernel then gives the same integers.

use crate::ml::simd::vectorised;

/// Inputs between one widening of the sums and the next. Rows are padded to whole blocks.
pub const BLOCK: usize = 64;
/// The byte that stands for an activation of zero.
pub const ZERO: u8 = 128;
/// Rounding lengthens half a block by at most √32 / 2.
const LONGEST_HALF: f32 = 178.0;

/// Returns the size of a step.
pub fn weights(row: &[f32], bytes: &mut [i8]) -> f32 {
    // Two neighbouring products with unsigned bytes are added first, and that sum saturates.
    let pairs = row.chunks(2).map(|pair| pair.iter().map(|w| w.abs()).sum());
    let step = step_for(row).max(pairs.fold(0.0, f32::max) / 127.0);
    for (byte, weight) in bytes.iter_mut().zip(row) {
        *byte = (weight / step).round() as i8;
    }
    step
}

/// Returns the size of a step.
pub fn activations(row: &[f32], bytes: &mut [u8]) -> f32 {
    /// Adding this rounds a small number, and leaves it in the low bits.
    const ROUNDER: f32 = (1 << 23) as f32 + ZERO as f32;
    vectorised(
        #[inline(always)]
        || {
            let step = step_for(row);
            let inverse = step.recip();
            for (byte, value) in bytes.iter_mut().zip(row) {
                *byte = (value * inverse + ROUNDER).to_bits() as u8;
            }
            step
        },
    )
}

/// What [`activations`] leaves out of `row`.
pub fn lost(row: &[f32]) -> Vec<f32> {
    let mut bytes = vec![ZERO; row.len()];
    let step = activations(row, &mut bytes);
    let kept = |byte| (f32::from(byte) - f32::from(ZERO)) * step;
    (row.iter().zip(bytes))
        .map(|(value, byte)| value - kept(byte))
        .collect()
}

#[inline(always)]
fn step_for(row: &[f32]) -> f32 {
    let (blocks, rest) = row.as_chunks::<BLOCK>();
    let mut longest = 0.0_f32;
    for block in blocks {
        let mut squares = [0.0; 16];
        for values in block.as_chunks::<16>().0 {
            for lane in 0..16 {
                squares[lane] += values[lane] * values[lane];
            }
        }
        // Or the compiler shapes the loop above like the sums below, in narrow vectors.
        let squares = std::hint::black_box(squares);
        let lane =
            |at: usize| (squares[at] + squares[at + 8]) + (squares[at + 4] + squares[at + 12]);
        longest = longest.max((lane(0) + lane(1)).max(lane(2) + lane(3)));
    }
    longest = longest.max(rest.iter().map(|value| value * value).sum());
    // Magnitudes are ordered as their bits are, and integers compare in vectors.
    let peak = row
        .iter()
        .fold(0, |peak, value| value.abs().to_bits().max(peak));
    (f32::from_bits(peak) / 127.0)
        .max(longest.sqrt() / LONGEST_HALF)
        .max(1e-12)
}
