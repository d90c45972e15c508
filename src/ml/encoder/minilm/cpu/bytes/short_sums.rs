//! Products of bytes on x86 without VNNI, at two instructions a vector where others take three.
//!
//! The saving is in widening the sums only once a block, which [`super::rounding`] makes safe.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::rounding::{BLOCK, ZERO};
use super::{Product, ROW_TILE};

/// Each kernel for `weights`, a row of `inputs` for each output, that this processor can run.
/// The fastest is first.
pub fn products(weights: &[i8], inputs: usize) -> impl Iterator<Item = Box<dyn Product>> {
    let kernels = [avx512::product, avx2::product];
    (kernels.into_iter()).filter_map(move |product| product(weights, inputs))
}

/// A block's weights for `LANES` outputs: what cancels the activations' zero, then the weights
/// with four inputs in each lane.
fn lanes_of<const LANES: usize>(rows: [&[i8; BLOCK]; LANES], step: usize) -> [[u8; 4]; LANES] {
    rows.map(|row| {
        let fours = row.as_chunks::<4>().0;
        match step.checked_sub(1) {
            Some(step) => fours[step].map(i8::cast_unsigned),
            None => {
                let [[a, b], [c, d]] = [0, 2].map(|half| {
                    let pair = |four: &[i8; 4]| i16::from(four[half]) + i16::from(four[half + 1]);
                    let sum: i16 = fours.iter().map(pair).sum();
                    sum.wrapping_mul(-i16::from(ZERO)).to_le_bytes()
                });
                [a, b, c, d]
            }
        }
    })
}

macro_rules! kernel {
    ($name:ident, $feature:tt, $vectors:literal x $vector:ty,
     $splat:ident, $multiply:ident, $add_shorts:ident, $widen:ident, $add:ident) => {
        #[allow(unsafe_code)]
        mod $name {
            use super::*;

            const LANES: usize = size_of::<$vector>() / 4;
            /// Outputs that are worked out together.
            const PANEL: usize = $vectors * LANES;
            type Block = [[$vector; $vectors]; 1 + BLOCK / 4];

            struct Panels {
                blocks: Vec<Block>,
                inputs: usize,
                outputs: usize,
            }

            pub fn product(weights: &[i8], inputs: usize) -> Option<Box<dyn Product>> {
                is_x86_feature_detected!($feature).then_some(())?;
                let (rows, depth) = (weights.as_chunks().0, inputs / BLOCK);
                let block = |at: usize| -> Block {
                    let row = |output| &rows[(at / depth * PANEL + output) * depth + at % depth];
                    std::array::from_fn(|step| {
                        std::array::from_fn(|vector| {
                            let rows = std::array::from_fn(|lane| row(vector * LANES + lane));
                            // SAFETY: any bytes are a vector of integers.
                            unsafe { transmute::<_, $vector>(lanes_of::<LANES>(rows, step)) }
                        })
                    })
                };
                Some(Box::new(Panels {
                    blocks: (0..rows.len() / PANEL).map(block).collect(),
                    inputs,
                    outputs: weights.len() / inputs,
                }))
            }

            impl Product for Panels {
                fn multiply(&self, rows: &[u8], sums: &mut [i32]) -> rten_gemm::GemmResult {
                    // SAFETY: `product` made `self`, and found the feature.
                    unsafe { multiply(self, rows, sums) };
                    Ok(())
                }
            }

            #[target_feature(enable = $feature)]
            fn multiply(weights: &Panels, rows: &[u8], sums: &mut [i32]) {
                let (inputs, outputs) = (weights.inputs, weights.outputs);
                let depth = inputs / BLOCK;
                for (at, panel) in weights.blocks.chunks_exact(depth).enumerate() {
                    let tiles = rows.as_chunks().0.chunks_exact(ROW_TILE * depth);
                    for (rows, sums) in tiles.zip(sums.chunks_exact_mut(ROW_TILE * outputs)) {
                        for (found, sums) in tile(rows, panel)
                            .into_iter()
                            .zip(sums.chunks_exact_mut(outputs))
                        {
                            // SAFETY: any vector of integers is an array of them.
                            let found =
                                unsafe { transmute::<[$vector; $vectors], [i32; PANEL]>(found) };
                            sums[at * PANEL..][..PANEL].copy_from_slice(&found);
                        }
                    }
                }
            }

            #[target_feature(enable = $feature)]
            #[inline]
            fn tile(rows: &[[u8; BLOCK]], panel: &[Block]) -> [[$vector; $vectors]; ROW_TILE] {
                let mut sums = [[$splat(0); $vectors]; ROW_TILE];
                for (at, [start, steps @ ..]) in panel.iter().enumerate() {
                    let rows: [_; ROW_TILE] =
                        std::array::from_fn(|row| &rows[row * panel.len() + at]);
                    let mut shorts = [*start; ROW_TILE];
                    for (step, weights) in steps.iter().enumerate() {
                        for (shorts, row) in shorts.iter_mut().zip(rows) {
                            let four = $splat(i32::from_le_bytes(row.as_chunks().0[step]));
                            for (short, &weights) in shorts.iter_mut().zip(weights) {
                                *short = $add_shorts(*short, $multiply(four, weights));
                            }
                        }
                    }
                    for (sum, &short) in sums
                        .as_flattened_mut()
                        .iter_mut()
                        .zip(shorts.as_flattened())
                    {
                        *sum = $add(*sum, $widen(short, $splat(0x1_0001)));
                    }
                }
                sums
            }
        }
    };
}

kernel!(avx512, "avx512bw", 4 x __m512i,
    _mm512_set1_epi32, _mm512_maddubs_epi16, _mm512_add_epi16, _mm512_madd_epi16, _mm512_add_epi32);
kernel!(avx2, "avx2", 2 x __m256i,
    _mm256_set1_epi32, _mm256_maddubs_epi16, _mm256_add_epi16, _mm256_madd_epi16, _mm256_add_epi32);
