//! Products of bytes by rten, for processors with an instruction for them.

use rten_gemm::{
    GemmExecutor, GemmInputA, GemmInputB, GemmOptions, GemmResult, PackedBMatrix, QuantParams,
};
use rten_tensor::NdTensorView;

use super::rounding::ZERO;
use super::{Product, ROWS_AT_ONCE};

type Executor = GemmExecutor<u8, i8, i32>;

thread_local! {
    // Making one asks the processor what it is, which is slow under a hypervisor.
    static EXECUTOR: Executor = Executor::new();
}

/// Whether rten found AVX-512's VNNI, or Arm's dotprod or i8mm.
pub fn are_instructions() -> bool {
    EXECUTOR.with(|executor| {
        let is_named = |kind| executor.kernel_name().contains(kind);
        !executor.may_saturate() && ["avx512", "dot", "i8mm"].into_iter().any(is_named)
    })
}

pub struct DotProducts {
    weights: PackedBMatrix<i8>,
    inputs: usize,
}

impl DotProducts {
    pub fn new(weights: &[i8], inputs: usize) -> Self {
        let view = NdTensorView::from_data([weights.len() / inputs, inputs], weights);
        let weights = EXECUTOR.with(|executor| executor.prepack_b(view.transposed()));
        Self { weights, inputs }
    }
}

impl Product for DotProducts {
    fn multiply(&self, rows: &[u8], sums: &mut [i32]) -> GemmResult {
        let count = rows.len() / self.inputs;
        let rows = GemmInputA::Unpacked(NdTensorView::from_data([count, self.inputs], rows));
        let options = GemmOptions {
            a_quant: Some(QuantParams {
                zero_point: &[ZERO; ROWS_AT_ONCE][..count],
            }),
            ..Default::default()
        };
        let weights = GemmInputB::Packed(&self.weights);
        EXECUTOR.with(|executor| executor.gemm(sums, rows, weights, options))
    }
}
