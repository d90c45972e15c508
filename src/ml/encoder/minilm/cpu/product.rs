//! Rows times a weight matrix, in f32 or in bytes.

use rten_gemm::{
    BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmResult, GemmUninitOptions, PackedBMatrix,
};
use rten_tensor::NdTensorView;

use super::bytes::Bytes;
use crate::ml::encoder::minilm::batch::Batch;
use crate::ml::matrix::Matrix;

/// `[CLS]` and `[SEP]` have a few huge values, beside which the rest round badly. Up to this
/// length they are much of the mean: with one byte a value, "Yes." has a cosine of only 0.98.
const SHORT_SEQUENCE: usize = 32;

pub enum Weight {
    Floats(PackedBMatrix<f32>),
    Bytes(Bytes),
}

impl Weight {
    /// `matrix` is outputs by inputs.
    pub fn new(matrix: &Matrix, is_int8: bool) -> Self {
        if is_int8 {
            return Self::Bytes(Bytes::new(matrix));
        }
        let view = NdTensorView::from_data([matrix.height(), matrix.width()], matrix.values());
        Self::Floats(GemmExecutor::<f32>::new().prepack_b(view.transposed()))
    }

    /// `rows` times this, plus `bias`. `finish` gets each row of the result with its position.
    pub fn apply(
        &self,
        rows: &Matrix,
        bias: &[f32],
        batch: &Batch,
        finish: impl Fn(usize, &mut [f32]),
    ) -> GemmResult<Matrix> {
        match self {
            Self::Floats(weight) => in_floats(rows, weight, bias, finish),
            Self::Bytes(weight) => {
                let short = batch.spans().filter(|span| span.len() <= SHORT_SEQUENCE);
                weight.apply(rows, &short.flatten().collect::<Vec<_>>(), bias, finish)
            }
        }
    }
}

fn in_floats(
    rows: &Matrix,
    weight: &PackedBMatrix<f32>,
    bias: &[f32],
    finish: impl Fn(usize, &mut [f32]),
) -> GemmResult<Matrix> {
    let size = rows.height() * bias.len();
    let (mut scratch, mut output) = (Vec::with_capacity(size), Vec::with_capacity(size));
    let input = NdTensorView::from_data([rows.height(), rows.width()], rows.values());
    let products = GemmExecutor::<f32>::new().gemm_uninit(
        &mut scratch.spare_capacity_mut()[..size],
        GemmInputA::Unpacked(input),
        GemmInputB::Packed(weight),
        GemmUninitOptions {
            bias: Some(BiasVector::Row(bias)),
            ..Default::default()
        },
    )?;
    for (at, row) in products.chunks_mut(bias.len()).enumerate() {
        finish(at, row);
        output.extend_from_slice(row);
    }
    Ok(Matrix::of_rows(bias.len(), output))
}
