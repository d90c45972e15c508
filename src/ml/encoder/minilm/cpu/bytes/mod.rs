//! Rows times a weight matrix, with both rounded to bytes.

mod dot_products;
mod rounding;
#[cfg(target_arch = "x86_64")]
mod short_sums;
#[cfg(test)]
mod tests;

use rten_gemm::GemmResult;

use crate::ml::matrix::{Matrix, add_scaled};
use crate::ml::simd::vectorised;
use dot_products::DotProducts;
use rounding::BLOCK;

/// Kernels take rows in multiples of this.
const ROW_TILE: usize = 6;
/// This many rows of the widest product fit in a core's own cache beside the weights.
const ROWS_AT_ONCE: usize = 8 * ROW_TILE;

/// Weights laid out for one kernel. Inputs and outputs come in whole blocks.
trait Product: Send + Sync {
    /// Each of `rows`, less its zero, times the weights.
    fn multiply(&self, rows: &[u8], sums: &mut [i32]) -> GemmResult;
}

/// Whether bytes are faster than f32 on this processor.
pub fn has_fast_int8() -> bool {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        return true;
    }
    dot_products::are_instructions()
}

fn fastest(weights: &[i8], inputs: usize) -> Box<dyn Product> {
    #[cfg(target_arch = "x86_64")]
    if !dot_products::are_instructions()
        && let Some(product) = short_sums::products(weights, inputs).next()
    {
        return product;
    }
    Box::new(DotProducts::new(weights, inputs))
}

pub struct Bytes {
    product: Box<dyn Product>,
    /// For each output.
    steps: Vec<f32>,
}

impl Bytes {
    /// `matrix` is outputs by inputs.
    pub fn new(matrix: &Matrix) -> Self {
        let [outputs, inputs] = [matrix.height(), matrix.width()].map(padded);
        let mut weights = vec![0; outputs * inputs];
        let steps = (matrix.rows().zip(weights.chunks_mut(inputs)))
            .map(|(row, bytes)| rounding::weights(row, bytes))
            .collect();
        Self {
            product: fastest(&weights, inputs),
            steps,
        }
    }

    /// The rows at the ascending positions `finer` get a second pass, for what rounding lost.
    pub fn apply(
        &self,
        rows: &Matrix,
        finer: &[usize],
        bias: &[f32],
        finish: impl Fn(usize, &mut [f32]),
    ) -> GemmResult<Matrix> {
        let lost = finer.iter().flat_map(|&at| rounding::lost(rows.row(at)));
        let lost = Matrix::of_rows(rows.width(), lost.collect());
        let corrections = self.pass(&lost, &vec![0.0; bias.len()], |_, _| {})?;
        self.pass(rows, bias, |at, row| {
            if let Ok(correction) = finer.binary_search(&at) {
                add_scaled(row, 1.0, corrections.row(correction));
            }
            finish(at, row);
        })
    }

    /// Each token has its own step, so its result does not depend on what it was batched with.
    fn pass(
        &self,
        rows: &Matrix,
        bias: &[f32],
        finish: impl Fn(usize, &mut [f32]),
    ) -> GemmResult<Matrix> {
        let [outputs, inputs] = [bias.len(), rows.width()].map(padded);
        let mut output = Vec::with_capacity(rows.height() * bias.len());
        let room = ROWS_AT_ONCE.min(rows.height().next_multiple_of(ROW_TILE));
        let mut bytes = vec![rounding::ZERO; room * inputs];
        let mut sums = vec![0; room * outputs];
        let mut result = vec![0.0; bias.len()];
        for first in (0..rows.height()).step_by(ROWS_AT_ONCE) {
            let count = ROWS_AT_ONCE.min(rows.height() - first);
            let steps: Vec<_> = (bytes.chunks_mut(inputs).take(count).enumerate())
                .map(|(at, bytes)| rounding::activations(rows.row(first + at), bytes))
                .collect();
            let tiled = count.next_multiple_of(ROW_TILE);
            (self.product).multiply(&bytes[..tiled * inputs], &mut sums[..tiled * outputs])?;
            for (at, (sums, step)) in sums.chunks(outputs).zip(steps).enumerate() {
                vectorised(
                    #[inline(always)]
                    || {
                        let columns = sums.iter().zip(&self.steps).zip(bias);
                        for (value, ((&sum, output_step), bias)) in result.iter_mut().zip(columns) {
                            *value = sum as f32 * (step * output_step) + bias;
                        }
                    },
                );
                finish(first + at, &mut result);
                output.extend_from_slice(&result);
            }
        }
        Ok(Matrix::of_rows(bias.len(), output))
    }
}

fn padded(size: usize) -> usize {
    size.max(1).next_multiple_of(BLOCK)
}
