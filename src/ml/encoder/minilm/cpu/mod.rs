//! Kernels for the CPU, mostly on rten's matrix products and vector maths. AVX-512, AVX2, NEON
//! or portable code is picked at run time, so no build flag is needed.

mod attention;
mod bytes;
mod product;

use candle_core::{Error, Result, Tensor};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Gelu, Sum, SumSquareSub};

use super::batch::Batch;
use super::bert::{Dense, Kernels, Norm, Then};
use crate::ml::matrix::{Matrix, add_scaled};
use crate::ml::simd::vectorised;
pub use bytes::has_fast_int8;
use product::Weight;

pub struct Cpu {
    /// Whether projections multiply bytes. Everything else stays in f32.
    pub is_int8: bool,
}

impl Kernels for Cpu {
    type Rows = Matrix;
    type Weight = Weight;

    fn rows(&self, matrix: &Tensor) -> Result<Matrix> {
        Ok(Matrix::of_rows(
            matrix.dim(1)?,
            matrix.flatten_all()?.to_vec1()?,
        ))
    }

    fn weight(&self, matrix: &Tensor) -> Result<Weight> {
        Ok(Weight::new(&self.rows(matrix)?, self.is_int8))
    }

    fn look_up(&self, table: &Matrix, ids: &[u32]) -> Result<Matrix> {
        let rows: Vec<_> = ids.iter().map(|&id| table.row(id as usize)).collect();
        Ok(Matrix::of_rows(table.width(), rows.concat()))
    }

    /// Each row is finished while it is still in the nearest cache.
    fn project(
        &self,
        rows: &Matrix,
        dense: &Dense<Self>,
        then: Then<Self>,
        batch: &Batch,
    ) -> Result<Matrix> {
        let finish = |at, row: &mut [f32]| match then {
            Then::Nothing => {}
            Then::Gelu => Gelu {}.map_mut(row),
            Then::AddAndNorm(residual, norm) => add_and_norm(row, residual.row(at), norm),
        };
        (dense.weight.apply(rows, dense.bias.row(0), batch, finish)).map_err(Error::msg)
    }

    fn add_and_norm(
        &self,
        mut rows: Matrix,
        bias: &Matrix,
        residual: &Matrix,
        norm: &Norm<Self>,
    ) -> Result<Matrix> {
        for at in 0..rows.height() {
            add_scaled(rows.row_mut(at), 1.0, bias.row(0));
            add_and_norm(rows.row_mut(at), residual.row(at), norm);
        }
        Ok(rows)
    }

    fn attend(&self, rows: &Matrix, heads: usize, batch: &Batch) -> Result<Matrix> {
        Ok(attention::attend(rows, heads, batch))
    }

    fn pool(&self, rows: &Matrix, batch: &Batch) -> Result<Vec<Vec<f32>>> {
        let sums = batch.spans().map(|span| {
            let mut sum = vec![0.0; rows.width()];
            span.for_each(|token| add_scaled(&mut sum, 1.0, rows.row(token)));
            sum
        });
        Ok(sums.collect())
    }
}

fn add_and_norm(row: &mut [f32], residual: &[f32], norm: &Norm<Cpu>) {
    vectorised(
        #[inline(always)]
        || {
            row.iter_mut()
                .zip(residual)
                .for_each(|(value, other)| *value += other);
            let mean = Sum::new(row).dispatch() / row.len() as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / row.len() as f32;
            let inverse_spread = (variance + norm.epsilon).sqrt().recip();
            for ((value, scale), shift) in
                row.iter_mut().zip(norm.scale.row(0)).zip(norm.shift.row(0))
            {
                *value = (*value - mean) * inverse_spread * scale + shift;
            }
        },
    );
}
