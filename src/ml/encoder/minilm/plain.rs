//! Kernels made of candle's own operations, in f32. They run on any device, and are what the
//! faster ones are tested against.

use candle_core::{Device, Result, Tensor};
use candle_nn::ops::{layer_norm, softmax_last_dim};

use super::batch::Batch;
use super::bert::{Dense, Kernels, Norm, Then};

pub struct Plain(pub Device);

impl Kernels for Plain {
    type Rows = Tensor;
    type Weight = Tensor;

    fn rows(&self, matrix: &Tensor) -> Result<Tensor> {
        matrix.contiguous()?.to_device(&self.0)
    }

    fn weight(&self, matrix: &Tensor) -> Result<Tensor> {
        self.rows(matrix)?.t()
    }

    fn look_up(&self, table: &Tensor, ids: &[u32]) -> Result<Tensor> {
        table.index_select(&Tensor::new(ids, &self.0)?, 0)
    }

    fn project(
        &self,
        rows: &Tensor,
        dense: &Dense<Self>,
        then: Then<Self>,
        _: &Batch,
    ) -> Result<Tensor> {
        let product = rows.matmul(&dense.weight)?;
        match then {
            Then::Nothing => product.broadcast_add(&dense.bias),
            Then::Gelu => product.broadcast_add(&dense.bias)?.gelu_erf(),
            Then::AddAndNorm(residual, norm) => {
                self.add_and_norm(product, &dense.bias, residual, norm)
            }
        }
    }

    fn add_and_norm(
        &self,
        rows: Tensor,
        bias: &Tensor,
        residual: &Tensor,
        norm: &Norm<Self>,
    ) -> Result<Tensor> {
        let sum = (rows.broadcast_add(bias)? + residual)?;
        layer_norm(
            &sum,
            &norm.scale.squeeze(0)?,
            &norm.shift.squeeze(0)?,
            norm.epsilon,
        )
    }

    fn attend(&self, rows: &Tensor, heads: usize, batch: &Batch) -> Result<Tensor> {
        let attend = |group: Tensor| {
            let (sequences, length, width) = group.dims3()?;
            let head_width = width / 3 / heads;
            let split = group.reshape((sequences, length, 3, heads, head_width))?;
            let split = split.permute((2, 0, 3, 1, 4))?.contiguous()?;
            let scores = split.get(0)?.matmul(&split.get(1)?.t()?)?;
            let attention = softmax_last_dim(&(scores / (head_width as f64).sqrt())?)?;
            let context = attention.matmul(&split.get(2)?)?.transpose(1, 2)?;
            context.reshape((sequences * length, width / 3))
        };
        by_length(rows, batch, attend)
    }

    fn pool(&self, rows: &Tensor, batch: &Batch) -> Result<Vec<Vec<f32>>> {
        by_length(rows, batch, |group| group.sum(1))?.to_vec2()
    }
}

/// Applies `operation` to each stretch of equally long sequences, shaped (sequence, token, column).
fn by_length(
    rows: &Tensor,
    batch: &Batch,
    operation: impl Fn(Tensor) -> Result<Tensor>,
) -> Result<Tensor> {
    let spans: Vec<_> = batch.spans().collect();
    let results = spans.chunk_by(|a, b| a.len() == b.len()).map(|group| {
        let (start, length) = (group[0].start, group[0].len());
        let rows = rows.narrow(0, start, group.len() * length)?;
        operation(rows.reshape((group.len(), length, ()))?)
    });
    Tensor::cat(&results.collect::<Result<Vec<_>>>()?, 0)
}
